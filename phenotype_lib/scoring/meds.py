"""Predictions as meds-evaluation reads them."""

import polars as pl

from phenotype_lib.cohort.export import meds_labels
from phenotype_lib.errors import PhenoloopError
from phenotype_lib.models.training import LABELLED
from phenotype_lib.scoring.batch import Scored


def meds_predictions(scored: Scored) -> pl.DataFrame:
    """The labelled patients of the test part, which is MEDS's `held_out`."""
    if scored.predictions is None or "probability" not in scored.predictions.columns:
        raise PhenoloopError("meds-evaluation needs a model of a binary outcome. Leave --meds out.")
    patients = scored.members.with_columns(scored.predictions["probability"])
    held_out = patients.filter(LABELLED & (pl.col("split") == "test"))
    if scored.cohort.outcome_kind != "binary" or held_out.is_empty():
        raise PhenoloopError(
            "meds-evaluation needs test patients with binary labels, and these have none. Build a "
            "cohort with an outcome, and apply the model to it without --as-of or --dataset."
        )
    probability = held_out["probability"]
    # Its schema makes both optional, and its evaluation reads both.
    return meds_labels(scored.cohort, held_out).with_columns(
        predicted_boolean_value=probability >= 0.5,
        predicted_boolean_probability=probability.cast(pl.Float32),
    )
