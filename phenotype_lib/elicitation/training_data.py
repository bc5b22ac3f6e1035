"""All that elicitation may learn from, in memory and free of any workspace."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from phenotype_lib.code_similarity.curation_data import CurationData
from phenotype_lib.code_similarity.similarity import CONTEXT, KINDS, Similarities
from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.elicitation.covariance import Covariance
from phenotype_lib.elicitation.gaussian import Array, Indices, column_variance
from phenotype_lib.engine.row_owners import RowOwners
from phenotype_lib.models import metrics

MIN_ROWS = 10
_BLEND = np.where(np.arange(len(KINDS)) == CONTEXT, 0.5, 0.5 / (len(KINDS) - 1))
"""Shared context counts as much as all the other kinds of similarity together."""


@dataclass(frozen=True)
class LabelledRows:
    """Labelled patients, or their episodes."""

    x: sparse.csr_array
    """Patients × features: 0 or 1, except age."""
    y: Array
    binary: bool
    owners: RowOwners = field(default_factory=RowOwners)

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: Indices) -> "LabelledRows":
        return replace(self, x=self.x[rows], y=self.y[rows], owners=self.owners.take(rows))

    @property
    def patients(self) -> int:
        return self.owners.total(len(self))

    @cached_property
    def holders(self) -> Indices:
        """How many patients have each feature."""
        return self.owners.having(self.x.tocsc())

    @cached_property
    def smallest_cells(self) -> list[int]:
        """The fewest patients in a cell of each feature's table against the outcome."""
        cases, patients = (self.y == 1) & self.binary, self._by_patient
        cells = []
        for chosen in (cases, ~cases):
            rows = patients @ chosen.astype(float)
            having = (patients @ ((self.x > 0) * chosen[:, None].astype(float))).tocoo()
            having.eliminate_zeros()
            always = having.col[having.data == rows[having.row]]
            cells.append(np.bincount(having.col, minlength=self.x.shape[1]))
            cells.append(np.count_nonzero(rows) - np.bincount(always, minlength=self.x.shape[1]))
        return [min(filter(None, table), default=0) for table in np.transpose(cells).tolist()]

    @cached_property
    def widening(self) -> Array:
        """By how much each weight's error grows, since a patient's episodes are alike: the root
        of the design effect of the feature's covariance with the outcome, and at least 1."""
        if not self.owners.repeat:
            return np.ones(self.x.shape[1])
        residual, mean = self.y - self.y.mean(), self.x.mean(axis=0)

        def spread(groups: sparse.csr_array) -> Array:
            products, sums = groups @ (self.x * residual[:, None]), groups @ residual
            return products.power(2).sum(axis=0) - mean * (
                2 * sums @ products - mean * (sums @ sums)
            )

        alone = spread(sparse.eye_array(len(self), format="csr"))
        effect = np.divide(spread(self._by_patient), alone, np.ones_like(alone), where=alone > 1e-9)
        return np.sqrt(effect.clip(1))

    @cached_property
    def _by_patient(self) -> sparse.csr_array:
        """Patients × rows."""
        rows = np.arange(len(self))
        owner = rows if self.owners.numbers is None else self.owners.numbers
        return sparse.csr_array((np.ones(len(rows)), (owner, rows)))

    @cached_property
    def association(self) -> Array:
        """Each feature's correlation with the outcome; zero where either does not vary."""
        spread = np.sqrt(column_variance(self.x)) * self.y.std()
        covariance = self.x.T @ (self.y - self.y.mean()) / len(self)
        return np.divide(covariance, spread, out=np.zeros_like(spread), where=spread > 1e-12)

    def score(self, prediction: Array) -> float | None:
        return (metrics.auroc if self.binary else metrics.r2)(prediction, self.y)

    def require_learnable(self) -> None:
        if self.patients < MIN_ROWS or self.y.min() == self.y.max():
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
