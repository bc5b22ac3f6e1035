"""Measures of a model, on patients or on collapsed patterns.

Each takes a row's prediction, how many of its patients have the outcome (`cases`), and how many
it has in all (`totals`, one by default). A measure that is undefined is None.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from phenotype_lib.models.c2y import Floats

Z95 = 1.959963984540054


def _classes(cases: ArrayLike, totals: ArrayLike) -> tuple[Floats, Floats]:
    positive = np.asarray(cases, float)
    return positive, np.asarray(totals, float) - positive


def _by_rank(score: ArrayLike, cases: ArrayLike, totals: ArrayLike) -> tuple[Floats, Floats]:
    """The cases and the others at each distinct score, highest first."""
    rank = np.unique(-np.asarray(score, float), return_inverse=True)[1]
    positive, negative = _classes(cases, totals)
    return np.bincount(rank, positive).astype(float), np.bincount(rank, negative).astype(float)


def auroc(score: ArrayLike, cases: ArrayLike, totals: ArrayLike = 1.0) -> float | None:
    """The chance that a case outscores another patient, with ties counted as half.

    >>> auroc([0.1, 0.4, 0.4, 0.8], [0, 0, 1, 1])
    0.875
    """
    positive, negative = _by_rank(score, cases, totals)
    pairs = positive.sum() * negative.sum()
    return float(negative @ (positive.cumsum() - positive / 2) / pairs) if pairs else None


def clustered_auroc_error(score: Floats, label: Floats, patients: ArrayLike) -> float:
    """DeLong's standard error with each patient's episodes taken together (Obuchowski, 1997)."""
    rank = np.unique(-score, return_inverse=True)[1]
    positive, negative = _by_rank(score, label, 1.0)
    outscored = 1 - (negative.cumsum() - negative / 2) / negative.sum()
    outscoring = (positive.cumsum() - positive / 2) / positive.sum()
    area = positive @ outscored / positive.sum()
    influence = np.where(
        label, (outscored[rank] - area) / positive.sum(), (outscoring[rank] - area) / negative.sum()
    )
    sums = np.bincount(np.unique(patients, return_inverse=True)[1], influence)
    return math.sqrt(sums @ sums * len(sums) / max(len(sums) - 1, 1))


def auprc(score: ArrayLike, cases: ArrayLike, totals: ArrayLike = 1.0) -> float | None:
    """Average precision."""
    positive, negative = _by_rank(score, cases, totals)
    if not positive.any():
        return None
    steps = positive > 0
    precision = positive.cumsum()[steps] / (positive + negative).cumsum()[steps]
    return float(precision @ positive[steps] / positive.sum())


def brier(probability: ArrayLike, cases: ArrayLike, totals: ArrayLike = 1.0) -> float | None:
    positive, negative = _classes(cases, totals)
    chance = np.asarray(probability, float)
    everyone = positive.sum() + negative.sum()
    loss = positive @ (1 - chance) ** 2 + negative @ chance**2
    return float(loss / everyone) if everyone else None


def balanced_accuracy(
    predicted: ArrayLike, cases: ArrayLike, totals: ArrayLike = 1.0
) -> float | None:
    """The mean of sensitivity and specificity, for predictions of true or false."""
    return auroc(np.asarray(predicted, bool), cases, totals)


def r2(prediction: ArrayLike, truth: ArrayLike) -> float | None:
    """The share of variance explained. It takes one row for each patient."""
    values = np.asarray(truth, float)
    if not len(values) or values.min() == values.max():
        return None
    return float(1 - np.mean((values - np.asarray(prediction, float)) ** 2) / values.var())


def wilson(part: float, whole: float) -> tuple[float, float]:
    """Wilson's 95% interval for a share."""
    centre = (part + Z95**2 / 2) / (whole + Z95**2)
    half = Z95 * math.sqrt(part * (whole - part) / whole + Z95**2 / 4) / (whole + Z95**2)
    return max(centre - half, 0.0), min(centre + half, 1.0)
