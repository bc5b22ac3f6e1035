"""How close some concepts are to the true ones, and how well they predict, on the test patients."""

from collections.abc import Sequence

import numpy as np

from phenotype_lib.code_similarity.curation_data import TEST, TRAIN, VALID, Array, CurationData
from phenotype_lib.curation.truth import TrueConcept
from phenotype_lib.models import c2y, metrics

Figures = dict[str, float | None]


def mean_and_sd(restarts: Sequence[Figures], key: str) -> tuple[float | None, float | None]:
    """Over the restarts that have the figure."""
    values = [value for figures in restarts if (value := figures.get(key)) is not None]
    return (float(np.mean(values)), float(np.std(values))) if values else (None, None)


def true_flags(data: CurationData, truth: Sequence[TrueConcept]) -> Array:
    """Patients × concepts."""
    return np.column_stack([data.holds(t.columns, t.threshold, t.unit) for t in truth])


def measure(data: CurationData, truth: Sequence[TrueConcept], holds: Array) -> Figures:
    """`holds` is patients × concepts. c2y is fitted on it."""
    test = data.split == TEST
    true, found = true_flags(data, truth)[test], holds[test]
    hits, real, claimed = (true & found).sum(axis=0), true.sum(axis=0), found.sum(axis=0)
    return {
        "concept_accuracy": _mean(true == found),
        "concept_recall": _mean(hits[real > 0] / real[real > 0]),
        "concept_precision": _mean(hits[claimed > 0] / claimed[claimed > 0]),
        **_downstream(data, holds),
    }


def list_figures(
    data: CurationData, truth: Sequence[TrueConcept], lists: Sequence[Sequence[str]]
) -> Figures:
    """Of the lists themselves, with the codes that nobody here has."""
    true = [concept.listed(data) for concept in truth]
    hits = np.array([len(a.intersection(b)) for a, b in zip(true, lists, strict=True)])
    return {
        "code_recall": _mean(hits / [len(each) for each in true]),
        "code_precision": _mean(hits / [max(len(each), 1) for each in lists]),
    }


def _downstream(data: CurationData, inputs: Array) -> Figures:
    if (labels := data.labels) is None:
        return dict.fromkeys(["downstream_accuracy", "auc", "valid_auc"])
    if data.covariates is not None:
        inputs = np.hstack([inputs, data.covariates])
    train, valid, test = ((data.split == part) & (labels >= 0) for part in (TRAIN, VALID, TEST))
    fit = c2y.fit_logistic(*c2y.collapse(inputs[train], labels[train]))
    chance = fit.probability(inputs[test])
    return {
        "downstream_accuracy": metrics.balanced_accuracy(
            chance > labels[train].mean(), labels[test]
        ),
        "auc": metrics.auroc(chance, labels[test]),
        "valid_auc": metrics.auroc(fit.score(inputs[valid]), labels[valid]),
    }


def _mean(values: Array) -> float | None:
    return float(values.mean()) if values.size else None
