"""All that a card says of a model, measured when the model is saved."""

from collections.abc import Sequence
from typing import NotRequired, cast

import polars as pl
from typing_extensions import TypedDict

from phenotype_lib import library
from phenotype_lib.core.records import Counted, Number
from phenotype_lib.engine.timeline import Flags
from phenotype_lib.models.censoring import Censoring, censoring_of
from phenotype_lib.models.feature_extraction import ModelInputs
from phenotype_lib.models.model import BINARY, CODE, CONCEPT, Model
from phenotype_lib.models.performance import ClassSizes, Figures, Performance, measure
from phenotype_lib.models.training import LABELLED, TRAINING, can_train, rows_where, train
from phenotype_lib.workspace import Workspace

KIND = "assessment"
LATEST_SHARE = 0.1
"""The out-of-time check takes whole years from the end until it has this share of the patients."""


class InputCounts(TypedDict):
    """The training patients who have an input. None for a covariate."""

    patients: Counted | None
    positive_patients: NotRequired[Counted | None]


class TrainingCounts(ClassSizes):
    female: ClassSizes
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
    return measure(scored.filter(LABELLED & members), model.outcome)


def overall(model: Model, features: ModelInputs) -> dict[str, Figures]:
    """A second model's figures on the validation and the test part, with no groups."""
    parts = ("valid", "test")
    return {part: measure_on(model, features, pl.col("split") == part)["overall"] for part in parts}


def _training(model: Model, features: ModelInputs) -> TrainingCounts:
    rows, female = rows_where(features, TRAINING), rows_where(features, pl.col("sex") == "F")
    counts = TrainingCounts(
        patients=int(rows.sum()),
        female={"patients": int((rows & female).sum())},
        inputs=[{"patients": count} for count in _having(model, features, rows)],
    )
    if model.outcome == BINARY:
        cases = rows & rows_where(features, pl.col("label") == 1)
        counts["positive_patients"] = int(cases.sum())
        counts["female"]["positive_patients"] = int((cases & female).sum())
        for each, count in zip(counts["inputs"], _having(model, features, cases), strict=True):
            each["positive_patients"] = count
    return counts


def _having(model: Model, features: ModelInputs, among: Flags) -> list[int | None]:
    keys = [(each.kind, each.name) for each in model.of_kind(CONCEPT) + model.of_kind(CODE)]
    counts = dict(zip(keys, features.having(model, among), strict=True))
    return [counts.get((each.kind, each.name)) for each in model.inputs]


def _out_of_time(model: Model, features: ModelInputs) -> OutOfTime | None:
    year = pl.col("index_date").dt.year()
    years = features.members.filter(LABELLED).select(year).to_series().drop_nulls().sort()
    if years.n_unique() < 2:
        return None
    first_latest = max(years[int(len(years) * (1 - LATEST_SHARE))], years.unique().sort()[1])
    earlier = rows_where(features, TRAINING & (year < first_latest))
    if not can_train(features, earlier):
        return None
    refitted = train(model, features, earlier).model
    # The latest years' training patients shaped the concepts, so they are no fair test.
    latest = measure_on(refitted, features, ~TRAINING & (year >= first_latest))
    return {"from_year": first_latest, "figures": latest["overall"]}
