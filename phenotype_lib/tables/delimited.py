"""CSV and TSV, plain or gzipped, read in blocks that end where a row ends."""

import csv
import gzip
import io
import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice, pairwise, takewhile
from pathlib import Path
from typing import IO, Self

import numpy as np
import polars as pl

from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.tables.encoding import FIX, as_utf8, stated_encoding
from phenotype_lib.tables.header import TOP_ROWS, Cells, find_header, names_in
from phenotype_lib.tables.quotes import (
    StrayQuoteError,
    escaped,
    require_separate_rows,
    rows_of_several_lines,
)
from phenotype_lib.tables.streams import encoding_mark, is_gzip, is_recoded, open_bytes, open_lines
from phenotype_lib.tables.table import (
    JOINED_ROWS,
    RAGGED,
    ROW,
    Batch,
    Joined,
    Piece,
    Table,
    readable,
    trimmed,
    without_empty_rows,
)

SEPARATORS = ",\t;|"
BLOCK_BYTES = 48 << 20
BLOCK_LINES = 3_000_000
"""Memory goes by rows, and a block of blank lines would have 50 million."""
MAX_ROW_BYTES = 16 << 20
TOP_BYTES = 256 << 10
GZIP_RATIO = 5
_SCAN_BYTES = 256 << 10
_SAMPLE_BYTES = 4000
_TRIMMED = b' "\t\xa0'
_QUOTES = 'Put quotes around such a cell, and double those within it: "5"" tape".'
# What psql, sqlcmd and Markdown put below a table, and below its header.
_FOOTER = re.compile(rb"(?<=\n)(?:(?:\(\d+ rows?(?: affected)?\)|Completion time: .*|```)\s*)+\Z")
_FOOTER_BYTES = 200
_RULE = re.compile(r"--[-+|,;\s]*")
_JOINING = "a quote that would join several rows"
_JOINS_ROWS = "If those lines are one cell, save the table as xlsx or Parquet."


def _chunks(file: IO[bytes], size: int) -> Iterator[bytes]:
    """The next `size` bytes, in parts that stay in the processor's cache."""
    return (file.read(min(_SCAN_BYTES, size - n)) for n in range(0, size, _SCAN_BYTES))


def _decoded(text: bytes) -> bytes:
    try:
        return as_utf8(text)
    except UnicodeError:  # the parser fails on it too, and its line is named
        return text


def _without_footer(text: bytes) -> bytes:
    """With empty lines in its place."""
    footer = _FOOTER.search(text, max(0, len(text) - _FOOTER_BYTES))
    return text[: footer.start()] + b"\n" * footer[0].count(b"\n") if footer else text


def _size(path: Path, file: IO[bytes]) -> int:
    return path.stat().st_size * (GZIP_RATIO if isinstance(file, gzip.GzipFile) else 1)


@dataclass(frozen=True)
class _Block:
    """Whole rows, and what one pass over them shows."""

    text: bytes
    size: int
    """Its length in the stream, before it was decoded."""
    line_ends: int
    signs: frozenset[int]
    """Those of `_TRIMMED` that it holds."""

    @classmethod
    def of(cls, raw: bytes, *, decode: bool) -> "_Block":
        """Goes by parts that stay in the processor's cache, which is several times as fast."""
        ends, signs, start = 0, set[int](), 0
        parts: list[bytes | memoryview] = []
        while start < len(raw):
            end = raw.find(b"\n", start + _SCAN_BYTES) + 1 or len(raw)
            part = raw[start:end]
            text = _decoded(part) if decode else part
            parts.append(memoryview(raw)[start:end] if text is part else text)
            ends += int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord("\n")))
            signs.update(sign for sign in _TRIMMED if sign in text)
            start = end
        changed = any(isinstance(part, bytes) for part in parts)
        return cls(b"".join(parts) if changed else raw, len(raw), ends, frozenset(signs))


