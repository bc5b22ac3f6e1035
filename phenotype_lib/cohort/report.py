"""The attrition table and the outcome's figures, from the shards' tallies."""

from collections import Counter
from typing import NotRequired

from typing_extensions import TypedDict

from phenotype_lib.cohort.drugs import Unmapped
from phenotype_lib.cohort.external_labels import ExternalLabels
from phenotype_lib.cohort.selection import Selection
from phenotype_lib.core.records import Counted, Number
from phenotype_lib.criteria import Outcome
from phenotype_lib.criteria.wording import index_text, outcome_text
from phenotype_lib.dataset import Dataset


class AttritionStep(TypedDict):
    step: str
    patients: Counted
    """Those who remain."""
    removed_patients: Counted


class OutcomeCounts(TypedDict):
    text: str
    labelled_patients: Counted
    unlabelled_patients: Counted
    positive_patients: NotRequired[Counted]
    died_in_window_patients: NotRequired[Counted]
    left_in_window_patients: NotRequired[Counted]


class CohortReport(TypedDict):
    name: str
    dataset: str
    as_of: str | None
    attrition: list[AttritionStep]
    outcome_kind: str | None
    outcome: OutcomeCounts | None
    unknown_patients: Counted
    """Those of the user's file whom the dataset lacks."""
    unmatched: dict[str, list[str]]
    """For each list, the entries that match no event."""
    unmapped: NotRequired[Unmapped]


class CohortSummary(CohortReport):
    revision: Number
    hash: str
    built_at: str
    patients: Counted
    outdated: bool
    notes: list[str]


def outcome_kind(selection: Selection, listed: ExternalLabels) -> str | None:
    if listed.labels is not None and listed.labels["listed_label"].dtype.is_float():
        return "numeric"
    return "binary" if selection.outcome else None


def outcome_counts(outcome: Outcome, kind: str, totals: Counter[str]) -> OutcomeCounts:
    counts = OutcomeCounts(
        text=outcome_text(outcome),
        labelled_patients=totals["labelled"],
        unlabelled_patients=totals["members"] - totals["labelled"],
    )
    if kind == "binary":
        counts["positive_patients"] = totals["positive"]
    if outcome.days:
        counts["died_in_window_patients"] = totals["died_in_window"]
        counts["left_in_window_patients"] = totals["left_in_window"]
    return counts


def attrition(selection: Selection, dataset: Dataset, totals: Counter[str]) -> list[AttritionStep]:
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
        rows.append(AttritionStep(step=text, patients=remaining, removed_patients=removed))
    return rows
