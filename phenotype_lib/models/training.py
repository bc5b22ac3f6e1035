"""Fits the weights of concepts and covariates on chosen patients."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.engine.row_owners import RowOwners
from phenotype_lib.engine.timeline import Flags, Integers
from phenotype_lib.models import c2y
from phenotype_lib.models.feature_extraction import ModelInputs
from phenotype_lib.models.model import BINARY, CONCEPT, COVARIATE, Model
from phenotype_lib.models.survival import Times
from phenotype_lib.models.survival_training import train_survival, why_unfit

LABELLED = pl.col("label").is_not_null()
TRAINING = LABELLED & (pl.col("split") == "train")
VALIDATION = LABELLED & (pl.col("split") == "valid")
UNFINISHED = (
    "The fit ran out of iterations before it converged, so its weights and intervals may be off."
)


@dataclass(frozen=True)
class Trained:
    model: Model
    errors: list[float]
    """The weights' standard errors."""
    cautions: tuple[str, ...]


def rows_where(features: ModelInputs, condition: pl.Expr) -> Flags:
    return features.members.select(condition.fill_null(False)).to_series().to_numpy()


def can_train(features: ModelInputs, rows: Flags, model: Model | None = None) -> bool:
    if model and model.survival:
        return not why_unfit(Times.of(features.members.filter(rows)), model.survival.horizon)
    return features.members["label"].filter(rows).n_unique() > 1


def train(model: Model, features: ModelInputs, rows: Flags) -> Trained:
    """The model with new weights. It has no code inputs."""
    if model.survival:
        model, errors, converged = train_survival(model, features, rows)
        return Trained(model, errors.tolist(), () if converged else (UNFINISHED,))
    if not can_train(features, rows):
        raise PhenoloopError(
            "The labelled training patients all have the same outcome, so there is nothing to "
            "fit. Widen the cohort or its outcome."
        )
    labels = features.members["label"].filter(rows).to_numpy().astype(float)
    patterns, sums, totals = _patterns(features, rows, labels)
    if model.outcome == BINARY:
        fit = c2y.fit_logistic(patterns, sums, totals, balanced=not model.calibrated)
        chance = fit.probability(patterns)
        errors = c2y.standard_errors(patterns, totals * chance * (1 - chance))
    else:
        fit = c2y.fit_linear(patterns, sums, totals)
        errors = c2y.standard_errors(patterns, totals)
    inputs = model.of_kind(CONCEPT) + model.of_kind(COVARIATE)
    weighted = [replace(e, weight=float(w)) for e, w in zip(inputs, fit.weights, strict=True)]
    model = replace(model, intercept=fit.intercept, inputs=tuple(weighted))
    if model.outcome != BINARY:
        residuals = features.score(model)[rows] - labels
        spread = float(np.sqrt(residuals @ residuals / max(len(labels) - len(inputs) - 1, 1)))
        model, errors = replace(model, residual_sd=spread), errors * spread
    if (patients := RowOwners.of(features.members).take(rows).numbers) is not None:
        # The sandwich is too narrow where few patients have an input, so it may only widen.
        errors = np.maximum(errors, _clustered_errors(model, features, rows, labels, patients))
    return Trained(model, errors.tolist(), () if fit.converged else (UNFINISHED,))


def _clustered_errors(
    model: Model, features: ModelInputs, rows: Flags, labels: c2y.Floats, patients: Integers
) -> c2y.Floats:
    inputs = np.hstack([features.concepts[rows], features.covariates[rows]])
    score, weight = features.score(model)[rows], np.ones(len(labels))
    if model.outcome != BINARY:
        spread = model.residual_sd or 1.0
        return spread * c2y.clustered_errors(inputs, weight, (labels - score) / spread, patients)
    if not model.calibrated:
        weight = 0.5 / np.where(labels, labels.mean(), 1 - labels.mean())
    chance = c2y.sigmoid(score)
    information, residuals = weight * chance * (1 - chance), weight * (labels - chance)
    return c2y.clustered_errors(inputs, information, residuals, patients)


def _patterns(features: ModelInputs, rows: Flags, labels: c2y.Floats) -> tuple[np.ndarray, ...]:
    """Collapsed as bits beside the covariates' bytes, so no patient's row is held as floats."""
    concepts, covariates = features.concepts[rows], features.covariates[rows]
    bits = np.packbits(concepts, axis=1)
    keys, sums, totals = c2y.collapse(np.hstack([bits, covariates.view(np.uint8)]), labels)
    flags = np.unpackbits(keys[:, : bits.shape[1]], axis=1, count=concepts.shape[1])
    values = keys[:, bits.shape[1] :].copy().view(float)
    return np.hstack([flags, values]) if values.size else flags, sums, totals
