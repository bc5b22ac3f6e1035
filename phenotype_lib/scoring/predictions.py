"""Scores as the columns that users read."""

from phenotype_lib.models.c2y import Floats, sigmoid
from phenotype_lib.models.metrics import Z95
from phenotype_lib.models.model import BINARY, Model


def prediction_columns(model: Model, score: Floats) -> dict[str, Floats]:
    """The first is the prediction. A numeric one has a 95% interval for the patient's value."""
    if model.outcome == BINARY:
        return {"probability": sigmoid(score)}
    if model.residual_sd is None:
        return {"prediction": score}
    margin = Z95 * model.residual_sd
    return {"prediction": score, "lower": score - margin, "upper": score + margin}
