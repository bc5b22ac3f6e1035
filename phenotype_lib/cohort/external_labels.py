"""Index dates and labels from users' files, OHDSI cohort tables and MEDS labels among them."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from phenotype_lib import tables
from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.criteria import CohortDefinition, PatientFile
from phenotype_lib.criteria.cohorts import TIME_TO_EVENT
from phenotype_lib.dataset import Dataset
from phenotype_lib.tables import ROW
from phenotype_lib.tables.encoding import text_encoding
from phenotype_lib.tables.header import found_columns
from phenotype_lib.tables.table import NO_VALUE, NULLS_OR_WORDS

ID_COLUMNS = ("patient_id", "subject_id", "person_id")
DATE_COLUMNS = ("index_date", "cohort_start_date", "prediction_time", "date")
LABEL_COLUMNS = ("label", "boolean_value", "integer_value", "float_value")
EVENT_COLUMNS = ("event", "status")
TIME_COLUMNS = ("follow_up_days", "time", "duration", "days")
COHORT_ID = "cohort_definition_id"
FLAGS = dict.fromkeys(("true", "t", "yes", "y"), "1") | dict.fromkeys(
    ("false", "f", "no", "n"), "0"
)
# A labelled patient needs no events, so such a line would pass for one.
NO_PATIENT = r"(?i)^\W+$|^(grand |sub)?(totals?|sum|mean|average)\W*$"
MISSING = sorted({word.lower() for word in (*NULLS_OR_WORDS, "#N/A")})


@dataclass(frozen=True)
class ExternalLabels:
    dates: pl.DataFrame | None = None
    """`patient_id` and `listed_date`."""
    labels: pl.DataFrame | None = None
    """`patient_id` and `listed_label`: Int8 if binary, else Float64. Labels that stand beside
    several index dates of a patient have their `listed_date`. A time to event has `event` and
    `follow_up_days` in place of a label."""

    @property
    def people(self) -> pl.DataFrame | None:
        """The file whose patients are the cohort's, whether or not they have events."""
        return self.dates if self.labels is None else self.labels

    def edited(self, dataset: Dataset) -> "ExternalLabels":
        """The user's files may still name patients who were deleted or merged away."""
        return self._changed(dataset.edited)

    def among(self, dataset: Dataset, shards: Sequence[int]) -> "ExternalLabels":
        return self._changed(lambda f: f.filter(np.isin(dataset.shard_of(f["patient_id"]), shards)))

    def _changed(self, change: Callable[[pl.DataFrame], pl.DataFrame]) -> "ExternalLabels":
        return ExternalLabels(*(f if f is None else change(f) for f in (self.dates, self.labels)))

    @property
    def hashes(self) -> dict[str, str | None]:
        return {"dates": _hash(self.dates), "labels": _hash(self.labels)}


def _key(frame: pl.DataFrame) -> list[str]:
    return [name for name in ("patient_id", "listed_date") if name in frame.columns]


def _hash(frame: pl.DataFrame | None) -> str | None:
    if frame is None:
        return None
    return hashlib.sha256(frame.sort(_key(frame)).write_csv().encode()).hexdigest()


def read_external_labels(spec: CohortDefinition, *, labelled: bool) -> ExternalLabels:
    index = spec.index and spec.index.table
    outcome = spec.outcome.table if spec.outcome and labelled else None
    dates = _dates(index) if index else None
    labels = None
    if outcome:
        timed = outcome.type == TIME_TO_EVENT
        rows, column = _read(outcome, EVENT_COLUMNS if timed else LABEL_COLUMNS, "outcome")
        if timed:
            rows = rows.with_columns(listed_days=_follow_up_days(outcome, column))
        if index and dates is not None and index.path.samefile(outcome.path):
            dated = ["listed_date"] if index.keep == "all" else []
            rows = rows.join(dates.select("place", "patient_id", *dated), ["place", "patient_id"])
            rows = rows.sort("place")
        labels = _labels(outcome, rows, column)
    if dates is not None:
        dates = dates.select("patient_id", "listed_date").unique(maintain_order=True)
    return ExternalLabels(dates, labels)


def read_reference(path: Path, column: str | None) -> ExternalLabels:
    """True labels of yes or no, which `--reference` and `--column` name."""
    table = PatientFile(path, column, type="binary")
    rows, column = _read(table, LABEL_COLUMNS, "--reference")
    return ExternalLabels(labels=_labels(table, rows, column, otherwise=""))


def _follow_up_days(table: PatientFile, event_column: str) -> pl.Series:
    own = replace(table, column=table.time_column)
    rows, column = _read(own, TIME_COLUMNS, "outcome", "time_column")
    if column == event_column:
        raise PhenoloopError("outcome.column and outcome.time_column must name two columns.")
    days = tables.number_column(rows, column, table.path)
    fix = "Write the days from the index to the end of follow-up."
    tables.refuse_rows(table.path, rows.filter(days < 0), f"a negative {column!r}", fix)
    return days


