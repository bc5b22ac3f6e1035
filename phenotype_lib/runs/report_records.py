"""A run's report as it is stored. It imports no step, so that listing runs stays quick."""

from collections.abc import Sequence
from typing import NotRequired

from typing_extensions import TypedDict

from phenotype_lib.core.records import Counted, Episodes, Number


class LoadRow(TypedDict):
    name: str
    snapshot: NotRequired[bool]
    """The load replaced the whole dataset."""
    patients: Counted
    events: Counted
    added_events: Counted
    replaced_events: Counted
    rejected_events: dict[str, Counted]


class AttritionRow(TypedDict):
    step: str
    patients: Counted
    removed_patients: Counted
    episodes: NotRequired[Episodes]


class CohortRow(TypedDict):
    name: str
    patients: Counted
    attrition: list[AttritionRow]


class Applied(TypedDict):
    name: str
    version: Number | None
    hash: str


class ModelRow(Applied):
    ref: str
    kind: str
    outcome: str
    calibrated: bool
    intercept: float


class ConceptRow(Applied):
    patients: Counted
    prevalence: float | None
    previous_prevalence: float | None


ScoreBin = TypedDict("ScoreBin", {"from": float | None, "to": float | None, "patients": Counted})


class ScoreDrift(TypedDict):
    mean: float | None
    histogram: list[ScoreBin]
    previous_mean: float | None
    stability_index: float | None


class CohortFigures(TypedDict):
    cohort: CohortRow | None
    model: ModelRow | None
    concepts: list[ConceptRow]
    scores: ScoreDrift | None
    warnings: list[str]


class ListedFigures(CohortFigures):
    out: str | None
    """As the pipeline's file has it."""


class RunReport(CohortFigures):
    loads: list[LoadRow]
    cohorts: NotRequired[list[ListedFigures]]
    """For a pipeline that lists `cohorts`. The figures of a single cohort are then empty."""


def figures_in(report: RunReport) -> Sequence[CohortFigures]:
    return report.get("cohorts", [report])
