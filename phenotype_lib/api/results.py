"""What the API's steps return."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import polars as pl

from phenotype_lib.cohort import Cohort
from phenotype_lib.cohort.export import count_tables, member_table
from phenotype_lib.cohort.report import CohortSummary
from phenotype_lib.core.errors import NotFoundError

if TYPE_CHECKING:
    from phenotype_lib.scoring.reasons import Result
    from phenotype_lib.scoring.report import ApplyManifest
    from phenotype_lib.scoring.requests import Unscored


@dataclass
class CohortTables:
    """A built cohort. Each table is read when it is first used."""

    name: str
    _cohort: Cohort = field(repr=False)

    @cached_property
    def patients(self) -> pl.DataFrame:
        """`patient_id`, `index_date`, `label`, `split` and the covariates."""
        with self._still_stored():
            return member_table(self._cohort)

    @cached_property
    def counts(self) -> pl.DataFrame:
        """`patient_id`, `code` and `count`, in the feature window."""
        with self._still_stored():
            return pl.concat(count_tables(self._cohort))

    @contextmanager
    def _still_stored(self) -> Iterator[None]:
        try:
            yield
        except FileNotFoundError:
            raise NotFoundError(
                f"A cleanup has removed this build of {self.name!r}. Get the latest with `cohort`."
            ) from None

    @cached_property
    def attrition(self) -> pl.DataFrame:
        """For each `step`, the `patients` who remain and the `removed_patients`."""
        return pl.DataFrame(self._cohort.attrition, infer_schema_length=None)

    @property
    def summary(self) -> CohortSummary:
        """What `phenoloop build --json` prints."""
        return self._cohort.summary()


@dataclass(frozen=True)
class Scores:
    """What `phenoloop apply` writes. Without a model, `predictions` is None."""

    features: pl.DataFrame = field(repr=False)
    predictions: pl.DataFrame | None = field(repr=False)
    manifest: "ApplyManifest"


def score_table(results: Sequence["Result"], unscored: Sequence["Unscored"]) -> pl.DataFrame:
    """The scored patients and then the others, whose only value is the reason, in `unscored`."""
    left_out = pl.DataFrame(
        [(each["patient_id"], each.get("index_date"), each["reason"]) for each in unscored],
        schema={"patient_id": pl.String, "index_date": pl.String, "unscored": pl.String},
        orient="row",
    )
    parts = [pl.DataFrame(results, infer_schema_length=None), left_out]
    return pl.concat(parts, how="diagonal_relaxed").with_columns(
        pl.col("index_date").str.to_date("%F")
    )
