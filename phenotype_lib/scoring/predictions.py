"""Scores as the columns that users read."""

from phenotype_lib.models.c2y import Floats
from phenotype_lib.models.feature_extraction import ModelInputs
from phenotype_lib.models.metrics import Z95
from phenotype_lib.models.model import NUMERIC, Model


def prediction_columns(model: Model, extracted: ModelInputs) -> dict[str, Floats]:
    """The first is the prediction. A numeric one has a 95% interval for the patient's value."""
    score = extracted.prediction(model)
    if model.outcome != NUMERIC:
        return {"probability": score}
    if model.residual_sd is None:
        return {"prediction": score}
    margin = Z95 * model.residual_sd
    return {"prediction": score, "lower": score - margin, "upper": score + margin}
