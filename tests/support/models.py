"""Models with chosen weights, and what `apply` wrote."""

import polars as pl

from phenotype_lib import review
from phenotype_lib.models.model import Input, Model
from phenotype_lib.models.saving import save_model


def released_model(workspace, cohort, inputs, *, name=None, intercept=-1.0, outcome="binary"):
    """An approved model. `inputs` are `Input`s, or (name, definition, weight) for concepts."""
    inputs = [
        each if isinstance(each, Input) else Input("concept", each[0], each[2], each[1])
        for each in inputs
    ]
    name, model = name or cohort.name, Model("elicited", outcome, intercept, tuple(inputs))
    save_model(workspace, name=name, model=model, cohort=cohort, user="ann")
    return review.approve(workspace, name, user="bob")


def written(out):
    """`features.parquet` and, if it is there, `predictions.parquet` beside it, by patient id."""
    table = pl.read_parquet(out / "features.parquet")
    if (out / "predictions.parquet").exists():
        table = table.join(pl.read_parquet(out / "predictions.parquet"), on="patient_id")
    return table.sort("patient_id")
