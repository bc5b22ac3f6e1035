"""Replaces several private files of one folder, all or none.

No system call renames several files at once. So each name becomes, for a moment, a symbolic link
through one shared link; that link is turned from the old files to the new ones; and the files
then take their links' places. Wherever a kill lands, the names show one whole set.
"""

import errno
import fcntl
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from phenotype_lib.core.disk import flush, opened
from phenotype_lib.core.errors import BusyError, PhenoloopError

WORK = ".phenoloop-writing"
_NO_LINKS = (errno.EPERM, errno.EOPNOTSUPP, errno.ENOSYS)


@contextmanager
def replacing(out: Path, names: Sequence[str]) -> Iterator[Path]:
    """Yields a private folder to write in. If the block succeeds, its files take the place of
    `names` in `out`, and those of `names` that it did not write are removed."""
    out.mkdir(mode=0o700, parents=True, exist_ok=True)
    work = out / WORK
    with _alone_in(out):
        _settle(out)
        if folders := [name for name in names if (out / name).is_dir()]:
            raise PhenoloopError(f"{out / folders[0]} is a folder. Move it, or write elsewhere.")
        try:
            work.mkdir(mode=0o700)
            (work / "new").mkdir()
            yield work / "new"
            for path in (work / "new").iterdir():
                path.chmod(0o600)
                flush(path)
            _switch(out, names)
        except Exception as error:
            # Polars hides a full disk in an error of its own, whose text may not be shown.
            if not (found := re.search(r"\(os error (\d+)\)", str(error))):
                raise
            raise OSError(int(found[1]), os.strerror(int(found[1])), str(out)) from None
        finally:
            _settle(out)


def _switch(out: Path, names: Sequence[str]) -> None:
    work = out / WORK
    (work / "old").mkdir()
    try:
        for name in names:
            if (out / name).exists():
                os.link((out / name).resolve(), work / "old" / name)
        _point(work / "current", "old", work)
    except OSError as error:
        if error.errno not in _NO_LINKS:
            raise
        # Some network shares have no links. There the files follow one another at once.
        for name in names:
            _move_or_remove(work / "new" / name, out / name)
        return
    for name in names:
        _point(out / name, f"{WORK}/current/{name}", work)
    flush(out)
    _point(work / "current", "new", work)
    flush(work)


def _point(link: Path, target: str, work: Path) -> None:
    (work / "link").symlink_to(target)
    (work / "link").replace(link)


def _settle(out: Path) -> None:
    """Turn the links into plain files, after this run or after one that was killed."""
    if not (out / WORK).exists():
        return
    for path in list(out.iterdir()):
        if path.is_symlink() and path.readlink().parts[0] == WORK:
            _move_or_remove(out / path.readlink(), path)
    flush(out)
    shutil.rmtree(out / WORK)


def _move_or_remove(source: Path, target: Path) -> None:
    if source.exists():
        source.replace(target)
    else:
        target.unlink(missing_ok=True)


@contextmanager
def _alone_in(out: Path) -> Iterator[None]:
    with opened(out) as descriptor:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise BusyError(f"Another command is writing to {out}. Wait for it.") from None
        yield