@dataclass(frozen=True)
class Delimited(Table):
    separator: str
    quoted: bool
    row_bytes: float
    cr_ends: bool
    """Lines end with CR alone, as in Excel's CSV for Macintosh."""
    encoding: str | None
    """As the file's byte-order mark or the user states it. Without either, `as_utf8` decides."""
    padded: bool
    """A space follows each separator of the header."""

    head: bytes
    """What `open_lines` gives before the rows below the header."""
    size: int
    """Its bytes; of a gzip file, a guess at what it holds."""

    @property
    def start(self) -> int:
        return len(self.head)

    def estimated_rows(self) -> int:
        return int(self.size / self.row_bytes)

    @property
    def form(self) -> object:
        return self.columns, self.separator, self.quoted, self.padded

    def like(self, path: Path) -> "Delimited | None":
        """Another file, if it begins as this one does. That spares the search for its header."""
        if self.cr_ends or is_recoded(self.encoding) or not self.head.endswith(b"\n"):
            return None
        with as_csv(path), open_bytes(path) as file:
            top, size = file.read(self.start + _SAMPLE_BYTES), _size(path, file)
        if not top.startswith(self.head) or top.startswith(b"--", self.start):
            return None
        return replace(self, path=path, size=size, row_bytes=len(top) / top.count(b"\n"))

    def joined(self, others: Sequence[Self], columns: Sequence[str]) -> Joined | None:
        """In one pass of the parser, where each line is a row."""
        texts, room = [], BLOCK_BYTES
        for table in (self, *others):
            with as_csv(table.path), table._open() as file:
                file.read(table.start)
                text = b"".join(takewhile(bool, _chunks(file, room)))
            if (room := room - len(text)) <= 0:
                return None
            text = _without_footer(text if table.encoding else _decoded(text))
            texts.append(text + b"\n" if text and not text.endswith(b"\n") else text)
        lengths = [text.count(b"\n") for text in texts]
        if sum(lengths) > 2 * JOINED_ROWS:
            return None
        with suppress(pl.exceptions.PolarsError, StrayQuoteError):
            block = _Block.of(b"".join(texts), decode=False)
            batch = self._batch(block, {name: self.place(name) for name in columns})
            if batch.length == sum(lengths):
                return Joined(batch.rows, lengths)
        return super().joined(others, columns)

    def pieces(self) -> list[Piece]:
        streamed = self.cr_ends or is_recoded(self.encoding) or is_gzip(self.path)
        if streamed or self.path.stat().st_size <= BLOCK_BYTES:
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
                    batch = self._batch(block, places)
                except (pl.exceptions.PolarsError, StrayQuoteError) as error:
                    self._name_bad_line(error, block.text, start)
                    raise
                start += block.size
                del block
                yield batch

    def _open(self) -> AbstractContextManager[IO[bytes]]:
        return open_lines(self.path, self.encoding, self.cr_ends)

    def _blocks(self, piece: Piece) -> Iterator[_Block]:
        start, end = piece
        scanned = partial(_Block.of, decode=not self.encoding)
        with self._open() as file:
            if file.seekable():
                file.seek(start)
            else:
                file.read(start)
            for raw in [file.read(end - start)] if end >= 0 else self._cut(file, BLOCK_BYTES):
                if (block := scanned(raw)).line_ends <= BLOCK_LINES:
                    yield block
                else:
                    yield from map(scanned, self._cut(io.BytesIO(raw), BLOCK_LINES))

    def _cut(self, file: IO[bytes], size: int) -> Iterator[bytes]:
        while block := file.read(size):
            yield block if len(block) < size else block + self._end_of_row(file, [block])

    def _opens_quote(self, text: bytes) -> bool:
        """Whether a cell begins with a quote. Where none does, one such as in 5" tape is text."""
        if not (self.quoted and b'"' in text):
            return False
        before = ["\n", self.separator, *([f"{self.separator} "] if self.padded else [])]
        return text.startswith(b'"') or any(f'{sign}"'.encode() in text for sign in before)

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

    def _name_bad_line(self, error: Exception, block: bytes, start: int) -> None:
        """Raises if it finds the line of a block that cannot be parsed."""
        if isinstance(error, StrayQuoteError):
            line, fault, fix = error.line, "a stray quote or line break", _QUOTES
            if error.joins_rows:
                fault, fix = _JOINING, f"{_QUOTES} {_JOINS_ROWS}"
        else:
            try:
                block.decode()
                return
            except UnicodeDecodeError as bad:
                line, fault, fix = block.count(b"\n", 0, bad.start), "text that is not UTF-8", FIX
        with self._open() as file:
            line += 1 + sum(chunk.count(b"\n") for chunk in _chunks(file, start))
        raise PhenoloopError(f"{self.path.name} has {fault} in line {line}. {fix}") from None

    def _batch(self, block: _Block, places: dict[str, int]) -> Batch:
        text, ends = block.text, block.line_ends
        # Trimming costs as much as parsing, and most large exports have nothing to trim.
        parse = partial(self._parse, places=places, trim=bool(block.signs - {ord(self.separator)}))
        text = _without_footer(text)
        if ends == len(text):
            return Batch(parse(b"", quoted=False).rows, ends)
        if ord('"') not in block.signs or not self._opens_quote(text):
            return parse(text, quoted=False)
        cells = len(self.columns) - (not self.columns[-1])
        if not self.padded:
            with suppress(pl.exceptions.PolarsError, StrayQuoteError):
                batch = parse(text, quoted=True)
                # Where each line gives a row, no quote has hidden one.
                if batch.length == ends + (not text.endswith(b"\n")):
                    return batch
                long = rows_of_several_lines(text)
                if escaped(long, self.separator) is long:
                    require_separate_rows(long, self.separator, cells, self.padded)
                    return batch
        strict = escaped(text, self.separator)
        require_separate_rows(strict, self.separator, cells, self.padded)
        return parse(strict, quoted=True)

    def _parse(self, block: bytes, places: dict[str, int], *, quoted: bool, trim: bool) -> Batch:
        beyond = len(self.columns)
        frame = (
            pl.scan_csv(
                block,
                has_header=False,
                separator=self.separator,
                quote_char='"' if quoted else None,
                schema={f"column_{n}": pl.String for n in range(beyond + 1)},
                missing_columns="insert",
                extra_columns="ignore",
                truncate_ragged_lines=True,
                raise_if_empty=False,
            )
            .select(f"column_{n}" for n in {0, beyond, *places.values()})
            .collect()
        )
        if trim:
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
        encoding = encoding_mark(path) or stated_encoding()
        with open_lines(path, encoding) as file:
            top = file.read(TOP_BYTES) + file.readline(MAX_ROW_BYTES)
        cr_ends = b"\n" not in top.rstrip() and b"\r" in top.rstrip()
        if cr_ends:
            with open_lines(path, encoding, cr_ends) as file:
                top = file.read(TOP_BYTES) + file.readline(MAX_ROW_BYTES)
        text = (top if encoding else as_utf8(top)).decode()
        lines = io.StringIO(text, newline="\n").readlines()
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
            readings.append((score, candidate, place, rows[place], [0, *ends][place], ends[place]))
    _, separator, place, header, first, end = max(readings, key=lambda reading: reading[0])
    full = [line.count(separator) >= max(len(header) - 1, 1) for line in lines[first:end]]
    if full[0] and any(full[1:]):
        raise PhenoloopError(f"{path.name} has {_JOINING} in line {first + 1}. {_QUOTES}")
    ruled = any(map(_RULE.fullmatch, lines[end : end + 1]))
    start = sum(map(len, islice(io.BytesIO(top), end + ruled)))
    padded = lines[end - 1].count(separator) == lines[end - 1].count(f"{separator} ") > 0
    columns, row, row_bytes = tuple(names_in(header)), place + 2 + ruled, len(top) / len(lines)
    with open_bytes(path) as file:
        head, size = top[:start], _size(path, file)
    return Delimited(
        path, columns, row, separator, quoted, row_bytes, cr_ends, encoding, padded, head, size
    )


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
