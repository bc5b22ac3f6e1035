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
from phenotype_lib.models.model import BINARY, NUMERIC, Model
from phenotype_lib.models.saving import save_model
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
    if model.outcome not in (BINARY, NUMERIC):
        raise PhenoloopError("Only a model of a binary or numeric outcome can be recalibrated.")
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
    if not can_train(features, rows := rows_where(features, TRAINING)):
        raise PhenoloopError(
            "The labelled training patients all have the same outcome, so there is nothing to "
            "recalibrate on. Widen the cohort or its outcome."
        )
    labels = features.members["label"].filter(rows).to_numpy().astype(float)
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
        model=recalibrated(model, features.score(model)[rows], labels),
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
    if not np.ptp(score):
        raise PhenoloopError(
            "The model gives all training patients the same score. Check that this data has its "
            "codes, with `phenoloop library diagnose`."
        )
    binary, spread = model.outcome == BINARY, score.std()
    scaled = (score[:, None] - score.mean()) / spread * _UNPENALISED
    fit = (c2y.fit_logistic if binary else c2y.fit_linear)(*c2y.collapse(scaled, labels))
    slope = float(fit.weights[0] * _UNPENALISED / spread)
    if slope <= 0:
        raise PhenoloopError(
            "Here a higher score does not go with a higher outcome, and recalibration cannot mend "
            "that. Fit a model on these patients with `phenoloop fit`."
        )
    if binary and score[labels == 1].min() >= score[labels == 0].max():
        raise PhenoloopError(
            "The scores separate the training patients' outcomes completely, so the factor on the "
            "weights has no finite estimate. Recalibrate on more patients."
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
