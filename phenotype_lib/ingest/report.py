"""The quality figures of a dataset."""

import re
from collections.abc import Mapping

import polars as pl
from typing_extensions import TypedDict

from phenotype_lib.core.codes import SYSTEMS
from phenotype_lib.core.records import Counted, Number
from phenotype_lib.dataset import Dataset
from phenotype_lib.dataset.codings import Codings, system_in
from phenotype_lib.dataset.records import Contents, DatasetSummary, LoadFigures, SystemFigures
from phenotype_lib.vocabulary import Vocabulary

EXAMPLES = 5
MIN_PATIENTS = 11  # a rare code can point to a patient, so the report names none


class YearEvents(TypedDict):
    system: str
    year: Number
    events: Counted


class QualityReport(DatasetSummary):
    events_by_system: dict[str, Counted]
    years: list[YearEvents]


class LoadReport(QualityReport, LoadFigures):
    """`patients` and `events` are the dataset's; `rejected` and the rest are this load's."""

    rejected: Counted
    changed: bool
    repeated_files: list[str]


def system_figures(
    codings: Codings, names: pl.DataFrame, vocabulary: Vocabulary, rejected: Mapping[str, int]
) -> dict[str, SystemFigures]:
    """For each system of the matrix: its events, and those that have no name, no ingredient or
    were rejected. A combination drug is one event."""
    counts = codings.table.select("code_id", "events", "patients")
    shown = codings.shown.join(counts, on="code_id").with_columns(system_in(pl.col("code")))
    events = pl.col("events")
    shown = shown.with_columns(events * pl.struct("code_id", "system").is_first_distinct())
    used = shown.group_by("code", "system").agg(events.sum(), pl.col("patients").max())
    used = used.sort("events", "code", descending=[True, False])
    named = vocabulary.lookup(used["code"])["name"].is_not_null()
    used = used.with_columns(unknown=~(named | pl.col("code").is_in(names["code"].implode())))
    unknown = pl.col("unknown")
    common = unknown & (pl.col("patients") >= MIN_PATIENTS) & pl.col("system").is_in(SYSTEMS)
    figures = used.group_by("system").agg(
        events=pl.col("events").sum(),
        codes=pl.len(),
        unknown_codes=unknown.sum(),
        unknown_events=pl.col("events").filter(unknown).sum(),
        commonest_unknown=pl.col("code").filter(common).head(EXAMPLES),
        unmapped_events=pl.col("events").filter(pl.col("system") == "NDC").sum(),
    )
    rejects = pl.col("system").replace_strict(rejected, default=0, return_dtype=pl.Int64)
    figures = figures.with_columns(rejected_events=rejects).sort("system")
    return dict(zip(figures["system"], figures.drop("system").to_struct(), strict=True))


def quality(dataset: Dataset) -> QualityReport:
    """The whole dataset: its summary, and its events by system and year."""
    summary = dataset.summary()
    years = dataset.volume().drop_nulls("date").group_by("system", year=pl.col("date").dt.year())
    totals = years.agg(pl.col("events").sum()).sort("year", "system").rows()
    return {
        **summary,
        "events_by_system": {name: of["events"] for name, of in summary["systems"].items()},
        "years": [{"system": s, "year": year, "events": n} for s, year, n in totals],
    }


def system_notes(report: Contents) -> list[str]:
    meant = {"9": "ICD9CM or ICD9Proc", "10": "ICD10CM or ICD10PCS"}
    return [
        f"{name} is stored as a local system. Write {meant[found[1]]} if it is one of these."
        for name in report["systems"]
        if (found := re.fullmatch(r"icd[-_ ]?(9|10)", name, re.IGNORECASE))
    ]
