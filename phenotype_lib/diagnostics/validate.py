"""Compares concepts, rules and library cohorts with a file of true labels."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NotRequired

import polars as pl
from typing_extensions import TypedDict

from phenotype_lib import library
from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.core.executor import SERIAL, Executor
from phenotype_lib.core.hashing import content_hash
from phenotype_lib.core.records import Counted
from phenotype_lib.core.small_cells import EXACT
from phenotype_lib.dataset import stable_hash
from phenotype_lib.diagnostics.accuracy import Agreement, agreement, cells_of
from phenotype_lib.diagnostics.intervals import Interval
from phenotype_lib.diagnostics.missed_codes import MissedCode, missed_codes, to_propose
from phenotype_lib.diagnostics.population import PopulationName, choose_population, described
from phenotype_lib.diagnostics.reference import judged_against
from phenotype_lib.diagnostics.validation_results import (
    StoredValidation,
    Tables,
    tables_of,
)
from phenotype_lib.library.evidence import VALIDATION
from phenotype_lib.models.groups import by_band
from phenotype_lib.tables import write_csv
from phenotype_lib.vocabulary import load_vocabulary
from phenotype_lib.workspace import Workspace, audit

SAMPLE_SIZE = 50
File = str | os.PathLike[str]


class ValidatedDefinition(Tables):
    ref: str
    kind: str
    hash: str
    missed_codes: list[MissedCode]


class DefinitionComparison(Agreement):
    first: str
    second: str
    held_out: Agreement


class Disagreements(TypedDict):
    file: str
    patients: Counted
    """In the training part, from which the sample is drawn."""
    drawn_patients: Counted


class Validation(PopulationName):
    patients: Counted
    cases: Counted
    notes: list[str]
    definitions: list[ValidatedDefinition]
    comparisons: list[DefinitionComparison]
    """Of the first definition with each other one."""
    disagreements: Disagreements | None
    sensitivity: NotRequired[Interval]
    """With the next three: those of the definition, if there is only one."""
    specificity: NotRequired[Interval]
    ppv: NotRequired[Interval]
    npv: NotRequired[Interval]


def validate(
    workspace: Workspace,
    refs: Sequence[str],
    *,
    reference: File,
    user: str,
    column: str | None = None,
    dataset: str | None = None,
    cohort: str | None = None,
    disagreements: File | None = None,
    size: int = SAMPLE_SIZE,
    known_as: str | None = None,
    executor: Executor = SERIAL,
) -> Validation:
    """With exact counts. Each definition's tables are attached to its hash.

    `disagreements` is a private CSV file to write, of up to `size` patients. A result replaces
    that of an earlier file at the same path or, for a passing copy, `known_as` the same.
    """
    entries = _entries(workspace, refs)
    if disagreements:
        _require_drawable(entries, Path(disagreements), size)
    population, path = choose_population(workspace, dataset, cohort), Path(reference)
    vocabulary = load_vocabulary(workspace, population.dataset)
    judged = judged_against(path, column, entries, population, vocabulary, executor)
    patients, names = judged.patients, [entry.ref for entry in entries]
    held_out = patients.filter(pl.col("split") == "test")
    missed = missed_codes(judged, names, population, vocabulary, executor)
    where = f"cohort {cohort}" if cohort else f"dataset {population.dataset.name}"
    report: Validation = {
        **described(population),
        "patients": patients.height,
        "cases": int(patients["label"].sum()),
        "notes": judged.notes,
        "definitions": [],
        "comparisons": [_compared(patients, held_out, names[0], other) for other in names[1:]],
        "disagreements": None,
    }
    if disagreements:
        report["disagreements"] = _draw(workspace, patients, names, Path(disagreements), size, user)
    for entry in entries:
        stored: StoredValidation = {
            "population": where,
            "file": content_hash([known_as or str(path.resolve()), column]),
            "labels": judged.hash,
            "cells": cells_of(patients["label"], patients[entry.ref]),
            "held_out": cells_of(held_out["label"], held_out[entry.ref]),
            "groups": [
                {"by": by, "group": group, "cells": cells_of(part["label"], part[entry.ref])}
                for by, group, part in by_band(patients)
            ],
            "missed_codes": to_propose(missed[entry.ref], workspace.gate),
        }
        library.attach(workspace, entry, kind=VALIDATION, content=stored, user=user)
        report["definitions"].append(
            {
                "ref": entry.ref,
                "kind": entry.kind,
                "hash": entry.hash,
                **tables_of(stored, EXACT),
                "missed_codes": missed[entry.ref],
            }
        )
    if len(entries) == 1:
        for key in ("sensitivity", "specificity", "ppv", "npv"):
            report[key] = report["definitions"][0][key]
    return report


def _entries(workspace: Workspace, refs: Sequence[str]) -> list[library.Entry]:
    entries = [library.get(workspace, ref, or_draft=True) for ref in refs]
    if not entries:
        raise PhenoloopError("Name a concept, a rule or a cohort of the library.")
    for place, entry in enumerate(entries):
        if entry.kind == "model":
            raise PhenoloopError(
                f"{entry.ref} is a model, which gives risks. Name a concept, a rule or a cohort."
            )
        if entry.ref in (each.ref for each in entries[:place]):
            raise PhenoloopError(f"{entry.ref} is named twice. Write NAME@V or NAME@draft.")
    return entries


def _require_drawable(entries: Sequence[library.Entry], out: Path, size: int) -> None:
    if len(entries) < 2:
        raise PhenoloopError("--disagreements needs two definitions. Name another.")
    if size < 1:
        raise PhenoloopError("A sample has at least one patient.")
    if out.exists():
        raise PhenoloopError(f"{out} exists. Name another file.")


def _compared(
    patients: pl.DataFrame, held_out: pl.DataFrame, first: str, other: str
) -> DefinitionComparison:
    whole, part = (agreement(t["label"], t[first], t[other]) for t in (patients, held_out))
    return {"first": first, "second": other, **whole, "held_out": part}


def _draw(
    workspace: Workspace, patients: pl.DataFrame, refs: list[str], out: Path, size: int, user: str
) -> Disagreements:
    """Reading these charts teaches as the missed codes do, so none is of the test part."""
    differing = patients.filter(
        pl.col("split") == "train", pl.any_horizontal(refs) != pl.all_horizontal(refs)
    )
    order = pl.Series(stable_hash(differing["patient_id"], "disagreements")).arg_sort()
    sample = differing[order.head(size)].select("patient_id", pl.col("label", *refs).cast(pl.Int8))
    with workspace.db.begin() as db:
        audit.record(db, user, "draw disagreements", refs[0], used=refs, out=str(out.resolve()))
        write_csv(sample, out)
    return {"file": str(out), "patients": differing.height, "drawn_patients": sample.height}
