"""Chart review from Python."""

from dataclasses import dataclass
from typing import Any

from phenotype_lib import library
from phenotype_lib.api.inputs import File
from phenotype_lib.core.executor import Executor
from phenotype_lib.core.small_cells import EXACT
from phenotype_lib.diagnostics import blind_review, chart_review
from phenotype_lib.diagnostics.chart_results import ChartReview, ReviewResult
from phenotype_lib.diagnostics.chart_sampling import ChartPlan, ChartSample, SampleDesign, Sampler
from phenotype_lib.workspace import Workspace, locks


@dataclass(frozen=True)
class Charts:
    """The chart reviews of one definition. `options` are those of `library chart-review`."""

    workspace: Workspace
    ref: str
    user: str
    executor: Executor

    def plan(self, **options: Any) -> ChartPlan:
        """How many charts a `margin` needs."""
        with locks.using_store(self.workspace):
            return Sampler(self.workspace, self.ref, SampleDesign(**options), self.executor).plan()

    def draw(self, out: File, **options: Any) -> ChartSample:
        """Write a sample into a private CSV file."""
        with locks.using_store(self.workspace):
            return chart_review.draw(
                self.workspace, self.ref, out=out, user=self.user, executor=self.executor, **options
            )

    def read_verdicts(self, path: File) -> ReviewResult:
        return chart_review.read_verdicts(self.workspace, self.ref, path, user=self.user)

    def start(self, **options: Any) -> blind_review.Progress:
        """Draw a sample to be judged in the browser."""
        with locks.using_store(self.workspace):
            return blind_review.start(
                self.workspace, self.ref, user=self.user, executor=self.executor, **options
            )

    def finish(self, review: str) -> ChartReview | None:
        """Close a review that `start` made, and attach its result."""
        return blind_review.finish(self.workspace, review, user=self.user)["result"]

    def results(self) -> list[ChartReview]:
        entry = library.get(self.workspace, self.ref, or_draft=True)
        found = chart_review.published(self.workspace, entry, EXACT)
        return found["reviews"] if found else []
