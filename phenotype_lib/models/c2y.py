"""The regression from concepts to the outcome, fitted on distinct patterns of concepts.

Patients who share a pattern are one row: `totals` says how many they are, and `sums` adds up
their labels. A few concepts have few patterns, so a refit hardly depends on the cohort's size.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]

RIDGE = 1.0
"""The precision of a normal prior on each weight, which keeps it finite under separation.
The intercept is free, so the mean prediction equals the outcome's rate."""

_MAX_STEPS = 100
_TOLERANCE = 1e-9
_BLOCK = 4096  # rows that stay in the processor's cache
# With one class only, the best intercept is infinite. This stops it at a rate near 0 or 1.
_ONE_CLASS_RIDGE = 1e-2


@dataclass(frozen=True)
class Fit:
    intercept: float
    weights: Floats
    converged: bool = True
    """False if the steps ran out before the optimum was reached."""

    def score(self, inputs: ArrayLike) -> Floats:
        """The log-odds of each row, or its prediction for a numeric outcome."""
        return np.asarray(inputs) @ self.weights + self.intercept

    def probability(self, inputs: ArrayLike) -> Floats:
        return sigmoid(self.score(inputs))


def sigmoid(score: ArrayLike) -> Floats:
    return np.exp(-np.logaddexp(0, np.negative(score)))


def collapse(inputs: NDArray[Any], labels: ArrayLike) -> tuple[NDArray[Any], Floats, Floats]:
    """Patients × inputs and their labels, as distinct `patterns`, `sums` and `totals`."""
    rows = np.packbits(inputs, axis=1) if inputs.dtype == np.bool_ else inputs
    data = np.ascontiguousarray(rows).view(np.uint8)
    width = max(data.shape[1], 8)
    padded = np.zeros((len(data), width), np.uint8)
    padded[:, : data.shape[1]] = data
    keys = padded.view(np.uint64 if width == 8 else f"V{width}").ravel()
    _, first, pattern = np.unique(keys, return_index=True, return_inverse=True)
    sums = np.bincount(pattern, np.asarray(labels, float)).astype(float)
    return inputs[first], sums, np.bincount(pattern).astype(float)


def fit_logistic(
    patterns: ArrayLike,
    sums: ArrayLike,
    totals: ArrayLike = 1.0,
    *,
    balanced: bool = False,
    start: Fit | None = None,
) -> Fit:
    """Penalised maximum likelihood by damped Newton steps; scikit-learn's with `C=1`.

    `patterns` is rows × inputs, and `sums` of a row's `totals` patients have the outcome.
    `balanced` weighs both classes alike, as the paper does, and gives up calibration.
    `start` is an earlier fit of the same width, and only saves steps.

    >>> fit_logistic(np.zeros((1, 0)), [1], [4]).probability(np.zeros((1, 0))).round(6)
    array([0.25])
    """
    design = _design(patterns)
    cases = np.asarray(sums, float)
    others = np.asarray(totals, float) - cases
    penalty = _penalty(design)
    beta = np.zeros(design.shape[1])
    if cases.any() and others.any():
        if balanced:
            half = (cases.sum() + others.sum()) / 2
            cases, others = cases * half / cases.sum(), others * half / others.sum()
        beta[0] = np.log(cases.sum() / others.sum())
    else:
        penalty[0] = _ONE_CLASS_RIDGE
    if start is not None:
        beta = np.concatenate([[start.intercept], start.weights])
    return _newton(design, cases, cases + others, penalty, beta)


def fit_linear(patterns: ArrayLike, sums: ArrayLike, totals: ArrayLike = 1.0) -> Fit:
    """Ridge regression, for a numeric outcome."""
    design = _design(patterns)
    curvature = _curvature(design, np.asarray(totals, float), _penalty(design))
    beta = np.linalg.solve(curvature, design.T @ np.asarray(sums, float))
    return Fit(float(beta[0]), beta[1:])


def standard_errors(patterns: ArrayLike, information: ArrayLike) -> Floats:
    """Of the weights, by the Laplace approximation.

    `information` is each row's `totals · p · (1 − p)`. For a numeric outcome it is `totals`, and
    the result is in units of the residuals' standard deviation.
    """
    design = _design(patterns)
    curvature = _curvature(design, np.asarray(information, float), _penalty(design))
    return np.sqrt(np.diag(np.linalg.inv(curvature)))[1:]


def clustered_errors(
    inputs: ArrayLike, information: Floats, residuals: Floats, patients: NDArray[np.integer]
) -> Floats:
    """Of the weights, by the sandwich estimator, for rows that are episodes of `patients`.

    The prior counts as one more independent source, so that a weight on which the data says
    nothing keeps the prior's width. Units are those of `standard_errors`.
    """
    design, owner = _design(inputs), np.unique(patients, return_inverse=True)[1]
    penalty, groups = _penalty(design), int(owner.max()) + 1
    scores = np.column_stack([np.bincount(owner, column * residuals) for column in design.T])
    spread = scores.T @ scores * groups / max(groups - 1, 1) + np.diag(penalty)
    inverse = np.linalg.inv(_curvature(design, information, penalty))
    return np.sqrt(np.diag(inverse @ spread @ inverse))[1:]


def _design(patterns: ArrayLike) -> Floats:
    rows = np.asarray(patterns)
    design = np.ones((len(rows), rows.shape[1] + 1))
    design[:, 1:] = rows
    return design


def _penalty(design: Floats) -> Floats:
    penalty = np.full(design.shape[1], RIDGE)
    penalty[0] = 0
    return penalty


def _curvature(design: Floats, information: Floats, penalty: Floats) -> Floats:
    curvature, roots = np.diag(penalty), np.broadcast_to(np.sqrt(information), len(design))
    for start in range(0, len(design), _BLOCK):
        scaled = design[start : start + _BLOCK] * roots[start : start + _BLOCK, None]
        curvature += scaled.T @ scaled
    return curvature


def _newton(design: Floats, cases: Floats, totals: Floats, penalty: Floats, beta: Floats) -> Fit:
    def evaluate(beta: Floats) -> tuple[float, Floats]:
        score = design @ beta
        softplus = np.maximum(score, 0) + np.log1p(np.exp(-np.abs(score)))
        loss = totals @ softplus - cases @ score + penalty @ beta**2 / 2
        return float(loss), np.exp(score - softplus)

    loss, chance = evaluate(beta)
    for _ in range(_MAX_STEPS):
        gradient = design.T @ (totals * chance - cases) + penalty * beta
        # The floor keeps the system solvable from a start at which every row is saturated.
        information = totals * np.maximum(chance * (1 - chance), 1e-10)
        step = np.linalg.solve(_curvature(design, information, penalty), gradient)
        if gradient @ step < _TOLERANCE:
            beta = beta - step
            return Fit(float(beta[0]), beta[1:])
        # Next to the optimum, a full step gains less than the loss's rounding error.
        while (trial := evaluate(beta - step))[0] > loss + 1e-12 * abs(loss):
            step = step / 2
        beta, (loss, chance) = beta - step, trial
    return Fit(float(beta[0]), beta[1:], converged=False)