def _read(
    table: PatientFile, usual: tuple[str, ...], key: str, option: str = "column"
) -> tuple[pl.DataFrame, str]:
    """`place`, `row`, `patient_id` and the value's column, whose name comes second."""
    paths = sorted(table.path.rglob("*.parquet")) if table.path.is_dir() else []
    wanted = (table.column,) if table.column else usual
    is_option = key.startswith("--")
    table_key, column_key = (
        (key, f"--{option}") if is_option else (f"{key}.table", f"{key}.{option}")
    )
    parts = []
    for path in paths or [table.path]:
        with text_encoding(table.encoding):
            rows = tables.read_table(path, optional=(*ID_COLUMNS, *wanted, COHORT_ID), others=True)
            patient = _column(path, rows, ID_COLUMNS, "Rename the column of patient ids.")
            column = _column(path, rows, wanted, f"Name the column in {column_key}.")
        if column in (patient, "place"):
            raise PhenoloopError(f"{column_key} cannot be {column!r}. Name another column.")
        no_id = pl.col(patient).is_in([*NULLS_OR_WORDS, *NO_VALUE]).fill_null(True)
        tables.refuse_rows(path, rows.filter(no_id), f"no {patient}", "Add it.")
        value = pl.col(column)
        rows = rows.with_columns(pl.when(~value.str.to_lowercase().is_in(MISSING)).then(value))
        extra = {COHORT_ID} & set(rows.columns) - {column}
        parts.append(rows.select(ROW, pl.col(patient).alias("patient_id"), column, *extra))
    rows = pl.concat(parts, how="diagonal_relaxed").with_row_index("place")
    if rows.is_empty():
        raise PhenoloopError(f"{table.path.name} has no patients. Check {table_key}.")
    return rows, column


def _column(path: Path, rows: pl.DataFrame, names: tuple[str, ...], fix: str) -> str:
    present = [name for name in names if name in rows.columns]
    if not present:
        known = (*ID_COLUMNS, *names)
        found = found_columns(tables.open_table(path, optional=known).columns, known)
        raise PhenoloopError(
            f"{path.name} has no {' or '.join(map(repr, names))} column ({found}). {fix}"
        )
    filled = [name for name in present if rows[name].null_count() < rows.height]
    return (filled or present)[0]


def _dates(table: PatientFile) -> pl.DataFrame:
    rows, column = _read(table, DATE_COLUMNS, "index")
    rows = _one_cohort(table, rows)
    dates = tables.date_column(
        rows, column, table.path, format=table.date_format, option="index.date_format"
    )
    rows = rows.with_columns(listed_date=dates).drop_nulls("listed_date")
    if table.keep == "all":
        return rows
    if table.keep:
        chosen = (
            pl.col("listed_date").min() if table.keep == "first" else pl.col("listed_date").max()
        )
        rows = rows.filter(pl.col("listed_date") == chosen.over("patient_id"))
    fix = "Set index.keep to first or last, or to all for an episode at each date."
    _refuse_conflicts(table, rows, ["patient_id"], "listed_date", "index date", fix)
    return rows


def _one_cohort(table: PatientFile, rows: pl.DataFrame) -> pl.DataFrame:
    ids = sorted(rows[COHORT_ID].drop_nulls().unique()) if COHORT_ID in rows.columns else []
    if table.cohort_id in ids:
        return rows.filter(pl.col(COHORT_ID) == table.cohort_id)
    if table.cohort_id or len(ids) > 1:
        raise PhenoloopError(
            f"Set index.cohort_id to a {COHORT_ID} in {table.path.name}. "
            f"Valid choices: {', '.join(ids[:20]) or 'none'}."
        )
    return rows


def _refuse_conflicts(
    table: PatientFile, rows: pl.DataFrame, key: list[str], column: str, what: str, fix: str
) -> None:
    distinct = rows.unique([*key, column], keep="first", maintain_order=True)
    second = distinct.filter(~pl.struct(key).is_first_distinct())
    tables.refuse_rows(table.path, second, f"a second {what} for a patient", fix)


def _labels(
    table: PatientFile,
    rows: pl.DataFrame,
    column: str,
    otherwise: str = "; or set outcome.type to numeric",
) -> pl.DataFrame:
    invalid = rows.filter(pl.col("patient_id").str.contains(NO_PATIENT))
    tables.refuse_rows(table.path, invalid, "a total or a mark in place of a patient", "Remove it.")
    rows = rows.with_columns(pl.col(column).str.to_lowercase().replace(FLAGS))
    rows = rows.with_columns(listed_label=tables.number_column(rows, column, table.path))
    key = _key(rows)
    fix = f"Keep one row for each patient{' and index date' if len(key) > 1 else ''}."
    _refuse_conflicts(table, rows, key, "listed_label", "label", fix)
    if table.type == TIME_TO_EVENT:
        _refuse_conflicts(table, rows, key, "listed_days", "follow-up time", fix)
        return _times(table, rows, column, key)
    others = rows.filter(~pl.col("listed_label").is_in([0.0, 1.0]))
    values = rows["listed_label"].drop_nulls().n_unique()
    # 1 and 2 for no and yes, or a stray 9 for unknown, would make a regression of a yes/no label.
    stray = others["listed_label"].n_unique() == 1
    if table.type == "binary" or (table.type is None and (values <= 2 or stray)):
        fix = f"Write 0 and 1, and leave unknown labels blank{otherwise}."
        tables.refuse_rows(table.path, others, f"a {column!r} other than 0 or 1", fix)
        rows = rows.cast({"listed_label": pl.Int8})
    return rows.select(*key, "listed_label").unique(key)


def _times(table: PatientFile, rows: pl.DataFrame, column: str, key: list[str]) -> pl.DataFrame:
    event, days = pl.col("listed_label"), pl.col("listed_days")
    fix = "Write 0 for censored, 1 for the outcome and 2 for a competing death."
    others = rows.filter(~event.is_in([0.0, 1.0, 2.0]))
    tables.refuse_rows(table.path, others, f"a {column!r} other than 0, 1 or 2", fix)
    if set(rows["listed_label"].drop_nulls()) == {1, 2}:
        raise PhenoloopError(
            f"{table.path.name} has only 1 and 2 in {column!r}, which often stand for censored "
            f"and the outcome. {fix}"
        )
    halves = rows.filter(event.is_null() != days.is_null())
    fix = "Give both, or leave both blank."
    tables.refuse_rows(table.path, halves, "only one of the event and its time", fix)
    return rows.select(*key, follow_up_days=days, event=event.cast(pl.Int8)).unique(key)
