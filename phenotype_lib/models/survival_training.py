"""Fits a Cox model of the outcome and one of competing death, and a baseline that can be shared."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.engine.timeline import Flags
from phenotype_lib.models.c2y import RIDGE, Floats
from phenotype_lib.models.cox import CoxFit, fit_cox
from phenotype_lib.models.feature_extraction import ModelInputs
from phenotype_lib.models.model import CONCEPT, COVARIATE, Model, Survival
from phenotype_lib.models.survival import Times

MOST_PERIODS = 20
PERIOD_PATIENTS = 25
"""A period of the baseline has at least so many patients with the outcome, or none; and so with
death. A step for each day would tell when single patients had theirs."""


def why_unfit(times: Times, horizon: int) -> str | None:
    if not (times.happened & (times.days <= horizon)).any():
        return f"No training patient has the outcome by day {horizon}. Set a later `horizon`."
    if not times.reaches(horizon):
        return f"No training patient is followed to day {horizon}. Set an earlier `horizon`."
    return None


class Hazards(NamedTuple):
    outcome: CoxFit
    intercept: float
    death_weights: Floats
    survival: Survival
    converged: bool


def fit_hazards(
    times: Times, horizon: int, inputs: Floats, death_inputs: Floats, *, ridge: float = RIDGE
) -> Hazards:
    """`ridge` is that of the outcome's weights."""
    if problem := why_unfit(times, horizon):
        raise PhenoloopError(problem)
    outcome = fit_cox(inputs, times.days, times.happened, times.owners.numbers, ridge=ridge)
    ends = period_ends(times, horizon)
    hazard = outcome.hazard_by(ends)
    intercept, none = math.log(hazard[-1]), np.zeros(death_inputs.shape[1])
    if not (times.died & (times.days <= horizon)).any():
        return Hazards(outcome, intercept, none, Survival(horizon), outcome.converged)
    death = fit_cox(death_inputs, times.days, times.died)
    of_death = death.hazard_by(ends)
    shares = (np.diff(each / each[-1], prepend=0).tolist() for each in (hazard, of_death))
    survival = Survival(horizon, math.log(of_death[-1]), tuple(zip(*shares, strict=True)))
    converged = outcome.converged and death.converged
    return Hazards(outcome, intercept, death.weights, survival, converged)


def train_survival(model: Model, features: ModelInputs, rows: Flags) -> tuple[Model, Floats, bool]:
    """The model with new weights, their standard errors, and whether the fits converged."""
    assert model.survival
    values = np.hstack([features.concepts[rows], features.covariates[rows]])
    times = Times.of(features.members.filter(rows))
    fit = fit_hazards(times, model.survival.horizon, values, values)
    inputs = model.of_kind(CONCEPT) + model.of_kind(COVARIATE)
    weighted = tuple(
        replace(each, weight=float(weight), death_weight=float(of_death))
        for each, weight, of_death in zip(
            inputs, fit.outcome.weights, fit.death_weights, strict=True
        )
    )
    model = replace(model, intercept=fit.intercept, inputs=weighted, survival=fit.survival)
    return model, fit.outcome.errors, fit.converged


def period_ends(times: Times, horizon: int) -> Floats:
    """Time is cut at each quantile of the outcomes and deaths that leaves no small period."""
    days = times.days[(times.happened | times.died) & (times.days <= horizon)]
    ends = np.array([horizon], float)
    for day in np.quantile(days, np.arange(1, MOST_PERIODS) / MOST_PERIODS, method="lower"):
        finer = np.union1d(ends, day)
        if smallest_period_cell(times, finer) >= PERIOD_PATIENTS:
            ends = finer
    return ends


def smallest_period_cell(times: Times, ends: Floats) -> int:
    """The fewest patients who have the outcome, or die, in a period in which any do."""
    period = np.searchsorted(ends, times.days)
    cells = (
        kind & (period == n) for kind in (times.happened, times.died) for n in range(len(ends))
    )
    return min(filter(None, map(times.owners.count, cells)), default=0)
