"""The quality figures of a dataset."""

import re
from collections.abc import Mapping
from typing import Any

import polars as pl

from phenotype_lib.core.codes import SYSTEMS
from phenotype_lib.dataset import Dataset
from phenotype_lib.vocabulary import Vocabulary

EXAMPLES = 5
MIN_PATIENTS = 11  # a rare code can point to a patient, so the report names none


def system_figures(
    codes: pl.DataFrame, names: pl.DataFrame, vocabulary: Vocabulary, rejected: Mapping[str, int]
) -> dict[str, dict[str, Any]]:
    """For each system: its events, and those that have no name, no ingredient or were rejected."""
    used = codes.filter(pl.col("events") > 0).sort("events", "code", descending=[True, False])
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
    return {
        (system := row.pop("system")): row | {"rejected_events": rejected.get(system, 0)}
        for row in figures.sort("system").iter_rows(named=True)
    }


def quality(dataset: Dataset) -> dict[str, Any]:
    """The whole dataset: its summary, and its events by system and year."""
    summary = dataset.summary()
    years = dataset.volume().drop_nulls("date").group_by("system", year=pl.col("date").dt.year())
    return summary | {
        "events_by_system": {name: of["events"] for name, of in summary["systems"].items()},
        "years": years.agg(pl.col("events").sum()).sort("year", "system").to_dicts(),
    }


def system_notes(report: dict[str, Any]) -> list[str]:
    meant = {"9": "ICD9CM or ICD9Proc", "10": "ICD10CM or ICD10PCS"}
    return [
        f"{name} is stored as a local system. Write {meant[found[1]]} if it is one of these."
        for name in report["systems"]
        if (found := re.fullmatch(r"icd[-_ ]?(9|10)", name, re.IGNORECASE))
    ]
