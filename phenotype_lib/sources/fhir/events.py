"""One file of clinical resources as a table of events."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import msgspec
import polars as pl

from phenotype_lib.sources.fhir.codings import ReadCode, codes_of
from phenotype_lib.sources.fhir.elements import Coding
from phenotype_lib.sources.fhir.lines import FAULTS, lines_of, pieces_of, read_resources
from phenotype_lib.sources.fhir.resources import Encounter, EventResource, Medication, Procedure
from phenotype_lib.sources.fhir.values import NO_DETAILS, Details
from phenotype_lib.tables import ROW, Table
from phenotype_lib.tables.streams import is_gzip
from phenotype_lib.tables.table import Batch, Piece, trimmed

_OWN = ("patient_id", "date", "key", "domain")
_GROUPS = (("visit", "visit_type", "position"), ReadCode._fields, Details._fields)
COLUMNS = (*_OWN, *chain(*_GROUPS))
_SCHEMA = pl.Schema(
    {ROW: pl.UInt32, **dict.fromkeys([*_OWN, "reason"], pl.String), "excused": pl.Boolean}
)
_NO_PLACE = (None, None, None)
_BATCH_LINES = 200_000
_LINE_BYTES, _GZIPPED_LINE_BYTES = 900, 90
_DAY = len("2024-01-31")
_Row = tuple[object, ...]


def target(reference: str | None, kind: str) -> str | None:
    """The id in a reference to a resource of this kind.

    >>> target("https://example.org/fhir/Patient/007/_history/2", "Patient")
    '007'
    """
    path, _, id = (reference or "").partition("/_history/")[0].rpartition("/")
    if path == kind or path.endswith(f"/{kind}"):
        return id
    return id.removeprefix("urn:uuid:") if id.startswith("urn:uuid:") else None


class Visit(NamedTuple):
    end: str | None = None
    type: str | None = None
    ranks: dict[str | None, int | None] | None = None
    """By the reference to each of its diagnoses and procedures."""

    def position_of(self, event: EventResource) -> str | None:
        for reference, rank in (self.ranks or {}).items():
            if rank and event.id and target(reference, type(event).__name__) == event.id:
                return str(rank)
        return None


_NO_VISIT = Visit()


@dataclass
class References:
    """What events point to. A file is read only once an event needs it."""

    encounter_files: Sequence[Path]
    medication_files: Sequence[Path]

    @cached_property
    def visits(self) -> dict[str | None, Visit]:
        return {
            e.id: Visit(
                e.period.end or e.period.start,
                e.visit_type,
                {d.condition.reference: d.rank for d in e.diagnosis} or None,
            )
            for e in read_resources(self.encounter_files, Encounter)
            if e.id
        }

    @cached_property
    def medications(self) -> dict[str | None, Sequence[Coding]]:
        drugs = read_resources(self.medication_files, Medication)
        return {drug.id: drug.code.coding for drug in drugs if drug.id}


@dataclass(frozen=True)
class ResourceTable(Table):
    kind: type[EventResource]
    references: References

    def estimated_rows(self) -> int:
        line = _GZIPPED_LINE_BYTES if is_gzip(self.path) else _LINE_BYTES
        return self.path.stat().st_size // line

    def pieces(self) -> list[Piece]:
        return pieces_of(self.path)

    def batches(self, piece: Piece, columns: Sequence[str]) -> Iterator[Batch]:
        decode = msgspec.json.Decoder(self.kind).decode
        lines = lines_of(self.path, piece)
        while True:
            rows: list[_Row] = []
            number = -1
            for number, line in enumerate(islice(lines, _BATCH_LINES)):
                try:
                    rows += self._rows(number, decode(line))
                except FAULTS:
                    if not line.isspace():
                        rows.append(_fault(number, "not a FHIR R4 resource"))
            if number < 0:
                return
            yield Batch(_frame(rows), number + 1)

    def _rows(self, number: int, event: EventResource) -> list[_Row]:
        if event.resource_type != self.kind.__name__:
            return [_fault(number, "resource of another type than its file's first")]
        subject = event.patient_reference()
        patient, findings = target(subject, "Patient"), event.findings()
        if not findings[0][0] and (drug := target(event.drug_reference(), "Medication")):
            if drug not in self.references.medications:
                return [_fault(number, "its Medication is not in the export")]
            findings = [(self.references.medications[drug], *findings[0][1:])]
        reference = event.encounter_reference()
        encounter = reference and target(reference, "Encounter")
        visit = self.references.visits.get(encounter, _NO_VISIT) if encounter else _NO_VISIT
        date = _first_day(event.dates()) or _first_day([visit.end, *event.last_resorts()])
        excuse: str | None
        if status := event.void():
            excuse = f"marked {status}"
        elif not patient and target(subject, "Group"):
            excuse = "about a group, not a patient"
        elif not subject and self.kind is Encounter:
            excuse = "encounter without a patient"
        else:
            excuse = None if date else "resource without a day"
        shared, is_procedure = (number, patient, date, event.id), self.kind is Procedure
        place = (encounter, visit.type, visit.position_of(event)) if encounter else _NO_PLACE
        rows: list[_Row] = []
        for codings, details, domain in findings:
            for code in codes_of(codings, procedure=is_procedure):
                rows.append((*shared, domain, excuse, bool(excuse), place, code, details))
        return rows[:1] if excuse else rows


def _frame(rows: list[_Row]) -> pl.DataFrame:
    """The last cells of a row are groups. Most are the same few, so each is unpacked once."""
    columns = list(zip(*rows, strict=True)) or [()] * (len(_SCHEMA) + len(_GROUPS))
    frame = pl.DataFrame(columns[: len(_SCHEMA)], _SCHEMA, orient="col")
    for names, groups in zip(_GROUPS, columns[len(_SCHEMA) :], strict=True):
        places = {group: n for n, group in enumerate(set(groups))}
        distinct = pl.DataFrame(list(places), dict.fromkeys(names, pl.String), orient="row")
        frame = frame.hstack(distinct[pl.Series(list(map(places.get, groups)), dtype=pl.UInt32)])
    end = pl.col("end")
    return frame.with_columns(
        *(trimmed(pl.col(name)).alias(name) for name in ("patient_id", "code")),
        end=pl.when(end.str.len_bytes() >= _DAY).then(end.str.head(_DAY)),
    )


def _first_day(dates: Sequence[str | None]) -> str | None:
    """The day as written, in the zone of the place. A year or a month alone is no day."""
    for date in dates:
        if date and len(date) > len("2024-01"):
            return date[:_DAY]
    return None


def _fault(number: int, reason: str) -> _Row:
    return number, *[None] * len(_OWN), reason, False, _NO_PLACE, ReadCode(), NO_DETAILS
