"""All that a card says of a model, measured when the model is saved."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NotRequired, cast

import numpy as np
import polars as pl
from typing_extensions import TypedDict

from phenotype_lib import library
from phenotype_lib.cohort.follow_up import COMPETING_DEATH
from phenotype_lib.core.records import Counted, Number
from phenotype_lib.core.small_cells import Gate, smallest_cell
from phenotype_lib.engine.row_owners import RowOwners
from phenotype_lib.engine.timeline import Flags
from phenotype_lib.models.all_codes import StoredAllCodes
from phenotype_lib.models.censoring import Censoring, censoring_of
from phenotype_lib.models.feature_extraction import ModelInputs
from phenotype_lib.models.model import CODE, CONCEPT, NUMERIC, Model
from phenotype_lib.models.performance import ClassSizes, Figures, Performance, class_sizes, measure
from phenotype_lib.models.survival import Times
from phenotype_lib.models.survival_training import period_ends, smallest_period_cell
from phenotype_lib.models.training import LABELLED, TRAINING, can_train, rows_where, train
from phenotype_lib.workspace import Workspace

KIND = "assessment"
LATEST_SHARE = 0.1
"""The out-of-time check takes whole years from the end until it has this share of the patients."""


class InputCounts(TypedDict):
    """The training patients who have an input. None for a covariate."""

    patients: Counted | None
    positive_patients: NotRequired[Counted | None]
    cell_patients: NotRequired[Counted]
    """Its table's smallest cell. Where patients repeat, the other counts do not give it."""


class TrainingCounts(ClassSizes):
    female: InputCounts
    inputs: list[InputCounts]


class OutOfTime(TypedDict):
    from_year: Number
    figures: Figures


class Assessment(TypedDict):
    """It holds exact counts and test figures, so it is shown only through a card."""

    errors: list[float] | None
    training: TrainingCounts
    censoring: NotRequired[Censoring]
    valid: Performance
    test: Performance
    out_of_time: OutOfTime | None
    cautions: list[str]
    without_answers: NotRequired[dict[str, Figures]]
    all_codes: NotRequired[StoredAllCodes | None]
    earlier_looks: NotRequired[Number]


def has_small_table(having: InputCounts, everyone: ClassSizes, gate: Gate) -> bool:
    """Whether an input's table against the outcome has a small cell. That of a numeric outcome has
    one column."""
    if "cell_patients" in having:
        return gate.hides(having["cell_patients"])
    cases, own_cases = (each.get("positive_patients") or 0 for each in (everyone, having))
    return gate.hides(
        smallest_cell(everyone["patients"], cases, having["patients"] or 0, own_cases)
    )


def stored(workspace: Workspace, entry: library.Entry) -> Assessment | None:
    """None for a model from another site."""
    found = library.attachments(workspace, entry, kind=KIND)
    return cast(Assessment, found[-1].content) if found else None


def assess(
    model: Model, features: ModelInputs, errors: Sequence[float] | None, cautions: list[str]
) -> Assessment:
    return {
        "errors": None if errors is None else list(map(float, errors)),
        "training": _training(model, features),
        "censoring": censoring_of(model, features),
        "valid": measure_on(model, features, pl.col("split") == "valid"),
        "test": measure_on(model, features, pl.col("split") == "test"),
        "out_of_time": _out_of_time(model, features) if model.kind == "c2y" else None,
        "cautions": cautions,
    }


def measure_on(model: Model, features: ModelInputs, members: pl.Expr) -> Performance:
    scored = features.members.with_columns(score=features.score(model))
    if model.survival:
        scored = scored.with_columns(risk=features.prediction(model))
        return measure(scored.filter(LABELLED & members), model.outcome, model.survival.horizon)
    return measure(scored.filter(LABELLED & members), model.outcome)


def overall(model: Model, features: ModelInputs) -> dict[str, Figures]:
    """A second model's figures on the validation and the test part, with no groups."""
    parts = ("valid", "test")
    return {part: measure_on(model, features, pl.col("split") == part)["overall"] for part in parts}


def _training(model: Model, features: ModelInputs) -> TrainingCounts:
    rows, female = rows_where(features, TRAINING), rows_where(features, pl.col("sex") == "F")
    owners, binary = RowOwners.of(features.members), model.outcome != NUMERIC
    cases = rows_where(features, pl.col("label") == 1) & binary
    splits = [cases]
    if model.of_death:
        splits.append(rows_where(features, pl.col("event") == COMPETING_DEATH))

    def counted(having: Flags) -> InputCounts:
        counts = InputCounts(patients=owners.count(rows & having))
        if binary:
            counts["positive_patients"] = owners.count(rows & having & cases)
        if owners.repeat or model.of_death:
            counts["cell_patients"] = min(owners.smallest_cell(rows, having, s) for s in splits)
        return counts

    counts = dict(zip(_keys(model), map(counted, _columns(model, features)), strict=True))
    covariate = InputCounts(patients=None)
    if binary:
        covariate["positive_patients"] = None
    sizes = class_sizes(owners, rows, cases if binary else None)
    if model.survival:
        times = Times.of(features.members.filter(rows))
        ends = period_ends(times, model.survival.horizon)
        sizes["cell_patients"] = smallest_period_cell(times, ends if model.of_death else ends[-1:])
    return {
        **sizes,
        "female": counted(female),
        "inputs": [counts.get((each.kind, each.name), covariate) for each in model.inputs],
    }


def _keys(model: Model) -> list[tuple[str, str]]:
    return [(each.kind, each.name) for each in model.of_kind(CONCEPT) + model.of_kind(CODE)]


def _columns(model: Model, features: ModelInputs) -> Iterator[Flags]:
    """Who has each concept, and then each code."""
    yield from features.concepts.T
    order = np.argsort(features.codes, kind="stable")
    edges = np.searchsorted(features.codes[order], np.arange(len(model.of_kind(CODE)) + 1))
    for first, stop in pairwise(edges):
        having = np.zeros(features.members.height, np.bool_)
        having[features.rows[order[first:stop]]] = True
        yield having


def _out_of_time(model: Model, features: ModelInputs) -> OutOfTime | None:
    year = pl.col("index_date").dt.year()
    years = features.members.filter(LABELLED).select(year).to_series().drop_nulls().sort()
    if years.n_unique() < 2:
        return None
    first_latest = max(years[int(len(years) * (1 - LATEST_SHARE))], years.unique().sort()[1])
    earlier = rows_where(features, TRAINING & (year < first_latest))
    if not can_train(features, earlier, model):
        return None
    refitted = train(model, features, earlier).model
    # The latest years' training patients shaped the concepts, so they are no fair test.
    latest = measure_on(refitted, features, ~TRAINING & (year >= first_latest))
    return {"from_year": first_latest, "figures": latest["overall"]}
