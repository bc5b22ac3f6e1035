"""Predictions as meds-evaluation reads them."""

import polars as pl

from phenotype_lib.cohort.export import prediction_time, subject_ids
from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.models.model import BINARY
from phenotype_lib.models.training import LABELLED
from phenotype_lib.scoring.batch import Scored


def meds_predictions(scored: Scored) -> pl.DataFrame:
    """The labelled patients of the test part, which is MEDS's `held_out`."""
    cohort, predictions = scored.cohort, scored.predictions
    timed = cohort.spec.outcome and cohort.spec.outcome.horizon
    if predictions is None or "probability" not in predictions.columns or timed:
        raise PhenoloopError("meds-evaluation needs a model of a binary outcome. Leave --meds out.")
    patients = scored.members.with_columns(predictions["probability"])
    held_out = patients.filter(LABELLED & (pl.col("split") == "test"))
    if cohort.outcome_kind != BINARY or not cohort.spec.index or held_out.is_empty():
        raise PhenoloopError(
            "meds-evaluation needs test patients with index dates and binary labels. Use a cohort "
            "with an `index` and an `outcome`, and leave out --as-of and --dataset."
        )
    return held_out.select(
        subject_ids(held_out["patient_id"], "MEDS"),
        prediction_time=prediction_time(cohort),
        boolean_value=pl.col("label").cast(pl.Boolean),
        # Its schema makes each of these optional, and its evaluation reads both.
        predicted_boolean_value=pl.col("probability") >= 0.5,
        predicted_boolean_probability=pl.col("probability").cast(pl.Float32),
    ).sort("subject_id", "prediction_time")
