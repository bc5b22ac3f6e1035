"""Fits c2y on a cohort's training part."""

from collections.abc import Sequence

from phenotype_lib import library
from phenotype_lib.cohort import open_cohort
from phenotype_lib.cohort.cohort import Cohort
from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.core.executor import SERIAL, Executor
from phenotype_lib.models.covariates import covariate_inputs
from phenotype_lib.models.coverage_checks import OUTDATED, require_in_window
from phenotype_lib.models.feature_extraction import read_cohort
from phenotype_lib.models.lookup import find_concepts
from phenotype_lib.models.model import BINARY, Input, Model, Survival
from phenotype_lib.models.saving import save_model
from phenotype_lib.models.training import TRAINING, rows_where, train
from phenotype_lib.workspace import Workspace


def fit(
    workspace: Workspace,
    *,
    cohort: str,
    user: str,
    concepts: Sequence[str] | None = None,
    name: str | None = None,
    balanced: bool = False,
    notes: str = "",
    executor: Executor = SERIAL,
    on_conflict: library.OnConflict = library.REFUSE,
) -> library.Entry:
    """A draft model, pinned to approved versions of `concepts` (`NAME[@V]`; default: all)."""
    built = open_cohort(workspace, cohort)
    if built.outdated:
        raise PhenoloopError(OUTDATED)
    inputs = [Input.pinning(entry) for entry in find_concepts(workspace, concepts)]
    require_in_window(built.spec, inputs)
    untrained = blank_model(built, inputs, balanced=balanced)
    features = read_cohort(built, untrained.inputs, executor)
    trained = train(untrained, features, rows_where(features, TRAINING))
    return save_model(
        workspace,
        name=name or built.name,
        model=trained.model,
        cohort=built,
        user=user,
        standard_errors=trained.errors,
        cautions=trained.cautions,
        notes=notes,
        executor=executor,
        features=features,
        on_conflict=on_conflict,
    )


def blank_model(cohort: Cohort, concepts: Sequence[Input], *, balanced: bool = False) -> Model:
    """c2y on the concepts and the cohort's covariates, before it has weights."""
    if cohort.outcome_kind is None:
        raise PhenoloopError(
            f"The cohort {cohort.name!r} has no outcome to fit. Add `outcome` and build it again."
        )
    if balanced and cohort.outcome_kind != BINARY:
        kind = cohort.outcome_kind.replace("_", "-")
        raise PhenoloopError(f"A {kind} outcome has no classes to balance. Leave --balanced out.")
    covariates = covariate_inputs(cohort.patients().filter(TRAINING), cohort.spec.covariates)
    inputs = (*concepts, *covariates)
    horizon = cohort.spec.outcome and cohort.spec.outcome.horizon
    survival = Survival(horizon) if horizon else None
    return Model(
        "c2y", cohort.outcome_kind, 0.0, inputs, calibrated=not balanced, survival=survival
    )
