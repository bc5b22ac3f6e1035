"""L1 logistic regression, and the paper's search for its penalty."""

import warnings
from bisect import bisect_left
from collections.abc import Callable

import numpy as np
import sklearn
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from phenotype_lib.code_similarity.curation_data import Array
from phenotype_lib.models.c2y import Fit

GRID = [step * 10.0**power for power in range(-4, 0) for step in range(1, 10)] + [1.0]
"""Values of scikit-learn's C, from the strongest penalty to the weakest."""
INTERCEPT = 100.0
"""The value of the constant input. It is large, so that its weight is hardly penalised."""


def fit_lasso(x: sparse.csr_array, y: Array, c: float) -> Fit:
    """With both classes weighed alike. `x` is scaled but not centred, to keep it sparse; a nearly
    free intercept makes that the same as z-scoring."""
    weights = solve_lasso(with_intercept(x), y, c * len(y) / 2 / np.bincount(y)[y])
    return Fit(float(INTERCEPT * weights[-1]), weights[:-1])


def with_intercept(x: sparse.csr_array) -> sparse.csr_array:
    return sparse.hstack([x, sparse.csr_array(np.full((x.shape[0], 1), INTERCEPT))], format="csr")


def solve_lasso(x: sparse.csr_array, y: Array, importance: Array) -> Array:
    """The w that minimises |w|₁ plus each row's log-loss times its importance."""
    x.indices, x.indptr = sparse.safely_cast_index_arrays(x, np.int32)
    model = LogisticRegression(
        l1_ratio=1, solver="liblinear", fit_intercept=False, tol=1e-3, random_state=0
    )
    fast = sklearn.config_context(assume_finite=True, skip_parameter_validation=True)
    with fast, warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return model.fit(x, y, sample_weight=importance).coef_[0]


def terms(fit: Fit) -> int:
    return int(np.count_nonzero(fit.weights))


def first_place(reached: Callable[[float], bool]) -> int:
    """The first place in the grid where a condition holds that stays true from there on, or the
    grid's length."""
    return bisect_left(GRID, True, key=reached)
