"""Reserves a little disk space, so that a workspace can be cleaned up when the disk is full."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from phenotype_lib.core.errors import BusyError, PhenoloopError
from phenotype_lib.workspace.workspace import Workspace

BYTES = 1 << 20


def hold_back(workspace: Workspace) -> None:
    with suppress(OSError):
        if not (path := _path(workspace)).exists() or path.stat().st_size < BYTES:
            path.write_bytes(os.urandom(BYTES))  # which no file system can compress


@contextmanager
def spending(workspace: Workspace) -> Iterator[None]:
    """Even to read and to delete rows, SQLite has to write."""
    _path(workspace).unlink(missing_ok=True)
    try:
        yield
    except BusyError:
        raise
    except Exception:
        if shutil.disk_usage(workspace.root).free >= BYTES // 16:
            raise
        raise PhenoloopError(
            "The workspace's disk is too full even to record a cleanup. Free a few megabytes "
            "outside the workspace, and run it again."
        ) from None
    finally:
        hold_back(workspace)


def _path(workspace: Workspace) -> Path:
    return workspace.private_folder("locks") / "reserve"
