"""How the features vary together, from patients whose labels are never read.

The features × features matrix is never written out: it is applied to vectors through the
sparse records.
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from phenotype_lib.elicitation.gaussian import Array, column_variance

BORROWED_FOR_VARIANCE, BORROWED_FOR_CORRELATION = 100, 1000
"""The most members that all the patients from outside the cohort count as. How common a code is
differs more between populations than what it goes with."""
_SAMPLED_ROWS = 200
"""Of the correlation matrix, to estimate its sums of squares."""


class Covariance:
    def __init__(self, members: sparse.csr_array, others: sparse.csr_array) -> None:
        """Both are patients × features. A feature that no other has rests on the members."""
        sizes = np.array([members.shape[0], others.shape[0]])
        own, theirs = variances = np.array([column_variance(members), column_variance(others)])
        borrowed = min(sizes[1], BORROWED_FOR_VARIANCE) * (theirs > 0)
        # Half a patient more, so that a feature which nobody here has still varies.
        self.variance = (sizes[0] * own + borrowed * theirs + 0.5) / (sizes[0] + borrowed)
        self.sd = np.sqrt(self.variance)
        self.width = self.sd**-0.5
        """Of each weight's prior, in proportion: a rarer feature may have a larger effect. It is
        halfway between equal weights and equal shares of the outcome's variance."""

        shares = np.minimum(sizes, [np.inf, BORROWED_FOR_CORRELATION])
        shares /= shares.sum()
        each = shares / np.maximum(sizes, 1)
        patients = 1 / (shares @ each)
        pooled = shares @ variances
        unit = 1 / np.sqrt(pooled + 0.5 / patients)
        # Each group is centred by itself, lest their difference pass for a correlation.
        groups = list(zip((members, others), np.sqrt(each), np.sqrt(sizes.clip(1)), strict=True))
        self._records = sparse.vstack([x * root for x, root, _ in groups]).multiply(unit).tocsr()
        self._means = unit * np.array([x.sum(axis=0) * root / size for x, root, size in groups])
        self._diagonal = pooled * unit**2

        sampled = np.unique(np.linspace(0, len(unit) - 1, _SAMPLED_ROWS).astype(int))
        squares = self._off_diagonal(self._unit_rows(sampled)) ** 2
        # By chance alone a squared correlation is 1 / patients (Schäfer and Strimmer 2005).
        chance = self._diagonal[sampled].mean() * self._diagonal.mean() / patients
        self._kept = max(1 - chance / max(squares.mean(), 1e-12), 0)
        reach = self.sd * self.width
        shared = self._kept**2 * len(unit) * np.mean(reach[sampled] * (squares @ reach))
        self.totals = reach @ reach + np.array([0, shared])
        """The variance of xᵀw if w / width has the identity, or the correlations, as covariance."""
        self._slopes: dict[int, Array] = {}

    def correlated(self, rows: Array) -> Array:
        """Those row vectors times the matrix of correlations."""
        return rows + self._kept * self._off_diagonal(rows)

    def correlations(self, columns: Sequence[int]) -> Array:
        """Those features × all features."""
        return self.slopes(columns)[0] * self.sd[list(columns), None] / (self.sd * self.width)

    def associations(self, weights: Array) -> Array:
        """For each feature taken alone, the slope of xᵀw on it."""
        return self.correlated((self.sd * weights)[None])[0] / self.sd

    def slopes(self, columns: Sequence[int]) -> Array:
        """Two matrices of those features × all. A row of the first, times w / width, is that
        feature's association. The second is the first times the correlations."""
        if new := sorted(set(columns) - self._slopes.keys()):
            rows = self.correlated(self._unit_rows(new)) * self.sd * self.width / self.sd[new, None]
            self._slopes.update(zip(new, np.stack([rows, self.correlated(rows)], 1), strict=True))
        found = np.array([self._slopes[column] for column in columns])
        return found.reshape(len(columns), 2, len(self.sd)).swapaxes(0, 1)

    def _unit_rows(self, columns: Sequence[int] | Array) -> Array:
        return np.equal.outer(columns, np.arange(len(self.sd))).astype(float)

    def _off_diagonal(self, rows: Array) -> Array:
        products = (self._records.T @ (self._records @ rows.T)).T
        return products - rows @ self._means.T @ self._means - rows * self._diagonal
