"""Opens text files, gzipped or not, as streams of bytes."""

import codecs
import gzip
import io
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any, cast

from phenotype_lib.tables.encoding import UTF8, marked_encoding

_CHUNK_BYTES = 1 << 20


def is_gzip(path: Path) -> bool:
    with open_bytes(path) as file:
        return isinstance(file, gzip.GzipFile)


def open_bytes(path: Path) -> IO[bytes]:
    file = path.open("rb")
    if not file.peek(2).startswith(b"\x1f\x8b"):
        return file
    file.close()
    return cast(IO[bytes], gzip.open(path))


def encoding_mark(path: Path) -> str | None:
    with open_bytes(path) as file:
        return marked_encoding(file.read(4))


def is_recoded(encoding: str | None) -> bool:
    return encoding not in (None, UTF8)


@contextmanager
def open_lines(path: Path, encoding: str | None, cr_ends: bool = False) -> Iterator[IO[bytes]]:
    """The file with lines that end in the byte LF, and in UTF-8 if its encoding is known."""
    with open_bytes(path) as file:
        chunks: Iterator[bytes] = iter(partial(file.read, _CHUNK_BYTES), b"")
        if encoding and is_recoded(encoding):
            chunks = map(str.encode, codecs.iterdecode(chunks, encoding))
        if cr_ends:
            chunks = (chunk.replace(b"\r", b"\n") for chunk in chunks)
        yield io.BufferedReader(_Joined(chunks)) if cr_ends or is_recoded(encoding) else file


class _Joined(io.RawIOBase):
    def __init__(self, chunks: Iterator[bytes]) -> None:
        self.chunks, self.rest = chunks, memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        rest = self.rest or memoryview(next(self.chunks, b""))
        size = min(len(buffer), len(rest))
        buffer[:size], self.rest = rest[:size], rest[size:]
        return size
