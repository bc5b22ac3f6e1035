"""The aggregates of one scoring, for its manifest and for comparing runs."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import numpy as np

from phenotype_lib.core.small_cells import Gate
from phenotype_lib.models.c2y import Floats
from phenotype_lib.models.model import BINARY, Model
from phenotype_lib.models.performance import coarse

# Finer where the risks of a rare outcome lie.
PROBABILITY_EDGES = (0, 0.01, 0.02, 0.05, *(tenth / 10 for tenth in range(1, 11)))


def score_summary(model: Model, predictions: Floats) -> dict[str, Any]:
    """The bins depend on the model alone, so that runs can be compared. None is an open end."""
    edges: list[float | None] = list(PROBABILITY_EDGES)
    if model.outcome != BINARY:
        step = (model.residual_sd or 1.0) / 2
        inner = {float(f"{model.intercept + n * step:.4g}") for n in range(-6, 7)}
        edges = [None, *sorted(inner), None]
    bins = np.searchsorted(np.array(edges[1:-1], float), predictions, side="right")
    counts = np.bincount(bins, minlength=len(edges) - 1)
    return {
        "mean": float(predictions.mean()) if len(predictions) else None,
        "histogram": [
            {"from": low, "to": high, "patients": int(count)}
            for (low, high), count in zip(pairwise(edges), counts, strict=True)
        ],
    }


def gated(manifest: Mapping[str, Any], gate: Gate) -> dict[str, Any]:
    """A manifest as it may leave the workspace's owner."""
    shown = gate.cover(dict(manifest))
    if scores := shown["scores"]:
        scores["mean"] = None if shown["patients"] is None else coarse(scores["mean"], gate)
    return shown
