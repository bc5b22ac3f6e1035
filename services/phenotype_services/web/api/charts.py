"""Chart review. Patient ids travel in answers' bodies only, and no answer tells a stratum."""

from typing import Annotated

from fastapi import Path
from pydantic import Field
from typing_extensions import TypedDict

from phenotype_lib.diagnostics import blind_review
from phenotype_lib.diagnostics.blind_review import REPEAT, Progress, ReviewerView, Verdict
from phenotype_lib.diagnostics.chart_sampling import MOST_CHARTS, ChartPlan, SampleDesign, Sampler
from phenotype_lib.diagnostics.stratified import Expected
from phenotype_services.web.access import Curator, PatientReader, Space, Workers
from phenotype_services.web.fields import PREFIX, Body, Name, Ref
from phenotype_services.web.small_cell_suppression import gated_router

router = gated_router(PREFIX, "Chart review")

Review = Annotated[str, Path(pattern=r"^\w{1,40}$")]


class Planning(Body):
    dataset: Name | None = None
    cohort: Name | None = None
    size: int | None = None
    margin: float | None = None
    """Half the width of the sensitivity's interval. Without this or `size`, 0.1."""
    seed: int = 0
    expect_sensitivity: float = Expected.sensitivity
    expect_ppv: float = Expected.ppv
    expect_near: float = Expected.near
    """The share of the missed cases that are near misses."""


class Starting(Planning):
    repeat: float = REPEAT
    """The share of the charts that a second reviewer repeats."""


class OneChart(Body):
    chart: Annotated[int, Field(ge=1, le=MOST_CHARTS)]
    """The number of the chart that was shown."""


class Judging(OneChart):
    verdict: Verdict


class ReviewList(TypedDict):
    reviews: list[Progress]


@router.post("/library/{ref:name}/chart-plan")
def plan_chart_review(
    workspace: Space, _caller: PatientReader, workers: Workers, ref: Ref, asked: Planning
) -> ChartPlan:
    """How many charts the sensitivity needs. Nothing is drawn."""
    return Sampler(
        workspace, ref, SampleDesign(sensitivity=True, **asked.model_dump()), workers
    ).plan()


@router.get("/library/{ref:name}/chart-reviews")
def list_chart_reviews(workspace: Space, _caller: PatientReader, ref: Ref) -> ReviewList:
    """How far each has come."""
    return {"reviews": blind_review.of_entry(workspace, ref)}


@router.post("/library/{ref:name}/chart-reviews")
def start_chart_review(
    workspace: Space,
    caller: PatientReader,
    _role: Curator,
    workers: Workers,
    ref: Ref,
    asked: Starting,
) -> Progress:
    """Draw the charts."""
    return blind_review.start(
        workspace, ref, user=caller.name, executor=workers, **asked.model_dump()
    )


@router.get("/chart-reviews/{review}")
def next_chart(workspace: Space, caller: PatientReader, review: Review) -> ReviewerView:
    """Your next chart or, once the review is finished, its result."""
    return blind_review.read(workspace, review, user=caller.name)


@router.post("/chart-reviews/{review}/verdicts")
def judge_chart(
    workspace: Space, caller: PatientReader, review: Review, asked: Judging
) -> ReviewerView:
    """Save a verdict, and get your next chart. It is safe to send again."""
    return blind_review.judge(workspace, review, asked.chart, asked.verdict, user=caller.name)


@router.post("/chart-reviews/{review}/take-back")
def take_verdict_back(
    workspace: Space, caller: PatientReader, review: Review, asked: OneChart
) -> ReviewerView:
    """Remove your verdict, and get that chart again."""
    return blind_review.take_back(workspace, review, asked.chart, user=caller.name)


@router.post("/chart-reviews/{review}/finish")
def finish_chart_review(
    workspace: Space, caller: PatientReader, _role: Curator, review: Review
) -> ReviewerView:
    """Close the review for good, and attach its result."""
    return blind_review.finish(workspace, review, user=caller.name)
