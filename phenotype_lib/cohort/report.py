"""The attrition table and the outcome's figures, from the shards' tallies."""

from collections import Counter
from typing import NotRequired

from typing_extensions import TypedDict

from phenotype_lib.cohort.drugs import Unmapped
from phenotype_lib.cohort.external_labels import ExternalLabels
from phenotype_lib.cohort.selection import Selection
from phenotype_lib.core.records import Counted, Episodes, Number
from phenotype_lib.criteria import Outcome
from phenotype_lib.criteria.cohorts import TIME_TO_EVENT
from phenotype_lib.criteria.wording import index_text, outcome_text
from phenotype_lib.dataset import Dataset


class AttritionStep(TypedDict):
    step: str
    patients: Counted
    """Those who remain."""
    removed_patients: Counted
    episodes: NotRequired[Episodes]
    """Those that remain, where a patient can have several."""


class OutcomeCounts(TypedDict):
    text: str
    labelled_patients: Counted
    unlabelled_patients: Counted
    positive_patients: NotRequired[Counted]
    died_in_window_patients: NotRequired[Counted]
    left_in_window_patients: NotRequired[Counted]
    labelled_episodes: NotRequired[Episodes]
    """Where a patient can have several. A patient then counts wherever any episode does."""
    positive_episodes: NotRequired[Episodes]
    negative_patients: NotRequired[Counted]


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
    incomparable_events: NotRequired[dict[str, Counted]]
    """For each rule with any, the dataset's values whose unit does not convert to the rule's."""


class CohortSummary(CohortReport):
    revision: Number
    hash: str
    built_at: str
    patients: Counted
    episodes: NotRequired[Episodes]
    outdated: bool
    notes: list[str]


def outcome_kind(selection: Selection, listed: ExternalLabels) -> str | None:
    if selection.outcome and selection.outcome.horizon:
        return TIME_TO_EVENT
    if listed.labels is not None and listed.labels["listed_label"].dtype.is_float():
        return "numeric"
    return "binary" if selection.outcome else None


def outcome_counts(outcome: Outcome, kind: str, totals: Counter[str]) -> OutcomeCounts:
    repeats = "labelled patients" in totals

    def patients(key: str) -> int:
        return totals[f"{key} patients" if repeats else key]

    counts = OutcomeCounts(
        text=outcome_text(outcome),
        labelled_patients=patients("labelled"),
        unlabelled_patients=patients("unlabelled"),
    )
    if repeats:
        counts["labelled_episodes"] = totals["labelled"]
    if kind != "numeric":
        counts["positive_patients"] = patients("positive")
    if kind != "numeric" and repeats:
        counts["positive_episodes"] = totals["positive"]
        counts["negative_patients"] = patients("negative")
    if outcome.days:
        counts["died_in_window_patients"] = patients("died_in_window")
        counts["left_in_window_patients"] = patients("left_in_window")
    return counts


def attrition(selection: Selection, dataset: Dataset, totals: Counter[str]) -> list[AttritionStep]:
    """`totals` is the sum of the shards' tallies."""
    index, labels = selection.spec.index, selection.outcome and selection.outcome.table
    file = labels or (index and index.table)
    start = f"in {file.path.name}" if file else f"in the dataset {dataset.name}"
    rows = [AttritionStep(step=start, patients=totals["people"], removed_patients=0)]
    steps = list(selection.steps())
    if index and (index.match or (index.table and labels)):
        steps.insert(0, ("index", f"has an index date ({index_text(index)})", True))
    elif selection.repeats:
        rows[0]["episodes"] = totals["episodes index"]
    before = totals["episodes index"]
    for key, text, always_shown in steps:
        patients, episodes = totals[f"patients {key}"], totals[f"episodes {key}"]
        if always_shown or episodes != before:
            removed = rows[-1]["patients"] - patients
            rows.append(AttritionStep(step=text, patients=patients, removed_patients=removed))
            if selection.repeats:
                rows[-1]["episodes"] = episodes
        before = episodes
    return rows
