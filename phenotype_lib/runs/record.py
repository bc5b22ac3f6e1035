"""The record of each run."""

from dataclasses import dataclass, replace
from typing import Literal

from sqlalchemy import ColumnElement, RowMapping, select

from phenotype_lib.core.errors import BusyError, NotFoundError
from phenotype_lib.core.records import Number
from phenotype_lib.runs.report_records import RunReport
from phenotype_lib.workspace import Workspace, locks
from phenotype_lib.workspace.schema.runs import runs

RUNNING, COMPLETED, FAILED, CRASHED = "running", "completed", "failed", "crashed"
Kind = Literal["dataset", "cohort", "members", "scores", "site"]


@dataclass(frozen=True)
class Output:
    """Something that a step of the run had begun to work on."""

    kind: Kind
    name: str
    """Of the dataset or the cohort, or the path of the folder."""
    changed: bool | None
    """Null while its step runs, and if the process was killed during it."""


@dataclass(frozen=True)
class Note:
    step: str
    text: str | None
    """It may hold exact counts, so it is null without the patient-level permission."""


@dataclass(frozen=True)
class Run:
    id: Number
    pipeline: str
    """The path of the pipeline's file."""
    state: str
    as_of: str | None
    started_at: str
    finished_at: str | None
    report: RunReport | None
    """Of the steps that finished. Has passed the small-cell gate."""
    error: str | None
    user: str | None
    """Who started it, or registered its schedule."""
    scheduled: bool
    flow_run: str | None
    """Prefect's id for it."""
    outputs: list[Output] | None
    """Whatever is not listed was not touched. Null if the run kept no such account."""
    notes: list[Note]

    def without_exact_counts(self) -> "Run":
        return replace(self, error=None, notes=[Note(note.step, None) for note in self.notes])


def list_runs(workspace: Workspace, *conditions: ColumnElement[bool], limit: int = 50) -> list[Run]:
    """The newest first. A run whose process has gone is shown as crashed."""
    return [_checked(workspace, run) for run in stored_runs(workspace, limit, *conditions)]


def get_run(workspace: Workspace, run_id: int) -> Run:
    if found := list_runs(workspace, runs.c.id == run_id, limit=1):
        return found[0]
    raise NotFoundError(f"There is no run {run_id}. List them with `phenoloop runs`.")


def _checked(workspace: Workspace, run: Run) -> Run:
    if run.state != RUNNING:
        return run
    try:
        with locks.hold(workspace, run.pipeline, busy="", shared=True):
            (run,) = stored_runs(workspace, 1, runs.c.id == run.id)
    except BusyError:
        return run
    return replace(run, state=CRASHED) if run.state == RUNNING else run


def stored_runs(workspace: Workspace, limit: int, *conditions: ColumnElement[bool]) -> list[Run]:
    query = select(runs).where(*conditions).order_by(runs.c.id.desc()).limit(limit)
    with workspace.db.connect() as db:
        return [_run_of(row) for row in db.execute(query).mappings()]


def _run_of(row: RowMapping) -> Run:
    values = {key: value for key, value in row.items() if key != "alerted"}
    values["scheduled"] = bool(row["scheduled"])
    values["outputs"] = row["outputs"] and [Output(**each) for each in row["outputs"]]
    values["notes"] = [Note(**each) for each in row["notes"] or ()]
    return Run(**values)
