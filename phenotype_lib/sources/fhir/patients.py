"""The Patient resources of an export."""

import calendar
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import polars as pl

from phenotype_lib.dataset.layout import EDITS
from phenotype_lib.sources.fhir.events import COLUMNS, ResourceTable
from phenotype_lib.sources.fhir.lines import read_resources
from phenotype_lib.sources.fhir.references import target
from phenotype_lib.sources.fhir.resources import Patient
from phenotype_lib.sources.source import Rows

_UNDATED_DEATHS = "Some patients are marked deceased without a date. They die on their last event."
_PARTIAL_DEATHS = "Some deaths have only a year or a month. They are dated on its last day."
_MERGES = "Some patients are replaced by others, and were merged into them."
_SCHEMA = dict.fromkeys(("patient_id", "birth_date", "sex", "death_date"), pl.String)


class Patients:
    def __init__(self, paths: Sequence[Path], events: Sequence[Rows]) -> None:
        rows, merges, undated, partial = [], [], [], False
        for patient in read_resources(paths, Patient):
            died = _last_day(patient.deceased_date_time)
            partial |= died != patient.deceased_date_time
            # A year, or a year and a month, becomes its first day, so that no event precedes it.
            born = patient.birth_date and f"{patient.birth_date}-01-01"[:10]
            rows.append((patient.id, born, patient.gender, died and died[:10]))
            if patient.deceased_boolean and not died:
                undated.append(patient.id)
            for link in patient.link:
                pair = patient.id, target(link.other.reference, "Patient")
                if all(pair) and link.type in ("replaced-by", "replaces"):
                    merges.append(pair if link.type == "replaced-by" else pair[::-1])
        self.table = pl.DataFrame(rows, _SCHEMA, orient="row")
        if undated:
            self.table = self.table.update(_last_events(undated, events), on="patient_id")
        self.merges = pl.DataFrame(merges, EDITS, orient="row")
        signs = {_UNDATED_DEATHS: undated, _PARTIAL_DEATHS: partial, _MERGES: merges}
        self.notes = [note for note, applies in signs.items() if applies]


def _last_day(date: str | None) -> str | None:
    """A patient who died in some year or month may have lived until its end.

    >>> _last_day("2020"), _last_day("2020-02"), _last_day("2020-02-03")
    ('2020-12-31', '2020-02-29', '2020-02-03')
    """
    if date and len(date) <= len("2020-02"):
        with suppress(ValueError):
            year, month = map(int, f"{date}-12".split("-")[:2])
            return f"{year:04}-{month:02}-{calendar.monthrange(year, month)[1]}"
    return date


def _last_events(ids: list[str | None], events: Sequence[Rows]) -> pl.DataFrame:
    """The last event's day is the last on which such a patient is known to have lived."""
    tables = [each.rows for each in events if isinstance(each.rows, ResourceTable)]
    batches = (
        batch.rows
        for table in tables
        for piece in table.pieces()
        for batch in table.batches(piece, COLUMNS)
    )
    dead = pl.col("patient_id").is_in(ids)
    days = (rows.filter(dead, ~pl.col("excused")).select("patient_id", "date") for rows in batches)
    return pl.concat(days).group_by("patient_id").agg(death_date=pl.col("date").max())
