"""Weighs the verdicts of three strata back to all patients, and says how many charts each needs.

The last axis of every array holds the strata: the patients found, the near misses and the rest.
Each stratum's share of cases gets binomial limits, which stay apart where it shows no case. Zou and
Donner's method of variance estimates recovery (MOVER) carries them to sums and ratios.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import betainc, betaincinv

from phenotype_lib.core.errors import PhenoloopError

Array = NDArray[Any]
FOUND, NEAR, REST = range(3)
STRATA = ("found", "near misses", "rest")
LEAST_SHARE = 0.1
"""Of the charts, for each stratum: the PPV is wanted too, and the expectations may be wrong."""
_TAIL, _HALVINGS = 0.025, 32
_IS_FOUND = np.arange(3) == FOUND


class Limits(NamedTuple):
    """An estimate with its 95% interval."""

    value: Array
    low: Array
    high: Array


class WeighedAccuracy(NamedTuple):
    sensitivity: Limits
    specificity: Limits
    ppv: Limits
    npv: Limits


@dataclass(frozen=True)
class Expected:
    """What a plan assumes. A wrong guess costs width, and biases nothing."""

    sensitivity: float = 0.7
    ppv: float = 0.85
    near: float = 0.7
    """The share of the missed cases that are near misses."""

    def __post_init__(self) -> None:
        if not all(0.01 <= share <= 0.99 for share in vars(self).values()):
            raise PhenoloopError("An expected share lies between 0.01 and 0.99.")

    def case_shares(self, patients: Array) -> Array:
        found = patients[FOUND] * self.ppv
        missed = found * (1 / self.sensitivity - 1)
        near = min(missed * self.near, patients[NEAR] * self.ppv)
        cases = np.array([found, near, missed - near])
        return np.minimum(cases / np.maximum(patients, 1), self.ppv)


def exact_limits(cases: ArrayLike, judged: ArrayLike) -> Limits:
    """Clopper and Pearson's. Counts may be fractions. Without a chart the limits are 0 and 1."""
    yes, no = np.asarray(cases, float), np.subtract(judged, cases, dtype=float)
    low = np.where(yes > 0, betaincinv(yes, no + 1, _TAIL), 0)
    high = np.where(no > 0, betaincinv(yes + 1, no, 1 - _TAIL), 1)
    return Limits(_divided(yes, yes + no, 0.5), low, high)


def mid_p_limits(cases: ArrayLike, judged: ArrayLike) -> Limits:
    """As above, but the count that was seen weighs half in each tail."""
    yes, no = np.asarray(cases, float), np.subtract(judged, cases, dtype=float)
    return Limits(_divided(yes, yes + no, 0.5), _mid_p_low(yes, no), 1 - _mid_p_low(no, yes))


def _mid_p_low(yes: Array, no: Array) -> Array:
    pairs, places = np.unique(yes + 1j * no, return_inverse=True)  # a simulation repeats them
    y, n, low = pairs.real, pairs.imag, np.zeros(len(pairs))
    for step in 0.5 ** np.arange(1, _HALVINGS):
        tried = low + step
        tail = (betainc(y, n + 1, tried) + np.where(n > 0, betainc(y + 1, n, tried), 0)) / 2
        low = np.where((y > 0) & (tail < _TAIL), tried, low)
    return low[places].reshape(yes.shape)


def accuracy(patients: ArrayLike, cases: ArrayLike, judged: ArrayLike) -> WeighedAccuracy:
    """From each stratum's `patients`, and the `cases` among its `judged` charts.

    Exact limits would overshoot 95% for the sensitivity, which all three strata move. Mid-p limits
    would fall short for the others, which hang on one or two.
    """
    ill, closer = exact_limits(cases, judged), mid_p_limits(cases, judged)
    well = Limits(1 - ill.value, 1 - ill.high, 1 - ill.low)
    found, others = np.multiply(patients, _IS_FOUND), np.multiply(patients, ~_IS_FOUND)
    return WeighedAccuracy(
        sensitivity=_share(_total(closer, found), _total(closer, others)),
        specificity=_share(_total(well, others), _total(well, found)),
        ppv=_total(ill, _IS_FOUND),
        npv=_total(well, others / max(others.sum(), 1)),
    )


def _total(shares: Limits, weights: Array) -> Limits:
    total = (shares.value * weights).sum(axis=-1)
    below, above = (np.linalg.norm((end - shares.value) * weights, axis=-1) for end in shares[1:])
    return Limits(total, np.maximum(total - below, 0), total + above)


def _share(part: Limits, other: Limits) -> Limits:
    """`part / (part + other)` of two independent totals."""
    value = _divided(part.value, part.value + other.value, np.nan)
    return Limits(value, _least_share(part, other), 1 - _least_share(other, part))


def _least_share(part: Limits, other: Limits) -> Array:
    """The ratio's lower limit is a quadratic's root, here in a form that allows `other` to be 0."""
    top, both = part.low * (2 * part.value - part.low), part.value * other.value
    root = np.sqrt(np.maximum(both**2 - top * other.high * (2 * other.value - other.high), 0))
    return _divided(top, top + both + root, 0)


def _divided(top: Array, bottom: Array, otherwise: float) -> Array:
    return np.divide(top, bottom, out=np.full(np.shape(top), float(otherwise)), where=bottom > 0)


def allocate(patients: Array, size: int, expected: Expected) -> Array:
    """Each stratum's charts, by Neyman's rule for the sensitivity. What a stratum is too small to
    give goes to the others."""
    shares = expected.case_shares(patients)
    slope = np.where(_IS_FOUND, 1 - expected.sensitivity, expected.sensitivity)
    weights = slope * patients * np.sqrt(shares * (1 - shares))
    weights = np.maximum(weights / weights.sum(), LEAST_SHARE)
    charts = np.minimum(patients, 1)
    while (left := min(size, patients.sum()) - charts.sum()) > 0:
        wanted = weights * (charts < patients)
        ends = np.round(left * wanted.cumsum() / wanted.sum()).astype(int)
        charts = np.minimum(charts + np.diff(ends, prepend=0), patients)
    return charts


def expected_margin(patients: Array, size: int, expected: Expected) -> float:
    """The sensitivity's, if each stratum shows the cases that are expected of it."""
    charts = allocate(patients, size, expected)
    cases = charts * expected.case_shares(patients)
    return margin_of(accuracy(patients, cases, charts).sensitivity)


def margin_of(limits: Limits) -> float:
    """Half the interval's width."""
    return float(np.mean(limits.high - limits.low)) / 2
