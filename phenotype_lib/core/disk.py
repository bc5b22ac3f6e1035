"""Makes written files outlast a power cut."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def opened(path: Path) -> Iterator[int]:
    """The descriptor of a file or a folder."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def flush(path: Path) -> None:
    with opened(path) as descriptor:
        os.fsync(descriptor)


def flush_tree(folder: Path) -> None:
    """A folder and all that is in it."""
    for path in [*folder.rglob("*"), folder]:
        flush(path)
