"""CSV and TSV, plain or gzipped, read in blocks that end where a row ends."""

import csv
import gzip
import io
import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from itertools import islice, pairwise
from pathlib import Path
from typing import IO, cast

import polars as pl

from phenotype_lib.errors import PhenoloopError
from phenotype_lib.tables.header import TOP_ROWS, Cells, find_header, names_in
from phenotype_lib.tables.table import (
    RAGGED,
    ROW,
    Batch,
    Piece,
    Table,
    readable,
    trimmed,
    without_empty_rows,
)

SEPARATORS = ",\t;|"
BLOCK_BYTES = 48 << 20
MAX_ROW_BYTES = 16 << 20
TOP_BYTES = 256 << 10
GZIP_RATIO = 5
_SCAN_BYTES = 256 << 10
_QUOTES = 'Put quotes around such a cell, and double those within it: "5"" tape".'


def is_gzip(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(2) == b"\x1f\x8b"


def open_bytes(path: Path) -> IO[bytes]:
    return cast(IO[bytes], gzip.open(path)) if is_gzip(path) else path.open("rb")


def _chunks(file: IO[bytes], size: int) -> Iterator[bytes]:
    """The next `size` bytes, in parts that stay in the processor's cache."""
    return (file.read(min(_SCAN_BYTES, size - n)) for n in range(0, size, _SCAN_BYTES))


@dataclass(frozen=True)
class Delimited(Table):
    separator: str
    quoted: bool
    start: int
    """The byte at which the rows below the header begin."""
    row_bytes: float
    cr_ends: bool
    """Lines end with CR alone, as in Excel's CSV for Macintosh. Such a file is read whole."""

    def estimated_rows(self) -> int:
        size = self.path.stat().st_size * (GZIP_RATIO if is_gzip(self.path) else 1)
        return int(size / self.row_bytes)

    def pieces(self) -> list[Piece]:
        if is_gzip(self.path) or self.path.stat().st_size <= BLOCK_BYTES:
            return [(self.start, -1)]
        edges = [self.start]
        with as_csv(self.path), self.path.open("rb") as file:
            file.seek(self.start)
            while file.peek(1):
                self._end_of_row(file, _chunks(file, BLOCK_BYTES))
                edges.append(file.tell())
        return list(pairwise(edges))

    def batches(self, piece: Piece, columns: Sequence[str]) -> Iterator[Batch]:
        places = {name: self.place(name) for name in columns}
        start = piece[0]
        with as_csv(self.path):
            for block in self._blocks(piece):
                try:
                    batch = self._parse(block, places)
                except pl.exceptions.PolarsError:
                    self._name_bad_line(block, start)
                    raise
                start += len(block)
                del block
                yield batch

    def _blocks(self, piece: Piece) -> Iterator[bytes]:
        start, end = piece
        with open_bytes(self.path) as file:
            file.seek(start)
            if self.cr_ends:
                yield file.read().replace(b"\r", b"\n")
            elif end >= 0:
                yield file.read(end - start)
            else:
                while block := file.read(BLOCK_BYTES):
                    yield block + self._end_of_row(file, [block])

    def _opens_quote(self, text: bytes) -> bool:
        """Whether a cell begins with a quote. Where none does, one such as in 5" tape is text."""
        if not (self.quoted and b'"' in text):
            return False
        return text.startswith(b'"') or f'{self.separator}"'.encode() in text or b'\n"' in text

    def _end_of_row(self, file: IO[bytes], before: Iterable[bytes]) -> bytes:
        """Reads on, from the rows `before`, to a line break that is not between quotes."""
        quotes, opened, rest = 0, False, bytearray()

        def between_quotes(text: bytes) -> bool:
            nonlocal quotes, opened
            if b'"' in text:
                quotes, opened = quotes + text.count(b'"'), opened or self._opens_quote(text)
            return opened and quotes % 2 == 1

        for text in before:
            between_quotes(text)
        while line := file.readline(MAX_ROW_BYTES):
            rest += line
            if len(rest) >= MAX_ROW_BYTES:
                raise csv.Error
            if not between_quotes(line):
                break
        return bytes(rest)

    def _name_bad_line(self, block: bytes, start: int) -> None:
        """Raises if it finds the line of a block that cannot be parsed."""
        cell = rb'(?:"(?:[^"]|"")*+"|[^"\r\n%b]*+)' % re.escape(self.separator.encode())
        rows = rb"(?:%b(?:%b%b)*+\r?\n)*+" % (cell, re.escape(self.separator.encode()), cell)
        try:
            block.decode()
            sound = re.match(rows, block + b"\n")
            place, fault, fix = sound.end() if sound else 0, "a stray quote or line break", _QUOTES
        except UnicodeDecodeError as error:
            place, fault, fix = error.start, "text that is not UTF-8", "Save it as CSV UTF-8."
        if place < len(block):
            with open_bytes(self.path) as file:
                before = sum(chunk.count(b"\n") for chunk in _chunks(file, start))
            line = 1 + before + block.count(b"\n", 0, place)
            raise PhenoloopError(f"{self.path.name} has {fault} in line {line}. {fix}") from None

    def _parse(self, block: bytes, places: dict[str, int]) -> Batch:
        beyond = len(self.columns)
        frame = (
            pl.scan_csv(
                block,
                has_header=False,
                separator=self.separator,
                quote_char='"' if self._opens_quote(block) else None,
                schema={f"column_{n}": pl.String for n in range(beyond + 1)},
                missing_columns="insert",
                extra_columns="ignore",
                truncate_ragged_lines=True,
                raise_if_empty=False,
            )
            .select(f"column_{n}" for n in {0, beyond, *places.values()})
            .collect()
        )
        # Trimming costs as much as parsing, and most large exports have nothing to trim.
        if any(sign in block for sign in b' "\t\xa0'.replace(self.separator.encode(), b"")):
            frame = frame.select(trimmed(pl.col(name)).alias(name) for name in frame.columns)
        rows = without_empty_rows(frame).select(
            ROW,
            pl.col(f"column_{beyond}").is_not_null().alias(RAGGED),
            *(pl.col(f"column_{n}").alias(name) for name, n in places.items()),
        )
        return Batch(rows, frame.height)


def open_delimited(
    path: Path, wanted: Sequence[str], separator: str | None, quoted: bool
) -> Delimited:
    with as_csv(path):
        with open_bytes(path) as file:
            top = file.read(TOP_BYTES) + file.readline(MAX_ROW_BYTES)
        cr_ends = b"\n" not in top.rstrip() and len(top) < MAX_ROW_BYTES and b"\r" in top.rstrip()
        top = top.replace(b"\r", b"\n") if cr_ends else top
        lines = io.StringIO(top.decode(), newline="\n").readlines()
        if not "".join(lines).strip("\ufeff \t\r\n"):
            raise PhenoloopError(f"{path.name} is empty. It needs a header and rows.")
        if "\0" in lines[0]:
            raise UnicodeError
        if "\r" in lines[0].rstrip("\r\n"):
            raise PhenoloopError(
                f"{path.name} ends its lines with CR alone. Save it with LF or CRLF line ends."
            )
        # Excel's hint, on a line of its own.
        hint = re.fullmatch(r"\ufeff?sep=(.)\s*", lines[0])
        readings = []
        for candidate in separator or (hint[1] if hint else SEPARATORS):
            rows, ends = _top_rows(lines, candidate, quoted)
            place, score = find_header(rows, wanted)
            readings.append((score, candidate, place, rows[place], ends[place]))
    _, separator, place, header, end = max(readings, key=lambda reading: reading[0])
    start = len("".join(lines[:end]).encode())
    columns = tuple(names_in(header))
    row_bytes = len(top) / len(lines)
    return Delimited(path, columns, place + 2, separator, quoted, start, row_bytes, cr_ends)


def _top_rows(lines: list[str], separator: str, quoted: bool) -> tuple[list[Cells], list[int]]:
    """The first rows, and the line at which each ends."""
    reader = csv.reader(
        (line.removeprefix("\ufeff")[: csv.field_size_limit()] for line in lines),
        delimiter=separator,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
    )
    found = [(row, reader.line_num) for row in islice(reader, TOP_ROWS)]
    return [row for row, _ in found], [end for _, end in found]


def as_csv(path: Path) -> AbstractContextManager[None]:
    fix = "Look for a quote that is never closed, or a download that was cut short."
    faults = (csv.Error, UnicodeError, EOFError, gzip.BadGzipFile, zlib.error)
    return readable(path, "CSV", fix, *faults)
