"""What the API's steps return."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import polars as pl

from phenotype_lib.cohort import Cohort
from phenotype_lib.cohort.export import count_tables, member_table


@dataclass
class CohortTables:
    """A built cohort. Each table is read when it is first used."""

    name: str
    _cohort: Cohort = field(repr=False)

    @cached_property
    def patients(self) -> pl.DataFrame:
        """`patient_id`, `index_date`, `label`, `split` and the covariates."""
        return member_table(self._cohort)

    @cached_property
    def counts(self) -> pl.DataFrame:
        """`patient_id`, `code` and `count`, in the feature window."""
        return pl.concat(count_tables(self._cohort))

    @cached_property
    def attrition(self) -> pl.DataFrame:
        """For each `step`, the `patients` who remain and the `removed_patients`."""
        return pl.DataFrame(self._cohort.attrition)

    @property
    def summary(self) -> dict[str, Any]:
        """What `phenoloop build --json` prints."""
        return self._cohort.summary()


@dataclass(frozen=True)
class Scores:
    """What `phenoloop apply` writes. Without a model, `predictions` is None."""

    features: pl.DataFrame = field(repr=False)
    predictions: pl.DataFrame | None = field(repr=False)
    manifest: dict[str, Any]
