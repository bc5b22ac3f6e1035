"""Finds the weights that tell of a few patients. With few inputs, they determine the counts."""

import polars as pl

from phenotype_lib.cohort import cohort_by_id
from phenotype_lib.library.entries import Entry
from phenotype_lib.models import assessment
from phenotype_lib.models.assessment import InputCounts
from phenotype_lib.models.model import COVARIATE, Input, Model
from phenotype_lib.models.performance import has_small_cell
from phenotype_lib.models.training import TRAINING
from phenotype_lib.workspace import Workspace, artefacts
from phenotype_lib.workspace.schema.core import artefacts as stored


def small_inputs(workspace: Workspace, entry: Entry) -> list[Input] | None:
    """The inputs whose table against the outcome has a small cell, among training patients.
    A weight cannot be rounded like a count: the model would score differently.

    None if the model has no small cell, or was not fitted on this workspace's patients.
    """
    if entry.kind != "model":
        return None
    model, gate = Model.of(entry), workspace.gate
    if not (assessed := assessment.stored(workspace, entry)):
        unchecked = "cohort_hash" in entry.provenance.origin and not gate.is_exact
        return list(model.inputs) if unchecked else None
    training = assessed["training"]

    def is_small(having: InputCounts | None) -> bool:
        return assessment.has_small_table(having, training, gate) if having else not gate.is_exact

    if has_small_cell(training, gate):
        return list(model.inputs)
    return [
        each
        for each, having in zip(model.inputs, training["inputs"], strict=True)
        if (each.kind != COVARIATE and is_small(having))
        or (
            (each.kind, each.name) == (COVARIATE, "sex")
            and is_small(training.get("female") or _women(workspace, entry))
        )
    ] or None


def _women(workspace: Workspace, entry: Entry) -> InputCounts | None:
    """For a model that was stored without this count: from its cohort, while that is kept."""
    found = artefacts.where(workspace, stored.c.hash == entry.provenance.origin.get("cohort_hash"))
    if not found:
        return None
    cohort = cohort_by_id(workspace, found[-1].id)
    labels = cohort.patients().filter(TRAINING, pl.col("sex") == "F")["label"]
    cases = int(labels.sum()) if cohort.outcome_kind == "binary" else 0
    return {"patients": len(labels), "positive_patients": cases}
