"""What a change of a definition does to a cohort's patients, and to the models that use it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Final, NotRequired

import numpy as np
import polars as pl
from typing_extensions import TypedDict

from phenotype_lib import library
from phenotype_lib.cohort import Cohort, open_cohort
from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.core.executor import SERIAL, Executor
from phenotype_lib.core.records import Counted
from phenotype_lib.core.small_cells import Gate
from phenotype_lib.criteria import Phenotype
from phenotype_lib.engine.row_owners import RowOwners
from phenotype_lib.models import metrics, performance
from phenotype_lib.models.coverage_checks import require_in_window
from phenotype_lib.models.feature_extraction import ModelInputs, read_cohort
from phenotype_lib.models.fitting import blank_model
from phenotype_lib.models.lookup import approved_concepts
from phenotype_lib.models.model import BINARY, CONCEPT, NUMERIC, Input, Model
from phenotype_lib.models.performance import ClassSizes
from phenotype_lib.models.survival import Times
from phenotype_lib.models.training import TRAINING, VALIDATION, can_train, rows_where, train
from phenotype_lib.workspace import Workspace

NOTICEABLE = 0.01
"""A change in a probability, or for a numeric outcome in residual standard deviations."""
_MEASURES: Final = ("before", "after", "weight_before", "weight_after")


class ModelImpact(TypedDict):
    ref: str | None
    refitted: bool
    metric: str
    before: float | None
    after: float | None
    valid: ClassSizes
    """The validation patients that `metric` is measured on."""
    raised_patients: Counted
    lowered_patients: Counted
    weight_before: float | None
    weight_after: float | None
    cell_patients: NotRequired[Counted]
    """The smallest cell of the definition's table against the outcome."""


class WeightChange(TypedDict):
    name: str
    before: float | None
    after: float | None


class Impact(TypedDict):
    cohort: str
    patients: Counted
    before_patients: Counted | None
    after_patients: Counted | None
    gained_patients: Counted | None
    lost_patients: Counted | None
    models: list[ModelImpact]
    weights: list[WeightChange]


def impact(
    workspace: Workspace,
    cohort: str,
    name: str,
    before: Phenotype | Model,
    after: Phenotype | Model,
    *,
    executor: Executor = SERIAL,
) -> Impact:
    """With exact counts; `gated` makes it fit to show.

    For a concept or rule: the patients gained and lost, and a line in `models` for each model in
    use that takes it and suits the cohort. With no such model, the line is of the one that `fit`
    would make. For two models there is one line, and `weights` lists the weights that differ.
    """
    built = open_cohort(workspace, cohort)
    if isinstance(after, Model):
        # A first version is compared with a model that gives everyone its intercept.
        earlier = before if isinstance(before, Model) else replace(after, inputs=())
        return _of_models(built, name, earlier, after, executor)
    if isinstance(before, Model):
        raise PhenoloopError("A model can only be compared with another model.")
    require_in_window(built.spec, [Input(CONCEPT, name, phenotype=after)])
    was, now = built.holds({"before": before, "after": after}, executor=executor).T
    owners = RowOwners.of(built.patients())
    return {
        "cohort": built.name,
        "patients": built.patient_count,
        "before_patients": owners.count(was),
        "after_patients": owners.count(now),
        "gained_patients": owners.count(now & ~was),
        "lost_patients": owners.count(was & ~now),
        "models": [
            line | {"ref": ref}
            for ref, model in _affected(workspace, built, name, after)
            if (line := _with_each(built, model, name, (was, now), executor))
        ],
        "weights": [],
    }


def gated(result: Impact, gate: Gate) -> Impact:
    """A weight is hidden with a small cell of its table, and a measure with a small class."""
    shown = gate.within(result["patients"]).covered(result, Impact)
    for exact, line in zip(result["models"], shown["models"], strict=True):
        for key in _MEASURES:
            line[key] = gate.figure(line[key])
        if performance.has_small_cell(exact["valid"], gate):
            line["before"] = line["after"] = None
        small = gate.hides(exact.get("cell_patients", 0))
        if small or shown["before_patients"] is None:
            line["weight_before"] = None
        if small or shown["after_patients"] is None:
            line["weight_after"] = None
    return shown


