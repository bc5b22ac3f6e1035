"""The attrition table and the outcome's figures, from the shards' tallies."""

from collections import Counter
from typing import Any

from phenotype_lib.cohort.external_labels import ExternalLabels
from phenotype_lib.cohort.selection import Selection
from phenotype_lib.criteria.wording import index_text, outcome_text
from phenotype_lib.dataset import Dataset


def report(
    selection: Selection, dataset: Dataset, listed: ExternalLabels, totals: Counter[str]
) -> dict[str, Any]:
    outcome = selection.outcome
    figures = {key: totals[key] for key in selection.tallies}
    kind = outcome and "binary"
    if listed.labels is not None and listed.labels["listed_label"].dtype.is_float():
        kind = "numeric"
        del figures["positive_patients"]
    return {
        "dataset": dataset.name,
        "as_of": selection.as_of and selection.as_of.isoformat(),
        "attrition": _attrition(selection, dataset, totals),
        "outcome_kind": kind,
        "outcome": outcome and {"text": outcome_text(outcome), **figures},
        "unknown_patients": totals["unknown"],
    }


def _attrition(
    selection: Selection, dataset: Dataset, totals: Counter[str]
) -> list[dict[str, Any]]:
    index, labels = selection.spec.index, selection.outcome and selection.outcome.table
    file = labels or (index and index.table)
    removals = [(f"in {file.path.name}" if file else f"in the dataset {dataset.name}", 0)]
    if index and (index.match or (index.table and labels)):
        removals.append(
            (f"has an index date ({index_text(index)})", totals["people"] - totals["indexed"])
        )
    for number, step in enumerate(selection.steps):
        if (removed := totals[f"left_at_{number}"]) or step.always_shown:
            removals.append((step.text, removed))
    rows, remaining = [], totals["people"]
    for text, removed in removals:
        remaining -= removed
        rows.append({"step": text, "patients": remaining, "removed_patients": removed})
    return rows
