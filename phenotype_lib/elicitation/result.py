"""A posterior as a model of the library."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from phenotype_lib.cohort import Cohort
from phenotype_lib.elicitation.posterior import Posterior
from phenotype_lib.library import Entry, OnConflict
from phenotype_lib.models.model import BINARY, NUMERIC, Input, Model
from phenotype_lib.models.saving import save_model
from phenotype_lib.workspace import Workspace


def save_result(
    workspace: Workspace,
    *,
    name: str,
    cohort: Cohort,
    inputs: Sequence[Input],
    posterior: Posterior,
    without_answers: Posterior,
    cautions: Sequence[str],
    user: str,
    notes: str,
    origin: dict[str, Any],
    on_conflict: OnConflict,
) -> Entry:
    """Leaves out the inputs that neither the data nor the expert said anything about."""
    mean, sd = posterior.weights
    weighed = (mean != 0) | (without_answers.mean != 0)
    kept = [column for column, each in enumerate(inputs) if weighed[column] or each.note]
    return save_model(
        workspace,
        name=name,
        model=_model(posterior, inputs, kept),
        without_answers=_model(without_answers, inputs, kept),
        cautions=cautions,
        cohort=cohort,
        user=user,
        standard_errors=sd[kept].tolist(),
        notes=notes,
        origin=origin,
        on_conflict=on_conflict,
    )


def _model(posterior: Posterior, inputs: Sequence[Input], kept: Sequence[int]) -> Model:
    mean = posterior.weights[0]
    return Model(
        kind="elicited",
        outcome=BINARY if posterior.binary else NUMERIC,
        intercept=posterior.moderation * posterior.intercept,
        inputs=tuple(replace(inputs[column], weight=float(mean[column])) for column in kept),
        residual_sd=None if posterior.binary else posterior.typical_sd,
    )