def _of_models(
    cohort: Cohort, name: str, before: Model, after: Model, executor: Executor
) -> Impact:
    before.setting.require_same_windows(name, cohort.spec)
    after.setting.require_same(name, cohort.spec)
    extracted = [read_cohort(cohort, model.inputs, executor) for model in (before, after)]
    line = _compared(cohort, (before, after), extracted) | {"ref": name}
    was, now = ({each.name: each.weight for each in model.inputs} for model in (before, after))
    return {
        "cohort": cohort.name,
        "patients": cohort.patient_count,
        "before_patients": None,
        "after_patients": None,
        "gained_patients": None,
        "lost_patients": None,
        "models": [line],
        "weights": [
            {"name": each, "before": was.get(each), "after": now.get(each)}
            for each in now | was
            if was.get(each) != now.get(each)
        ],
    }


def _affected(
    workspace: Workspace, cohort: Cohort, name: str, phenotype: Phenotype
) -> Iterator[tuple[str | None, Model]]:
    found = False
    for entry in library.approved(workspace, kinds=("model",)):
        model = Model.of(entry)
        takes_it = any(each.name == name for each in model.of_kind(CONCEPT))
        if (
            takes_it
            and model.setting.suits(cohort.spec)
            and cohort.outcome_kind in (None, model.outcome)
        ):
            found = True
            yield entry.ref, model
    if not found and cohort.outcome_kind:
        others = [e for e in approved_concepts(workspace) if e.name != name]
        inputs = [*map(Input.pinning, others), Input(CONCEPT, name, phenotype=phenotype)]
        yield None, blank_model(cohort, inputs)


def _with_each(
    cohort: Cohort, model: Model, name: str, holds: tuple[np.ndarray, ...], executor: Executor
) -> ModelImpact | None:
    """c2y is fitted again with each definition. Other models keep their weights."""
    features = read_cohort(cohort, model.inputs, executor)
    column = [each.name for each in model.of_kind(CONCEPT)].index(name)
    training = rows_where(features, TRAINING)
    refitted = model.kind == "c2y" and can_train(features, training, model)
    if not refitted and not any(each.weight for each in model.inputs):
        return None
    models, extracted = [], []
    for flags in holds:
        concepts = features.concepts.copy()
        concepts[:, column] = flags
        extracted.append(replace(features, concepts=concepts))
        models.append(train(model, extracted[-1], training).model if refitted else model)
    line = _compared(cohort, models, extracted) | {"refitted": refitted}
    line["weight_before"], line["weight_after"] = (
        m.of_kind(CONCEPT)[column].weight for m in models
    )
    cases = training & rows_where(features, pl.col("label") == 1) & (model.outcome != NUMERIC)
    cells = (RowOwners.of(features.members).smallest_cell(training, each, cases) for each in holds)
    line["cell_patients"] = min(filter(None, cells), default=0)
    return line


def _compared(cohort: Cohort, models: Sequence[Model], extracted: list[ModelInputs]) -> ModelImpact:
    binary = models[1].outcome != NUMERIC
    was, now = (
        features.prediction(model) for model, features in zip(models, extracted, strict=True)
    )
    step = NOTICEABLE * (1 if binary else models[1].residual_sd or 1)
    comparable = {model.outcome for model in models} == {cohort.outcome_kind}
    valid = rows_where(extracted[0], VALIDATION) & comparable
    before, after = (_measure(*each, valid) for each in zip(models, extracted, strict=True))
    owners, cases = (
        RowOwners.of(extracted[0].members),
        rows_where(extracted[0], pl.col("label") == 1),
    )
    sizes = performance.class_sizes(owners, valid, cases if binary else None)
    return {
        "ref": None,
        "refitted": False,
        "metric": {BINARY: "auroc", NUMERIC: "r2"}.get(models[1].outcome, "concordance"),
        "before": before,
        "after": after,
        "valid": sizes,
        "raised_patients": owners.count(now - was >= step),
        "lowered_patients": owners.count(was - now >= step),
        "weight_before": None,
        "weight_after": None,
    }


def _measure(model: Model, features: ModelInputs, rows: np.ndarray) -> float | None:
    score, members = features.score(model)[rows], features.members.filter(rows)
    if model.survival:
        found = Times.of(members).concordance(score) if rows.any() else None
        return found[0] if found else None
    measure = metrics.auroc if model.outcome == BINARY else metrics.r2
    return measure(score, members["label"].to_numpy())
