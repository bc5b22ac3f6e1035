"""Named locks across processes and machines. A holder that is killed lets go at once."""

import fcntl
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from sqlalchemy import func, select

from phenotype_lib.core.errors import BusyError
from phenotype_lib.core.hashing import content_hash
from phenotype_lib.workspace.workspace import Workspace

STORE = "store"
"""Shared by everything that reads or writes the store; cleanup needs it alone."""


@contextmanager
def hold(
    workspace: Workspace, name: str, *, busy: str, shared: bool = False, wait: float = 0
) -> Iterator[None]:
    """Hold a lock for the block, or raise `BusyError(busy)` after `wait` seconds."""
    lock = _advisory_lock if workspace.db.dialect.name == "postgresql" else _file_lock
    deadline = time.monotonic() + wait
    with lock(workspace, content_hash(name)[:15], shared) as take:
        while not take():
            if time.monotonic() >= deadline:
                raise BusyError(busy)
            time.sleep(0.1)
        yield


@contextmanager
def using_store(workspace: Workspace) -> Iterator[None]:
    busy = "A cleanup is running. Try again when it has finished."
    with hold(workspace, STORE, busy=busy, shared=True, wait=600):
        yield


@contextmanager
def _file_lock(workspace: Workspace, key: str, shared: bool) -> Iterator[Callable[[], bool]]:
    def take() -> bool:
        try:
            fcntl.flock(file, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True

    with (workspace.private_folder("locks") / key).open("a") as file:
        yield take


@contextmanager
def _advisory_lock(workspace: Workspace, key: str, shared: bool) -> Iterator[Callable[[], bool]]:
    attempt = func.pg_try_advisory_lock_shared if shared else func.pg_try_advisory_lock
    with workspace.db.connect().execution_options(isolation_level="AUTOCOMMIT") as db:
        db.detach()  # closing then ends the connection, and its lock with it
        # The holder would not learn that its lock had gone, so a short outage must not end it.
        db.exec_driver_sql("RESET ALL")
        yield lambda: bool(db.scalar(select(attempt(int(key, 16)))))
