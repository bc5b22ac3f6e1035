"""L1 logistic regression, and the paper's search for its penalty."""

import warnings
from bisect import bisect_left
from collections.abc import Callable

import numpy as np
import sklearn
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from phenotype_lib.curation.problem import Array
from phenotype_lib.models.c2y import Fit

GRID = [step * 10.0**power for power in range(-4, 0) for step in range(1, 10)] + [1.0]
"""Values of scikit-learn's C, from the strongest penalty to the weakest."""


def fit_lasso(x: sparse.csr_array, y: Array, c: float) -> Fit:
    """With both classes weighed alike. `x` is scaled but not centred, to keep it sparse; a nearly
    free intercept makes that the same as z-scoring."""
    model = LogisticRegression(
        l1_ratio=1,
        C=c,
        solver="liblinear",
        class_weight="balanced",
        intercept_scaling=100,
        tol=1e-3,
        random_state=0,
    )
    fast = sklearn.config_context(assume_finite=True, skip_parameter_validation=True)
    with fast, warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model.fit(x, y)
    return Fit(float(model.intercept_[0]), model.coef_[0])


def terms(fit: Fit) -> int:
    return int(np.count_nonzero(fit.weights))


def first_place(reached: Callable[[float], bool]) -> int:
    """The first place in the grid where a condition holds that stays true from there on, or the
    grid's length."""
    return bisect_left(GRID, True, key=reached)
