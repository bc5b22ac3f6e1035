"""Reads NDJSON line by line, in pieces that workers can share."""

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from pathlib import Path
from typing import TypeVar

import msgspec

from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.sources.fhir.resources import Resource
from phenotype_lib.tables.streams import encoding_mark, is_gzip, is_recoded, open_lines
from phenotype_lib.tables.table import Piece, readable

PIECE_BYTES = 128 << 20
MAX_LINE_BYTES = 64 << 20
_CHUNK_BYTES = 1 << 20
FAULTS = (msgspec.MsgspecError, UnicodeError, RecursionError)
WHOLE: Piece = (0, -1)
Kind = TypeVar("Kind", bound=Resource)
_FIX = "A bulk export has one whole resource on each line, and one type in each file."


def pieces_of(path: Path) -> list[Piece]:
    streamed = is_gzip(path) or is_recoded(encoding_mark(path))
    edges = [0] if streamed else range(0, path.stat().st_size, PIECE_BYTES)
    return list(pairwise([*edges, -1]))


def chunks_of(path: Path, piece: Piece) -> Iterator[list[bytes]]:
    """The lines that begin within the piece, as many at a time as stay in the processor's cache."""
    start, end = piece
    cut = (EOFError, gzip.BadGzipFile, zlib.error, UnicodeError)
    with (
        readable(path, "NDJSON", "It may have been cut short.", *cut),
        open_lines(path, encoding_mark(path)) as file,
    ):
        if start:
            file.seek(start - 1)
            start += len(file.readline(MAX_LINE_BYTES)) - 1
        while (size := _CHUNK_BYTES if end < 0 else min(_CHUNK_BYTES, end - start)) > 0:
            if not (lines := io.BytesIO(chunk := file.read(size)).readlines()):
                return
            rest = b"" if chunk.endswith(b"\n") else file.readline(MAX_LINE_BYTES)
            lines[-1] += rest
            if len(lines[-1]) >= MAX_LINE_BYTES:
                raise PhenoloopError(
                    f"{path.name} has a line over {MAX_LINE_BYTES >> 20} MB. {_FIX}"
                )
            start += len(chunk) + len(rest)
            yield lines


def resource_type(path: Path) -> str | None:
    """That of the file's first line."""
    found = next((resource.resource_type for _, resource in _decoded(path, Resource)), None)
    return found if re.fullmatch("[A-Za-z]{1,60}", found or "") else None


def read_resources(paths: Iterable[Path], kind: type[Kind]) -> Iterator[Kind]:
    """For resources that others depend on, so that none may be left out."""
    for path in paths:
        for number, resource in _decoded(path, kind):
            if resource.resource_type != kind.__name__:
                raise bad_line(path, number, kind.__name__)
            yield resource


def _decoded(path: Path, kind: type[Kind]) -> Iterator[tuple[int, Kind]]:
    decode = msgspec.json.Decoder(kind).decode
    for number, marked in enumerate(chain.from_iterable(chunks_of(path, WHOLE)), 1):
        try:
            if not (line := marked.removeprefix(codecs.BOM_UTF8)).isspace():
                yield number, decode(line)
        except FAULTS:
            raise bad_line(path, number, None) from None


def bad_line(path: Path, number: int, kind: str | None) -> PhenoloopError:
    """`kind` is the type that was due, if the line is a resource of another."""
    fault = f"no {kind}" if kind else "not a FHIR R4 resource in UTF-8"
    return PhenoloopError(f"Line {number} of {path.name} is {fault}. {_FIX}")
