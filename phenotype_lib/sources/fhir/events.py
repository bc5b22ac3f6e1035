"""One file of clinical resources as a table of events."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain

import msgspec
import numpy as np
import polars as pl

from phenotype_lib.sources.fhir.codings import ReadCode, codes_of
from phenotype_lib.sources.fhir.columns import CONTENT, ResourceColumns, columns_of
from phenotype_lib.sources.fhir.lines import FAULTS, pieces_of
from phenotype_lib.sources.fhir.references import References, first_text, target, targets
from phenotype_lib.sources.fhir.resources import NUMBER, Encounter, EventResource, Procedure
from phenotype_lib.sources.fhir.values import NO_DETAILS, Details
from phenotype_lib.tables import ROW, Table
from phenotype_lib.tables.streams import is_gzip
from phenotype_lib.tables.table import Batch, Piece, trimmed

_VISIT = ("visit", "visit_type", "position")
COLUMNS = (
    "patient_id",
    "date",
    "key",
    "end",
    "domain",
    *_VISIT,
    *ReadCode._fields,
    *Details._fields,
)
_VERDICTS = ("fault", "void", "pending")
_MEANING = pl.Schema(
    dict.fromkeys((*_VERDICTS, "domain", "sign", *ReadCode._fields, *Details._fields), pl.String)
    | {"has_end": pl.Boolean}
)
_Meaning = list[tuple[str | bool | None, ...]]
"""What a content says: a row of `_MEANING` for each of its events."""
_REMEMBERED = 50_000
_LINE_BYTES, _GZIPPED_LINE_BYTES = 900, 90
_DAY = len("2024-01-31")
_NO_TEXT = pl.lit(None, pl.String)


@dataclass(frozen=True)
class ResourceTable(Table):
    kind: type[EventResource]
    references: References
    meanings: dict[bytes, _Meaning] = field(repr=False)
    """Shared by the files of one kind, since every batch has much the same contents."""

    def estimated_rows(self) -> int:
        line = _GZIPPED_LINE_BYTES if is_gzip(self.path) else _LINE_BYTES
        return self.path.stat().st_size // line

    def pieces(self) -> list[Piece]:
        return pieces_of(self.path)

    def batches(self, piece: Piece, columns: Sequence[str]) -> Iterator[Batch]:
        for batch in columns_of(self.path, piece, self.kind):
            yield Batch(self._events(batch), batch.length)

    def _events(self, batch: ResourceColumns) -> pl.DataFrame:
        if len(self.meanings) > _REMEMBERED:
            self.meanings.clear()
        known = self.meanings
        meant = [known.get(c) or known.setdefault(c, self._meaning(c)) for c in batch.contents]
        cells = list(zip(*chain.from_iterable(meant), strict=True))
        meanings = pl.DataFrame(cells, _MEANING, orient="col")
        meanings = meanings.with_columns(code=trimmed(pl.col("code")))
        sizes, places = np.array(list(map(len, meant))), batch.rows[CONTENT].to_numpy()
        rows = (np.cumsum(sizes) - sizes)[places]
        resources = self._resources(batch.rows.hstack(meanings.select(_VERDICTS)[rows]))
        if sizes.max() > 1:  # a resource that is left out counts once
            counts = np.where(resources["reason"].is_null(), sizes[places], 1)
            resources = resources[np.repeat(np.arange(len(counts)), counts)]
            rows = np.repeat(rows - np.cumsum(counts) + counts, counts) + np.arange(counts.sum())
        events = resources.hstack(meanings.drop(_VERDICTS)[rows])
        return events.with_columns(
            end=pl.when("has_end").then("end"),
            value=pl.coalesce("value", pl.col("sign") + pl.col("number")),
        ).select(ROW, "reason", "excused", *COLUMNS)

    def _resources(self, rows: pl.DataFrame) -> pl.DataFrame:
        """What all events of a resource share. `rows` has its columns and `_VERDICTS`."""
        kind, fault = self.kind, pl.col("fault")
        if rows["fault"].count():
            rows = rows.with_columns(
                pl.when(fault.is_null()).then(pl.col(kind.paths())).name.keep()
            )
        own = [pl.lit("Encounter/") + pl.col("id")]
        visits = own if kind is Encounter else map(pl.col, kind.ENCOUNTER)
        rows = rows.with_columns(
            patient_id=targets(rows[kind.PATIENT], "Patient"),
            visit=targets(rows.select(first_text(*visits)).to_series(), "Encounter"),
        )
        if rows["visit"].count():
            rows = self.references.with_visits(rows, kind.__name__)
        dates = [*kind.DATES, "visit_end", *kind.LAST_RESORTS]
        # The day as written, in the zone of the place. A year or a month alone is no day.
        rows = rows.with_columns(date=_first_day(rows, dates, len("2024-01") + 1))
        excuse = self._excuse(rows)
        return rows.select(
            ROW,
            "date",
            *(name if name in rows.columns else _NO_TEXT.alias(name) for name in _VISIT),
            patient_id=trimmed(pl.col("patient_id")),
            key="id",
            end=_first_day(rows, kind.END, _DAY),
            number=NUMBER if NUMBER in rows.columns else _NO_TEXT,
            reason=pl.coalesce(fault, excuse),
            excused=fault.is_null() & excuse.is_not_null(),
        )

    def _excuse(self, rows: pl.DataFrame) -> pl.Series:
        """Why each resource is no event, though there is nothing wrong with it."""
        subject, best_date = (
            first_text(pl.col(n)) for n in (self.kind.PATIENT, self.kind.DATES[0])
        )
        excuses = [pl.col("void"), pl.when(best_date.is_null()).then("pending")]
        if rows["patient_id"].has_nulls():
            nobody = rows.select(pl.when(pl.col("patient_id").is_null()).then(subject)).to_series()
            group = targets(nobody, "Group").is_not_null()
            excuses.append(pl.when(group).then(pl.lit("about a group, not a patient")))
        if self.kind is Encounter:
            excuses.append(pl.when(subject.is_null()).then(pl.lit("encounter without a patient")))
        excuses.append(pl.when(pl.col("date").is_null()).then(pl.lit("resource without a day")))
        return rows.select(pl.coalesce(excuses)).to_series()

    def _meaning(self, content: bytes) -> _Meaning:
        try:
            event = msgspec.json.decode(content, type=self.kind)
            if event.resource_type != self.kind.__name__:
                return _fault("resource of another type than its file's first")
            findings = event.findings()
        except FAULTS:
            return _fault("not a FHIR R4 resource")
        if not findings[0].codings and (drug := target(event.drug_reference(), "Medication")):
            if drug not in self.references.medications:
                return _fault("its Medication is not in the export")
            findings = [findings[0]._replace(codings=self.references.medications[drug])]
        void, pending = (word and f"marked {word}" for word in (event.void(), event.pending()))
        return [
            (None, void, pending, found.domain, found.sign, *code, *found.details, found.has_end)
            for found in findings
            for code in codes_of(found.codings, procedure=self.kind is Procedure)
        ]


def _fault(reason: str) -> _Meaning:
    return [(reason, None, None, None, None, *ReadCode(), *NO_DETAILS, False)]


def _first_day(rows: pl.DataFrame, names: Sequence[str], least: int) -> pl.Expr:
    """The day of the first of these cells that has at least so many characters."""
    cells = [pl.col(name) for name in names if name in rows.columns and rows[name].count()]
    days = [pl.when(cell.str.len_chars() >= least).then(cell.str.head(_DAY)) for cell in cells]
    return pl.coalesce(days or _NO_TEXT)
