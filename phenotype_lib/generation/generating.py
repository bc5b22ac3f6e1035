"""Checks the definitions against the data, runs them, and writes the private files."""

import json
import os
import uuid
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from phenotype_lib.cohort.data_checks import DataChecks
from phenotype_lib.cohort.external_labels import read_external_labels
from phenotype_lib.cohort.report import attrition
from phenotype_lib.cohort.selection import Selection
from phenotype_lib.core.executor import SERIAL, Executor
from phenotype_lib.core.outputs import replacing
from phenotype_lib.dataset import Dataset, open_dataset
from phenotype_lib.engine.needs import Needs
from phenotype_lib.generation.batches import BatchJob, Task, batches_of
from phenotype_lib.generation.definitions import Given, Refusals, read_definitions
from phenotype_lib.generation.report import GeneratedCohort, GenerateManifest
from phenotype_lib.scoring.scheduled_output import require_unscheduled
from phenotype_lib.vocabulary import load_vocabulary
from phenotype_lib.workspace import Workspace, audit, locks
from phenotype_lib.workspace.workspace import local_user

COHORT, ATTRITION, MANIFEST = FILES = ("cohort.parquet", "attrition.parquet", "generated.json")


def generate(
    workspace: Workspace,
    definitions: Sequence[Given],
    *,
    dataset: str,
    out: str | os.PathLike[str],
    partial: bool = False,
    user: str | None = None,
    pipeline: str | None = None,
    executor: Executor = SERIAL,
) -> GenerateManifest:
    """Write the members of each definition to `out`, and return what was done.

    One that cannot be run exactly stops it or, with `partial`, is left out. The files of an earlier
    run stand unless this one succeeds. A schedule's folder is refused, unless `pipeline` is the
    path of that schedule's file.
    """
    require_unscheduled(workspace, Path(out), but_for=pipeline)
    folder = f"cohort/{uuid.uuid4().hex}"
    with locks.using_store(workspace):
        data = open_dataset(workspace, dataset)
        vocabulary, refusals = load_vocabulary(workspace, data), Refusals()
        checks, names, tasks = DataChecks(data, vocabulary), [], []
        for each in read_definitions(workspace, definitions, vocabulary, refusals):
            with refusals.noting(each.name):
                listed = read_external_labels(each.definition, labelled=True).edited(data)
                checks.require_fit(each.definition, listed)
                selection = Selection(each.definition, data, None, labelled=True)
                tasks.append(Task(each.number, selection, listed))
                names.append(each.name)
        if not (partial and tasks):
            refusals.require_none(others=bool(tasks))
        needs = Needs.of_cohorts((task.selection.spec for task in tasks), checks.code_ids)
        job = BatchJob(folder, data, tasks, needs, checks.id_type(task.listed for task in tasks))
        try:
            tallies = executor.map(job, batches_of(data), "Generating cohorts")
            manifest = GenerateManifest(
                dataset={
                    "name": data.name,
                    "revision": data.artefact.revision,
                    "hash": data.artefact.hash,
                },
                vocabulary=vocabulary.release,
                cohorts=[_cohort(data, *row) for row in zip(names, tasks, *tallies, strict=True)],
                refused=refusals.found,
                warnings=checks.warnings,
                files=list(FILES),
            )
            _write(workspace, folder, manifest, Path(out), user or local_user())
        finally:
            workspace.store.remove(folder)
    return manifest


def _cohort(dataset: Dataset, name: str, task: Task, *tallies: Counter[str]) -> GeneratedCohort:
    steps = attrition(task.selection, dataset, sum(tallies, Counter[str]()))
    return GeneratedCohort(
        cohort_definition_id=task.number,
        name=name,
        patients=steps[-1]["patients"],
        episodes=steps[-1].get("episodes", steps[-1]["patients"]),
        attrition=steps,
    )


def _write(
    workspace: Workspace, folder: str, manifest: GenerateManifest, out: Path, user: str
) -> None:
    store, cohorts = workspace.store, manifest["cohorts"]
    steps = [
        (each["cohort_definition_id"], each["name"], n, s["step"], s["patients"], s.get("episodes"))
        for each in cohorts
        for n, s in enumerate(each["attrition"])
    ]
    columns = {"cohort_definition_id": int, "name": str, "step": int, "description": str}
    table = pl.DataFrame(steps, columns | {"patients": int, "episodes": int}, orient="row")
    with replacing(out, FILES) as new:
        stamp = {"phenoloop": json.dumps({"dataset": manifest["dataset"]})}
        store.scan(store.files(folder)).sink_parquet(
            new / COHORT, compression="lz4", statistics=False, metadata=stamp
        )
        table.write_parquet(new / ATTRITION)
        (new / MANIFEST).write_text(json.dumps(manifest, indent=1) + "\n")
        with workspace.db.begin() as db:
            detail = {"used": [each["name"] for each in cohorts], "out": str(out.resolve())}
            audit.record(db, user, "generate", manifest["dataset"]["name"], **detail)
