"""The manifest of one scoring: what made it, and the aggregates that runs are compared by."""

from itertools import pairwise
from typing import NotRequired

import numpy as np
from typing_extensions import TypedDict

from phenotype_lib.cohort.report import AttritionStep
from phenotype_lib.core.records import Counted, Episodes, Number
from phenotype_lib.core.small_cells import Gate
from phenotype_lib.engine.row_owners import RowOwners
from phenotype_lib.library.provenance import Baseline
from phenotype_lib.models.c2y import Floats
from phenotype_lib.models.model import NUMERIC, Model
from phenotype_lib.scoring.choice import ModelUsed

# Finer where the risks of a rare outcome lie.
PROBABILITY_EDGES = (0, 0.01, 0.02, 0.05, *(tenth / 10 for tenth in range(1, 11)))


Bin = TypedDict("Bin", {"from": float | None, "to": float | None, "patients": Counted})


class ScoreSummary(TypedDict):
    mean: float | None
    histogram: list[Bin]


class Hashed(TypedDict):
    name: str
    hash: str


class DatasetUsed(Hashed):
    revision: Number
    data_end: str | None


class ConceptUsed(Hashed):
    version: Number | None
    patients: Counted


class ApplyManifest(TypedDict):
    format: Number
    created_at: str
    as_of: str | None
    draft: bool
    dataset: DatasetUsed
    cohort: Hashed
    model: ModelUsed | None
    patients: Counted
    episodes: NotRequired[Episodes]
    attrition: list[AttritionStep]
    concepts: list[ConceptUsed]
    scores: ScoreSummary | None
    data: Baseline
    warnings: list[str]
    incomparable_events: NotRequired[dict[str, Counted]]
    files: NotRequired[list[str]]


def score_summary(model: Model, predictions: Floats, owners: RowOwners) -> ScoreSummary:
    """The bins depend on the model alone, so that runs can be compared. None is an open end."""
    edges: list[float | None] = list(PROBABILITY_EDGES)
    if model.outcome == NUMERIC:
        step = (model.residual_sd or 1.0) / 2
        inner = {float(f"{model.intercept + n * step:.4g}") for n in range(-6, 7)}
        edges = [None, *sorted(inner), None]
    bins = np.searchsorted(np.array(edges[1:-1], float), predictions, side="right")
    counts = owners.per_column(np.arange(len(bins)), bins, len(edges) - 1)
    return {
        "mean": float(predictions.mean()) if len(predictions) else None,
        "histogram": [
            {"from": low, "to": high, "patients": int(count)}
            for (low, high), count in zip(pairwise(edges), counts, strict=True)
        ],
    }


def gated(manifest: ApplyManifest, gate: Gate) -> ApplyManifest:
    """A manifest as it may leave the workspace's owner."""
    shown = gate.covered(manifest, ApplyManifest)
    if scores := shown["scores"]:
        hidden = gate.hides(manifest["patients"])
        scores["mean"] = None if hidden else gate.figure(scores["mean"])
    return shown
