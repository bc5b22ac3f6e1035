"""Events and patients that a caller hands in, checked and coded as `ingest` would store them."""

import datetime
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.dataset import layout
from phenotype_lib.dataset.codings import Codings, CodingView
from phenotype_lib.dataset.drug_map import current_drug_maps
from phenotype_lib.engine.as_of import deaths_known_by, ends_known_by
from phenotype_lib.engine.records import NO_PERIODS, Records
from phenotype_lib.ingest.coding import extend_codes
from phenotype_lib.ingest.options import Options
from phenotype_lib.ingest.people import People
from phenotype_lib.ingest.validate import CheckOptions, as_texts, check
from phenotype_lib.sources.detail_names import USER_NAMES, optional_columns
from phenotype_lib.sources.source import Source
from phenotype_lib.tables import ROW, date_column, refuse_rows
from phenotype_lib.tables.table import trimmed
from phenotype_lib.workspace import Workspace

_NO_EDITS = pl.DataFrame(schema=layout.EDITS)
_PATIENT_COLUMNS = ("patient_id",), ("index_date", "birth_date", "sex", "death_date")


@dataclass(frozen=True)
class RequestEvents:
    events: pl.DataFrame
    """`patient`, `code_id`, `date`, `count`, and the details that were sent."""
    codings: Codings
    people: pl.DataFrame
    """`patient`, `patient_id`, `listed_date` (an index date that was given) and the attributes.
    A patient has a row for each such date."""
    columns: frozenset[str]
    """Those of the events that the caller sent, even if empty."""

    @classmethod
    def of(
        cls, events: pl.DataFrame, patients: pl.DataFrame | None, workspace: Workspace
    ) -> "RequestEvents":
        """A row that `ingest` would reject is refused here: leaving it out could lower a score."""
        sent = optional_columns(events.columns.__contains__)
        rows = _columns(events, "events", layout.REQUIRED, tuple((USER_NAMES | sent).values()))
        rows = rows.rename({column: name for name, column in sent.items()}, strict=False)
        checked = check(rows, CheckOptions("events", None, codes_required=True), _NO_EDITS)
        checked.require_clear("events")
        if (bad := checked.rejects.filter(~pl.col("excused"))).height:
            reason = bad["reason"][0]
            refuse_rows("events", bad.filter(reason=reason), f"a fault ({reason})", "Mend it.")
        codes, coding = extend_codes(layout.CODES.to_frame(), checked.codings, standard=False)
        valid = checked.events.frame()
        people = _people(valid["patient_id"], patients)
        coded = coding.coded(valid).join(people["patient", "patient_id"].unique(), on="patient_id")
        details = [name for name in layout.DETAILS if name in coded.columns]
        count = pl.col("count") if "count" in coded.columns else pl.lit(1, pl.UInt32)
        coded = coded.select("patient", "code_id", "date", *details, count=count).sort("code_id")
        view = CodingView(current_drug_maps(workspace))
        return cls(
            coded,
            Codings(_counted(codes, coded), view, workspace.store),
            people,
            frozenset(sent),
        )

    def until(self, day: datetime.date) -> "RequestEvents":
        events = self.events.filter(pl.col("date") <= day)
        codings = replace(self.codings, table=_counted(self.codings.table, events))
        return RequestEvents(
            ends_known_by(events, day), codings, deaths_known_by(self.people, day), self.columns
        )

    @cached_property
    def records(self) -> Records:
        return Records(self.events, self.people.unique("patient"), NO_PERIODS)


def _counted(codes: pl.DataFrame, events: pl.DataFrame) -> pl.DataFrame:
    sizes = np.bincount(events["code_id"].to_numpy(), minlength=codes.height)
    return codes.with_columns(events=sizes)


def _columns(
    frame: pl.DataFrame, what: str, required: tuple[str, ...], optional: tuple[str, ...]
) -> pl.DataFrame:
    """Numbered from 1, with trimmed text. An optional column that is empty is left out."""
    if frame.is_empty():
        frame = pl.DataFrame(schema=dict.fromkeys(required, pl.String))
    if absent := [name for name in required if name not in frame.columns]:
        raise PhenoloopError(
            f"{what} has no {absent[0]!r} column. Its columns are {', '.join(required)} and, if "
            f"known, {', '.join(optional)}."
        )
    given = [name for name in optional if name in frame.columns and frame[name].count()]
    rows = as_texts(frame.select(*required, *given), "patient_id")
    rows = rows.with_columns(trimmed(pl.col(n)) for n in rows.select(pl.col(pl.String)).columns)
    return rows.with_row_index(ROW, 1)


def _people(with_events: pl.Series, patients: pl.DataFrame | None) -> pl.DataFrame:
    """Those listed, in their order, and then the others who have events."""
    listed = _columns(
        pl.DataFrame() if patients is None else patients, "patients", *_PATIENT_COLUMNS
    )
    dates = [name for name in listed.columns if name.endswith("_date")]
    listed = listed.with_columns(date_column(listed, n, "patients", option="") for n in dates)
    index = pl.col("index_date") if "index_date" in dates else pl.lit(None, pl.Date)
    _refuse_repeats(listed.with_columns(index_date=index))
    each_once = listed.unique("patient_id", maintain_order=True).lazy()
    attributes = People(Source([], each_once), Options(max_rejected=0), _NO_EDITS).attributes()
    ids = pl.concat([listed["patient_id"], with_events]).unique(maintain_order=True).to_frame()
    return (
        ids.with_row_index("patient")
        .join(listed.select("patient_id", listed_date=index), on="patient_id", how="left")
        .join(attributes, on="patient_id", how="left")
        .sort("patient", "listed_date")
    )


def _refuse_repeats(listed: pl.DataFrame) -> None:
    """A patient's rows are episodes: they differ in the index date, and in nothing else."""
    patient, day = pl.col("patient_id"), pl.col("index_date")
    unclear = ~pl.struct(patient, day).is_first_distinct() | day.is_null().any().over(patient)
    differs = pl.struct(pl.exclude(ROW, "index_date")).is_first_distinct()
    repeated = listed.filter(~patient.is_first_distinct() & (unclear | differs))
    fix = "List each patient once or, with the same attributes, once for each index_date."
    refuse_rows("patients", repeated, "a repeated patient_id", fix)
