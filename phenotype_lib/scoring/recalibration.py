"""Fits a model's intercept and one factor on all its weights to this site's training part."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from phenotype_lib import library
from phenotype_lib.cohort import open_cohort
from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.core.executor import SERIAL, Executor
from phenotype_lib.criteria.wording import outcome_text
from phenotype_lib.models import c2y
from phenotype_lib.models.baseline import profile
from phenotype_lib.models.coverage_checks import OUTDATED
from phenotype_lib.models.feature_extraction import read_cohort
from phenotype_lib.models.model import BINARY, Model
from phenotype_lib.models.saving import save_model
from phenotype_lib.models.survival import Times
from phenotype_lib.models.survival_training import fit_hazards
from phenotype_lib.models.training import TRAINING, can_train, rows_where
from phenotype_lib.scoring import data_shift_checks
from phenotype_lib.scoring.choice import choose_model, require_readable
from phenotype_lib.workspace import Workspace

KIND = "recalibrated"
_UNPENALISED = 1e4  # a score scaled up by this has a weight too small for the prior to pull at


def recalibrate(
    workspace: Workspace,
    ref: str,
    *,
    cohort: str,
    user: str,
    name: str | None = None,
    allow_missing: Sequence[str] = (),
    executor: Executor = SERIAL,
    on_conflict: library.OnConflict = library.REFUSE,
) -> library.Entry:
    """A draft, by default of the model's next version. It ranks patients as the model does."""
    choice, built = choose_model(workspace, ref, draft=False), open_cohort(workspace, cohort)
    source, model = choice.entry, choice.model
    if built.outdated:
        raise PhenoloopError(OUTDATED)
    model.setting.require_same_windows(source.ref, built.spec)
    if built.outcome_kind != model.outcome:
        raise PhenoloopError(f"The cohort {built.name!r} needs a {model.outcome} `outcome`.")
    require_readable(choice, built.dataset)
    features, systems = read_cohort(built, model.inputs, executor), built.dataset.systems()
    seen = profile(systems, model.inputs, features.members, features.volume)
    gaps = data_shift_checks.against_baseline(choice.baseline, seen, model.inputs, systems)
    allowed = data_shift_checks.enforce(gaps, allow_missing)
    rows = rows_where(features, TRAINING)
    score, members = features.score(model)[rows], features.members.filter(rows)
    if (outcome := built.spec.outcome) and outcome.horizon:
        of_death = features.score(model.of_death)[rows] if model.of_death else None
        new = recalibrated_hazards(model, score, of_death, Times.of(members), outcome.horizon)
    elif can_train(features, rows):
        new = recalibrated(model, score, members["label"].to_numpy().astype(float))
    else:
        raise PhenoloopError(
            "The labelled training patients all have the same outcome, so there is nothing to "
            "recalibrate on. Widen the cohort or its outcome."
        )
    cautions = [
        f"It is the model with the hash {source.hash[:12]}, recalibrated: only the intercept and "
        "one factor on all weights were fitted to these patients."
    ]
    if model.setting.outcome_difference(built.spec):
        cautions.append(f"That model had another outcome: {outcome_text(model.setting.outcome)}.")
    if allowed:
        cautions.append("The data fell short of that model's baseline, and this was allowed.")
    return save_model(
        workspace,
        name=name or source.name,
        model=new,
        cohort=built,
        user=user,
        cautions=cautions,
        origin={"method": KIND, "based_on": source.ref},
        uses=source.provenance.uses,
        executor=executor,
        features=features,
        on_conflict=on_conflict,
    )


def recalibrated(model: Model, score: c2y.Floats, labels: c2y.Floats) -> Model:
    """By maximum likelihood of the labels, given the model's scores."""
    _require_spread(score)
    binary, spread = model.outcome == BINARY, score.std()
    scaled = (score[:, None] - score.mean()) / spread * _UNPENALISED
    fit = (c2y.fit_logistic if binary else c2y.fit_linear)(*c2y.collapse(scaled, labels))
    slope = float(fit.weights[0] * _UNPENALISED / spread)
    _require_usable(
        slope, separates=binary and score[labels == 1].min() >= score[labels == 0].max()
    )
    residuals = labels - fit.score(scaled)
    return replace(
        model,
        kind=KIND,
        intercept=float(fit.intercept + slope * (model.intercept - score.mean())),
        inputs=tuple(replace(each, weight=slope * each.weight) for each in model.inputs),
        residual_sd=None
        if binary
        else float(np.sqrt(residuals @ residuals / max(len(score) - 2, 1))),
        calibrated=True,
    )


def recalibrated_hazards(
    model: Model, score: c2y.Floats, death_score: c2y.Floats | None, times: Times, horizon: int
) -> Model:
    """A Cox regression on each hazard's score, with a new baseline. The factor for death keeps
    the usual prior, as few may die."""
    assert model.survival
    _require_spread(score)
    death_intercept = model.survival.death_intercept or 0
    of_death = np.zeros_like(score) if death_score is None else death_score - death_intercept
    sums = (score - model.intercept)[:, None], of_death[:, None]
    fit = fit_hazards(times, horizon, *sums, ridge=score.var() / _UNPENALISED**2)
    slope, death_slope = float(fit.outcome.weights[0]), float(fit.death_weights[0])
    order = np.argsort(times.days)
    highest = np.maximum.accumulate(score[order][::-1])[::-1]
    highest_at_risk = highest[np.searchsorted(times.days[order], times.days[times.happened])]
    _require_usable(slope, separates=bool((score[times.happened] == highest_at_risk).all()))
    inputs = tuple(
        replace(each, weight=slope * each.weight, death_weight=death_slope * each.death_weight)
        for each in model.inputs
    )
    return replace(model, kind=KIND, intercept=fit.intercept, inputs=inputs, survival=fit.survival)


def _require_spread(score: c2y.Floats) -> None:
    if len(np.unique(score)) < 2:
        raise PhenoloopError(
            "The model gives all training patients the same score. Check that this data has its "
            "codes, with `phenoloop library diagnose`."
        )


def _require_usable(slope: float, *, separates: bool) -> None:
    if slope <= 0:
        raise PhenoloopError(
            "Here a higher score does not go with a higher outcome, and recalibration cannot mend "
            "that. Fit a model on these patients with `phenoloop fit`."
        )
    if separates:
        raise PhenoloopError(
            "The scores separate the training patients' outcomes completely, so the factor on the "
            "weights has no finite estimate. Recalibrate on more patients."
        )
