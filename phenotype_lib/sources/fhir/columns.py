"""Decodes resources into columns, with no line of Python for each.

A resource's own elements, such as its id, patient and dates, become columns. The others are its
content: codes, statuses and units, which many resources share. That stays JSON, and is kept once.
"""

import codecs
import io
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from operator import attrgetter
from pathlib import Path
from types import GenericAlias
from typing import Any

import msgspec
import polars as pl

from phenotype_lib.sources.fhir.elements import Element, Unit
from phenotype_lib.sources.fhir.lines import FAULTS, chunks_of
from phenotype_lib.sources.fhir.resources import NUMBER, EventResource
from phenotype_lib.tables import ROW
from phenotype_lib.tables.table import Piece

CONTENT = "content"
_BATCH_LINES, _BATCH_CONTENTS = 250_000, 30_000
_ABSENT, _NO_UNIT = msgspec.Raw(), Unit()
_UNREADABLE = msgspec.Raw(b"0")  # as a resource's type, it makes its content unreadable too


@dataclass(frozen=True)
class ResourceColumns:
    rows: pl.DataFrame
    """`row`, `CONTENT` (a place in `contents`) and each of the kind's `paths`. No blank lines."""
    contents: list[bytes]
    length: int
    diagnoses: list[tuple[int, str | None, int | None]]
    """Where they were asked for: the row, reference and rank of each of the encounters'."""


def columns_of(
    path: Path, piece: Piece, kind: type[EventResource], *, diagnoses: bool = False
) -> Iterator[ResourceColumns]:
    batch = _Decoder(kind, diagnoses)
    for lines in chunks_of(path, piece):
        batch.add(lines)
        if batch.length >= _BATCH_LINES or len(batch.places) >= _BATCH_CONTENTS:
            yield batch.columns()
            batch = _Decoder(kind, diagnoses)
    if batch.length:
        yield batch.columns()


@cache
def _structs(kind: type[EventResource]) -> tuple[Any, Any]:
    """For a line, and for a list of contents."""
    own = {path.partition(".")[0] for path in kind.paths()} | {"diagnosis"}
    line: list[Any] = []
    content: list[Any] = []
    for field in msgspec.structs.fields(kind):
        name, spelled = field.name, field.encode_name
        if name not in own:
            line.append((name, msgspec.Raw, msgspec.field(default=_ABSENT, name=spelled)))
            content.append(line[-1])
            continue
        line.append((name, field.type, msgspec.field(default=field.default, name=spelled)))
        if NUMBER.startswith(f"{name}."):
            content.append((name, Unit, _NO_UNIT))
    options: Any = {"bases": (Element,), "frozen": True, "omit_defaults": True}
    contents = GenericAlias(list, msgspec.defstruct("Content", content, **options))
    return msgspec.defstruct("Line", line, **options), contents


class _Places(dict[bytes, int]):
    def __missing__(self, content: bytes) -> int:
        self[content] = place = len(self)
        return place


class _Decoder:
    def __init__(self, kind: type[EventResource], with_diagnoses: bool) -> None:
        self.line, self.contents = _structs(kind)
        self.decode = msgspec.json.Decoder(self.line).decode
        self.with_diagnoses = with_diagnoses
        self.length, self.places = 0, _Places()
        self.cells: dict[str, list[pl.Series]] = {path: [] for path in kind.paths()}
        self.content_places: list[int] = []
        self.blank: list[int] = []
        self.diagnoses: list[tuple[int, str | None, int | None]] = []

    def add(self, lines: Sequence[bytes]) -> None:
        resources = self._decoded(lines)
        for path, parts in self.cells.items():
            cells = list(map(attrgetter(path), resources))
            if path == NUMBER:
                cells = [cell if cell is None else str(cell) for cell in cells]
            parts.append(pl.Series(path, cells, pl.String))
        contents = msgspec.convert(resources, self.contents, from_attributes=True)
        texts = io.BytesIO(msgspec.json.Encoder().encode_lines(contents))
        self.content_places += map(self.places.__getitem__, texts)
        if self.with_diagnoses:
            self.diagnoses += [
                (row, diagnosis.condition.reference, diagnosis.rank)
                for row, encounter in enumerate(resources, self.length)
                for diagnosis in encounter.diagnosis
            ]
        self.length += len(lines)

    def _decoded(self, lines: Sequence[bytes]) -> list[Any]:
        """One for each line."""
        resources: list[Any] = []
        rest = map(self.decode, lines)
        while len(resources) < len(lines):
            try:
                resources += rest
            except FAULTS:  # those before the fault are kept
                resources.append(self._odd(lines[len(resources)], len(resources)))
        return resources

    def _odd(self, line: bytes, place: int) -> object:
        line = line.removeprefix(codecs.BOM_UTF8)
        if line.isspace():
            self.blank.append(self.length + place)
        else:
            with suppress(*FAULTS):
                return self.decode(line)
        return self.line(resource_type=_UNREADABLE)

    def columns(self) -> ResourceColumns:
        places = pl.Series(CONTENT, self.content_places, pl.UInt32)
        rows = pl.DataFrame([places, *(pl.concat(p, rechunk=True) for p in self.cells.values())])
        rows = rows.with_row_index(ROW)
        if self.blank:
            rows = rows.filter(~pl.col(ROW).is_in(self.blank))
        return ResourceColumns(rows, list(self.places), self.length, self.diagnoses)
