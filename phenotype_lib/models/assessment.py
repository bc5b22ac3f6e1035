"""All that a card says of a model, measured when the model is saved."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from phenotype_lib.engine.timeline import Flags
from phenotype_lib.models.censoring import censoring_of
from phenotype_lib.models.feature_extraction import ModelInputs
from phenotype_lib.models.model import BINARY, CODE, CONCEPT, Model
from phenotype_lib.models.performance import measure
from phenotype_lib.models.training import LABELLED, TRAINING, can_train, rows_where, train

KIND = "assessment"
LATEST_SHARE = 0.1
"""The out-of-time check takes whole years from the end until it has this share of the patients."""


def assess(model: Model, reading: ModelInputs, errors: Sequence[float] | None) -> dict[str, Any]:
    """It holds exact counts and test figures, so it is shown only through a card."""
    scored = reading.members.with_columns(score=reading.score(model)).filter(LABELLED)
    return {
        "errors": None if errors is None else list(map(float, errors)),
        "training": _training(model, reading),
        "censoring": censoring_of(model, reading),
        "valid": measure(scored.filter(pl.col("split") == "valid"), model.outcome),
        "test": measure(scored.filter(pl.col("split") == "test"), model.outcome),
        "out_of_time": _out_of_time(model, reading) if model.kind == "c2y" else None,
    }


def overall(model: Model, reading: ModelInputs) -> dict[str, Any]:
    """A second model's figures on the validation and the test part, with no groups."""
    scored = reading.members.with_columns(score=reading.score(model)).filter(LABELLED)
    return {
        part: measure(scored.filter(pl.col("split") == part), model.outcome)["overall"]
        for part in ("valid", "test")
    }


def _training(model: Model, reading: ModelInputs) -> dict[str, Any]:
    rows = rows_where(reading, TRAINING)
    chosen = {"patients": rows}
    if model.outcome == BINARY:
        chosen["positive_patients"] = rows & rows_where(reading, pl.col("label") == 1)
    female = rows_where(reading, pl.col("sex") == "F")
    having = {key: _having(model, reading, among) for key, among in chosen.items()}
    return {key: int(among.sum()) for key, among in chosen.items()} | {
        "female": {key: int((among & female).sum()) for key, among in chosen.items()},
        "inputs": [
            {key: counts.get((each.kind, each.name)) for key, counts in having.items()}
            for each in model.inputs
        ],
    }


def _having(model: Model, reading: ModelInputs, among: Flags) -> dict[tuple[str, str], int]:
    inputs = model.of_kind(CONCEPT) + model.of_kind(CODE)
    return {(e.kind, e.name): n for e, n in zip(inputs, reading.having(model, among), strict=True)}


def _out_of_time(model: Model, reading: ModelInputs) -> dict[str, Any] | None:
    year = pl.col("index_date").dt.year()
    years = reading.members.filter(LABELLED).select(year).to_series().drop_nulls().sort()
    if years.n_unique() < 2:
        return None
    first_latest = max(years[int(len(years) * (1 - LATEST_SHARE))], years.unique().sort()[1])
    earlier = rows_where(reading, TRAINING & (year < first_latest))
    if not can_train(reading, earlier):
        return None
    scored = reading.members.with_columns(score=reading.score(train(model, reading, earlier).model))
    # The latest years' training patients shaped the concepts, so they are no fair test.
    latest = scored.filter(LABELLED & ~TRAINING & (year >= first_latest))
    return {"from_year": first_latest, "figures": measure(latest, model.outcome)["overall"]}
