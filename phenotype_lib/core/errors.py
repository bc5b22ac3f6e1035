"""Errors that are safe to show, and the way to describe those that are not."""

import sqlite3
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class PhenoloopError(Exception):
    """A mistake that the user can mend.

    The message gives the cause and the fix. It may name files, columns, row numbers and
    counts, and never a patient id or a value from a patient's row.
    """


class DocumentError(PhenoloopError):
    """A mistake at `key` of a user's YAML or JSON, such as `include[2].days`."""

    def __init__(self, message: str, key: str = "") -> None:
        super().__init__(message)
        self.key = key


class NotFoundError(PhenoloopError):
    """The workspace holds nothing under that name."""


class ConflictError(PhenoloopError):
    """Someone else changed the same thing first."""


class BusyError(PhenoloopError):
    """The request is sound, and may succeed later."""


class UnexpectedError(Exception):
    """A fault of the program or the machine, described without its original message."""


# By SQLite's primary result code.
_DATABASE_FAULTS = {
    sqlite3.SQLITE_BUSY: "is locked by another program. Try again when that has finished.",
    sqlite3.SQLITE_READONLY: "is read-only. Check who owns the workspace's files.",
    sqlite3.SQLITE_IOERR: "cannot be read or written. Check the disk, its free space and quotas.",
    sqlite3.SQLITE_FULL: "cannot grow, because the disk is full. Free some space.",
    sqlite3.SQLITE_CORRUPT: "is damaged. Restore a backup.",
    sqlite3.SQLITE_NOTADB: "is damaged. Restore a backup.",
}


def _sqlite_code(error: BaseException) -> int:
    return getattr(getattr(error, "orig", error), "sqlite_errorcode", 0) & 0xFF


def is_passing(error: object) -> bool:
    """Whether trying again may help."""
    return isinstance(error, BusyError | ConflictError) or not isinstance(error, PhenoloopError)


def describe(error: BaseException) -> str:
    """Say what went wrong without quoting data: libraries put cell values in their messages."""
    if isinstance(error, PhenoloopError | UnexpectedError | ImportError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}: {error.filename}" if error.filename else error.strerror
    if mend := _DATABASE_FAULTS.get(_sqlite_code(error)):
        return f"The workspace's database {mend}"
    frames = traceback.extract_tb(error.__traceback__)
    ours = [frame for frame in frames if "phenotype_" in frame.filename] or frames
    where = " > ".join(f"{Path(frame.filename).name}:{frame.lineno}" for frame in ours[-4:])
    return (
        f"Unexpected {type(error).__name__} at {where}. "
        "Its message is withheld because it may quote patient data."
    )


@contextmanager
def private_errors() -> Iterator[None]:
    """Let only safe messages cross into a log, another process or Prefect's database."""
    try:
        yield
    except Exception as error:
        safe = error if isinstance(error, PhenoloopError) else UnexpectedError(describe(error))
        try:
            raise safe from None
        finally:
            # `from None` only hides the original; serialisers still follow the link.
            safe.__context__ = None
