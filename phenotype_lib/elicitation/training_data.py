"""All that elicitation may learn from, in memory and free of any workspace."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from phenotype_lib.code_similarity.curation_data import CurationData
from phenotype_lib.code_similarity.similarity import CONTEXT, KINDS, Similarities
from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.elicitation.covariance import Covariance
from phenotype_lib.elicitation.gaussian import Array, Indices, column_variance
from phenotype_lib.models import metrics

MIN_ROWS = 10
_BLEND = np.where(np.arange(len(KINDS)) == CONTEXT, 0.5, 0.5 / (len(KINDS) - 1))
"""Shared context counts as much as all the other kinds of similarity together."""


@dataclass(frozen=True)
class Rows:
    """Labelled patients."""

    x: sparse.csr_array
    """Patients × features: 0 or 1, except age."""
    y: Array
    binary: bool

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: Indices) -> "Rows":
        return replace(self, x=self.x[rows], y=self.y[rows])

    @cached_property
    def holders(self) -> Indices:
        """How many have each feature."""
        return np.bincount(self.x.indices, minlength=self.x.shape[1])

    @cached_property
    def association(self) -> Array:
        """Each feature's correlation with the outcome; zero where either does not vary."""
        spread = np.sqrt(column_variance(self.x)) * self.y.std()
        covariance = self.x.T @ (self.y - self.y.mean()) / len(self)
        return np.divide(covariance, spread, out=np.zeros_like(spread), where=spread > 1e-12)

    def score(self, prediction: Array) -> float | None:
        return (metrics.auroc if self.binary else metrics.r2)(prediction, self.y)

    def require_learnable(self) -> None:
        if len(self) < MIN_ROWS or self.y.min() == self.y.max():
            raise PhenoloopError(
                f"Elicitation needs at least {MIN_ROWS} labelled training patients, who do not "
                "all have the same outcome. Widen the cohort, or check its outcome."
            )


class Descriptors:
    """What is known of the features without any label: how alike they are, and how they vary."""

    def __init__(self, unlabelled: CurationData, values: sparse.csr_array, members: int) -> None:
        """`unlabelled` has the features as its codes, and `values` has its rows as model inputs.
        The first `members` rows are of the cohort, and neither validation nor test patients; the
        others are from the rest of the dataset."""
        self._unlabelled, self._values, self._members = unlabelled, values, members
        self._rows: dict[int, Array] = {}
        self.patients, self.features = values.shape

    @cached_property
    def covariance(self) -> Covariance:
        return Covariance(self._values[: self._members], self._values[self._members :])

    @cached_property
    def _similarities(self) -> Similarities:
        return Similarities.of(self._unlabelled)

    def similar(self, columns: Sequence[int]) -> Array:
        """Those features × all features: a blend of the proposer's kinds of similarity."""
        for column in set(columns) - self._rows.keys():
            row = _BLEND @ self._similarities.rows(column)
            row[column] = 1
            self._rows[column] = row
        return np.array([self._rows[c] for c in columns]).reshape(len(columns), self.features)
