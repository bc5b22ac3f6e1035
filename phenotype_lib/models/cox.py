"""Cox's proportional hazards regression, with Efron's handling of ties and c2y's prior."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from phenotype_lib.engine.timeline import Flags, Integers
from phenotype_lib.models.c2y import RIDGE, Floats

_MAX_STEPS = 100
_TOLERANCE = 1e-9


@dataclass(frozen=True)
class CoxFit:
    weights: Floats
    errors: Floats
    days: Floats
    """The day of each event, in order."""
    hazards: Floats
    """What each event adds to the cumulative hazard of a patient whose inputs are all 0."""
    converged: bool

    def hazard_by(self, days: ArrayLike) -> Floats:
        return np.append(0, self.hazards.cumsum())[np.searchsorted(self.days, days, "right")]


def fit_cox(
    inputs: ArrayLike,
    days: Floats,
    happened: Flags,
    patients: Integers | None = None,
    *,
    ridge: float = RIDGE,
) -> CoxFit:
    """Each row is followed for `days`, and at least one ends with the event.

    With `patients`, rows are their episodes, and the errors are the sandwich estimator's, unless
    that is narrower: it is too narrow where few patients have an input.
    """
    order = np.argsort(days, kind="stable")
    design = np.asarray(inputs)[order].astype(float)
    centre = design.mean(axis=0)
    design -= centre
    rows, prior = _RiskSets(days[order], happened[order]), ridge * np.eye(len(centre))
    at, converged = _Likelihood(rows, design, np.zeros(len(centre)), ridge), False
    for _ in range(_MAX_STEPS):
        step = np.linalg.solve(at.information() + prior, at.gradient)
        converged = bool(at.gradient @ step < _TOLERANCE)
        floor = at.value - 1e-12 * abs(at.value)
        while not (trial := _Likelihood(rows, design, at.weights + step, ridge)).value >= floor:
            step = step / 2
        at = trial
        if converged:
            break
    inverse = np.linalg.inv(at.information() + prior)
    variances = np.diag(inverse)
    if patients is not None:
        owner = np.unique(patients[order], return_inverse=True)[1]
        scores = np.zeros((owner.max() + 1, len(centre)))
        np.add.at(scores, owner, at.score_residuals())
        variances = np.maximum(variances, np.diag(inverse @ (scores.T @ scores + prior) @ inverse))
    hazards = np.exp(-centre @ at.weights) / at.at_risk
    return CoxFit(at.weights, np.sqrt(variances), days[order][rows.events], hazards, converged)


def cumulative_incidence(
    score: Floats, death_score: Floats, periods: Iterable[tuple[float, float]]
) -> Floats:
    """The chance of the outcome before death, from the logarithms of their cumulative hazards.

    Each period has a share of either hazard, and inside it the two keep one ratio.
    """
    outcome, death = (np.exp(np.minimum(each, 500)) for each in (score, death_score))
    risk, free = np.zeros_like(score), np.ones_like(score)
    for own, deaths in periods:
        either = np.maximum(own * outcome + deaths * death, np.finfo(float).tiny)
        risk += free * -np.expm1(-either) * (own * outcome / either)
        free *= np.exp(-either)
    return np.minimum(risk, 1)


class _RiskSets:
    """Of rows in order of their days. Efron takes a day's events one after another, and removes
    from the risk set of each a growing `share` of all that are tied."""

    def __init__(self, days: Floats, happened: Flags) -> None:
        self.events = np.flatnonzero(happened)
        on = days[self.events]
        _, self._firsts, self._tie, sizes = np.unique(
            on, return_index=True, return_inverse=True, return_counts=True
        )
        self._sizes = sizes[self._tie, None]
        self._share = (np.arange(len(on)) - self._firsts[self._tie])[:, None] / self._sizes
        self._first_at_risk = np.searchsorted(days, on)
        self._events_seen = np.searchsorted(on, days, "right")

    def over_rows(self, values: Floats) -> Floats:
        """For each event, the sum of the rows' values over its risk set."""
        later = values[::-1].cumsum(axis=0)[::-1]
        return later[self._first_at_risk] - self._share * self._tied(values[self.events])

    def over_events(self, values: Floats) -> Floats:
        """For each row, the sum of the events' values over the risk sets that it is in."""
        sums = np.vstack([np.zeros(values.shape[1]), values.cumsum(axis=0)])[self._events_seen]
        sums[self.events] -= self._tied(self._share * values)
        return sums

    def tied_mean(self, values: Floats) -> Floats:
        return self._tied(values) / self._sizes

    def _tied(self, values: Floats) -> Floats:
        return np.add.reduceat(values, self._firsts, axis=0)[self._tie]


class _Likelihood:
    """The penalised log partial likelihood at some weights."""

    def __init__(self, rows: _RiskSets, design: Floats, weights: Floats, ridge: float) -> None:
        self.rows, self.design, self.weights = rows, design, weights
        score = design @ weights
        self.risk = np.exp(np.minimum(score, 500))[:, None]
        self.at_risk = rows.over_rows(self.risk)[:, 0]
        penalty = ridge * weights @ weights / 2
        self.value = score[rows.events].sum() - np.log(self.at_risk).sum() - penalty
        self.expected = self.risk * rows.over_events(1 / self.at_risk[:, None])
        observed = design[rows.events].sum(axis=0)
        self.gradient = observed - self.expected[:, 0] @ design - ridge * weights

    def information(self) -> Floats:
        means = self._means()
        return (self.design * self.expected).T @ self.design - means.T @ means

    def score_residuals(self) -> Floats:
        """Each row's part of the gradient."""
        rows, means = self.rows, self._means()
        residuals = self.risk * rows.over_events(means / self.at_risk[:, None])
        residuals -= self.expected * self.design
        residuals[rows.events] += self.design[rows.events] - rows.tied_mean(means)
        return residuals

    def _means(self) -> Floats:
        return self.rows.over_rows(self.risk * self.design) / self.at_risk[:, None]
