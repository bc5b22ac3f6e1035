"""Fits a Cox model of the outcome and one of competing death, and a baseline that can be shared."""

import math
from dataclasses import replace

import numpy as np

from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.engine.timeline import Flags
from phenotype_lib.models.c2y import Floats
from phenotype_lib.models.cox import fit_cox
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


def train_survival(model: Model, features: ModelInputs, rows: Flags) -> tuple[Model, Floats, bool]:
    """The model with new weights, their standard errors, and whether the fits converged."""
    assert model.survival
    times, horizon = Times.of(features.members.filter(rows)), model.survival.horizon
    if problem := why_unfit(times, horizon):
        raise PhenoloopError(problem)
    values = np.hstack([features.concepts[rows], features.covariates[rows]])
    outcome = fit_cox(values, times.days, times.happened, times.owners.numbers)
    ends = period_ends(times, horizon)
    hazard = outcome.hazard_by(ends)
    survival, converged = Survival(horizon), outcome.converged
    death_weights = np.zeros(values.shape[1])
    if (times.died & (times.days <= horizon)).any():
        death = fit_cox(values, times.days, times.died)
        of_death = death.hazard_by(ends)
        shares = (np.diff(each / each[-1], prepend=0).tolist() for each in (hazard, of_death))
        survival = Survival(horizon, math.log(of_death[-1]), tuple(zip(*shares, strict=True)))
        death_weights, converged = death.weights, converged and death.converged
    inputs = model.of_kind(CONCEPT) + model.of_kind(COVARIATE)
    weighted = tuple(
        replace(each, weight=float(weight), death_weight=float(death_weight))
        for each, weight, death_weight in zip(inputs, outcome.weights, death_weights, strict=True)
    )
    model = replace(model, intercept=math.log(hazard[-1]), inputs=weighted, survival=survival)
    return model, outcome.errors, converged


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
