"""`evaluate`: runs the methods, and writes the paper's tables and figures, and one more."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NotRequired

from typing_extensions import TypedDict

from phenotype_lib.code_similarity.for_curation import load_for_curation
from phenotype_lib.cohort import open_cohort
from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.core.executor import SERIAL, Executor
from phenotype_lib.core.hashing import content_hash
from phenotype_lib.core.records import Number
from phenotype_lib.curation.simulate import Restart, simulate
from phenotype_lib.curation.truth import read_truth
from phenotype_lib.experiments import figures
from phenotype_lib.experiments.compare_methods import MethodComparison
from phenotype_lib.experiments.methods import (
    BASELINES,
    MANUAL,
    METHODS,
    OURS,
    STRATEGIES,
    SUGGESTED,
)
from phenotype_lib.experiments.suggested_concepts import LABELS, compare_suggested
from phenotype_lib.experiments.tables import MethodRow, markdown, summarised
from phenotype_lib.models.looks_at_test_part import record_look
from phenotype_lib.workspace import Workspace

FORMAT = 1
MANUAL_IN_TABLE = 5
"""Codes a concept: where the paper's manual lists catch up with its method."""
SUGGESTED_CONCEPTS = 20
"""Or as many as the truth file has, if that is fewer."""
TABLES = ("table1.md", "table2.md", "table3.md")
FIGURES = ("figure3.png", "figure4.png", "figure5.png")


class Evaluation(TypedDict):
    format: Number
    cohort: str
    concepts: Number
    proposals: Number
    restarts: Number
    seed: Number
    table1: list[MethodRow]
    table2: list[MethodRow]
    table3: list[MethodRow]
    manual: list[MethodRow]
    files: NotRequired[list[str]]


def evaluate(
    workspace: Workspace,
    *,
    cohort: str,
    truth: str | os.PathLike[str],
    out: str | os.PathLike[str],
    methods: Sequence[str] | None = None,
    proposals: int = 10,
    restarts: int = 25,
    seed: int = 0,
    executor: Executor = SERIAL,
) -> Evaluation:
    """Returns the tables' rows, and the `files` that it wrote to the folder `out`."""
    chosen = _checked(methods)
    if min(proposals, restarts) < 1:
        raise PhenoloopError("An evaluation needs at least one proposal and one restart.")
    # As in the paper, every method predicts from codes alone.
    built = open_cohort(workspace, cohort)
    data = replace(load_for_curation(workspace, built), covariates=None)
    comparison = MethodComparison(data, read_truth(truth, data), proposals, restarts, seed)
    comparison.require_outcome()
    folder = Path(out)
    folder.mkdir(parents=True, exist_ok=True)

    run = partial(simulate, proposals=proposals, restarts=restarts, seed=seed, executor=executor)
    strategies = (name for name in STRATEGIES if name in chosen)
    runs = {name: run(data, comparison.truth, strategy=name).runs for name in strategies}
    results = {name: [run.figures for run in found] for name, found in runs.items()}
    results |= {name: comparison.baseline(name, executor) for name in BASELINES if name in chosen}
    rows = {name: summarised(name, METHODS[name], found) for name, found in results.items()}
    manual = [
        summarised(MANUAL, f"Manual, n = {size}", found)
        for size, found in enumerate(comparison.manual(executor) if MANUAL in chosen else [], 1)
    ]
    size = min(SUGGESTED_CONCEPTS, len(comparison.truth))
    suggested = (
        compare_suggested(data, comparison.truth, size, proposals) if SUGGESTED in chosen else {}
    )
    report = Evaluation(
        format=FORMAT,
        cohort=cohort,
        concepts=len(comparison.truth),
        proposals=proposals,
        restarts=restarts,
        seed=seed,
        table1=[rows[name] for name in (*OURS, *BASELINES) if name in rows],
        table2=[rows[name] for name in runs] + manual[:MANUAL_IN_TABLE][-1:],
        table3=[summarised(name, LABELS[name], [found]) for name, found in suggested.items()],
        manual=manual,
    )
    record_look(
        workspace,
        built,
        content_hash([list(chosen), proposals, restarts, seed, len(comparison.truth)]),
    )
    return report | {"files": _write(folder, report, runs)}


def _checked(methods: Sequence[str] | None) -> Sequence[str]:
    if unknown := [name for name in methods or () if name not in METHODS]:
        raise PhenoloopError(f"There is no method {unknown[0]!r}. Use: {', '.join(METHODS)}.")
    return methods or list(METHODS)


def _write(folder: Path, report: Evaluation, runs: Mapping[str, list[Restart]]) -> list[str]:
    """What a run with fewer methods cannot make is removed, lest it pass for this run's."""
    paths = [folder / name for name in (*TABLES, *FIGURES, "results.json")]
    for path in paths:
        path.unlink(missing_ok=True)
    for path, rows in zip(
        paths, (report["table1"], report["table2"], report["table3"]), strict=False
    ):
        if rows:
            path.write_text(markdown(rows) + "\n", encoding="utf-8")
    training, manual, coverage = (folder / name for name in FIGURES)
    shown = [name for name in OURS if name in runs] or list(runs)
    if labelled := {METHODS[name]: runs[name] for name in shown}:
        draw = partial(figures.draw_curves, labelled)
        draw("train_accuracy", training, "Training accuracy", "Downstream accuracy")
        draw("positives", coverage, "Coverage", "Positive concept labels in the test part")
    if report["manual"]:
        sessions = [row for row in report["table2"] if row["method"] in shown]
        figures.draw_manual(report["manual"], sessions, manual)
    paths[-1].write_text(json.dumps(report, indent=1) + "\n", encoding="utf-8")
    return [str(path) for path in paths if path.exists()]
