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
    user: str,
    notes: str,
    origin: dict[str, Any],
    on_conflict: OnConflict,
) -> Entry:
    """Leaves out the inputs that neither the data nor the expert said anything about."""
    mean, sd = posterior.weights
    kept = [column for column, each in enumerate(inputs) if mean[column] or each.note]
    model = Model(
        kind="elicited",
        outcome=BINARY if posterior.binary else NUMERIC,
        intercept=posterior.moderation * posterior.intercept,
        inputs=tuple(replace(inputs[column], weight=float(mean[column])) for column in kept),
        residual_sd=None if posterior.binary else posterior.typical_sd,
    )
    errors = sd[kept].tolist()
    return save_model(
        workspace,
        name=name,
        model=model,
        cohort=cohort,
        user=user,
        standard_errors=errors,
        notes=notes,
        origin=origin,
        on_conflict=on_conflict,
    )
