"""Measures a stored model on a labelled cohort: another site's, or a later one."""

import polars as pl

from phenotype_lib import library
from phenotype_lib.cohort import open_cohort
from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.core.executor import SERIAL, Executor
from phenotype_lib.core.small_cells import Gate
from phenotype_lib.criteria.wording import outcome_text
from phenotype_lib.models import assessment, performance
from phenotype_lib.models.card import Card, card_of
from phenotype_lib.models.coverage_checks import coverage_warnings
from phenotype_lib.models.feature_extraction import read_cohort
from phenotype_lib.models.looks_at_test_part import Looks, count_looks, record_look
from phenotype_lib.models.model import Model
from phenotype_lib.models.prediction_task import PredictionTask
from phenotype_lib.workspace import Workspace


def card_on(
    workspace: Workspace, ref: str, cohort: str, *, gate: Gate, executor: Executor = SERIAL
) -> Card:
    """The model's card with this cohort's figures. Nothing is fitted, and only the look is stored.

    A model that was fitted here may have seen the cohort's training patients, so only its test
    part counts (for a draft, its validation part). An imported one is measured on all.
    """
    entry, built = library.get(workspace, ref, or_draft=True), open_cohort(workspace, cohort)
    model = Model.of(entry)
    model.setting.require_same_windows(entry.ref, built.spec)
    if built.outcome_kind != model.outcome:
        raise PhenoloopError(f"The cohort {built.name!r} needs a {model.outcome} `outcome`.")
    shown = card_of(workspace, entry, gate)
    is_own = assessment.stored(workspace, entry)
    part = shown["evaluated_on"] if is_own else "all"
    features = read_cohort(built, model.inputs, executor)
    unseen = pl.col("split") == part if is_own else pl.lit(True)
    cautions = coverage_warnings(built, model.inputs)
    if model.setting.outcome_difference(built.spec):
        outcome = PredictionTask.of(built.spec).outcome
        cautions.append(f"This cohort has another outcome: {outcome_text(outcome)}.")
    if part != "valid":
        record_look(workspace, built, entry.hash)
    looks = Looks(earlier=None, total=count_looks(workspace, PredictionTask.of(built.spec)))
    return shown | {
        "measured_on": built.name,
        "evaluated_on": part,
        "performance": performance.gated(assessment.measure_on(model, features, unseen), gate),
        "out_of_time": None,
        "all_codes": None,
        "test_looks": looks,
        "rounded": not gate.is_exact,
        "cautions": list(dict.fromkeys(shown["cautions"] + cautions)),
    }
