"""The record of each run, and the lock that keeps runs of one pipeline apart."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

from sqlalchemy import ColumnElement, select

from phenotype_lib.errors import BusyError, NotFoundError, describe
from phenotype_lib.workspace import Workspace, locks
from phenotype_lib.workspace.database import now
from phenotype_lib.workspace.schema.runs import runs

RUNNING, COMPLETED, FAILED, CRASHED = "running", "completed", "failed", "crashed"


@dataclass(frozen=True)
class Run:
    id: int
    pipeline: str
    """The path of the pipeline's file."""
    state: str
    as_of: str | None
    started_at: str
    finished_at: str | None
    report: dict[str, Any] | None
    """Has passed the small-cell gate."""
    error: str | None


def record_run(
    workspace: Workspace,
    pipeline: str,
    as_of: date | None,
    work: Callable[[Run | None], dict[str, Any]],
) -> Run:
    """Run `work`, which takes the last completed run and returns this run's report."""
    busy = f"Another run of {pipeline} has not finished. See `phenoloop runs`."
    # The wait outlasts a listing, which tries the lock to see whether a run is alive.
    with locks.hold(workspace, pipeline, busy=busy, wait=1), locks.using_store(workspace):
        same = runs.c.pipeline == pipeline
        _update(workspace, same & (runs.c.state == RUNNING), state=CRASHED)
        # With a day, a run scores those still at risk; without one, everybody ever selected.
        comparable = runs.c.as_of.is_not(None) if as_of else runs.c.as_of.is_(None)
        previous = _newest(workspace, 1, same, comparable, runs.c.state == COMPLETED)
        start = runs.insert().values(
            pipeline=pipeline, state=RUNNING, as_of=as_of and str(as_of), started_at=now()
        )
        with workspace.db.begin() as db:
            this = runs.c.id == db.scalar(start.returning(runs.c.id))
        try:
            report = work(next(iter(previous), None))
        except Exception as error:
            _update(workspace, this, state=FAILED, finished_at=now(), error=describe(error))
            raise
        _update(workspace, this, state=COMPLETED, finished_at=now(), report=report)
        return _newest(workspace, 1, this)[0]


def list_runs(workspace: Workspace, *, limit: int = 50) -> list[Run]:
    """The newest first. A run whose process has gone is shown as crashed."""
    return [_checked(workspace, run) for run in _newest(workspace, limit)]


def get_run(workspace: Workspace, run_id: int) -> Run:
    if found := _newest(workspace, 1, runs.c.id == run_id):
        return _checked(workspace, found[0])
    raise NotFoundError(f"There is no run {run_id}. List them with `phenoloop runs`.")


def _checked(workspace: Workspace, run: Run) -> Run:
    if run.state != RUNNING:
        return run
    try:
        with locks.hold(workspace, run.pipeline, busy="", shared=True):
            (run,) = _newest(workspace, 1, runs.c.id == run.id)
    except BusyError:
        return run
    return replace(run, state=CRASHED) if run.state == RUNNING else run


def _newest(workspace: Workspace, limit: int, *conditions: ColumnElement[bool]) -> list[Run]:
    query = select(runs).where(*conditions).order_by(runs.c.id.desc()).limit(limit)
    with workspace.db.connect() as db:
        return [Run(**row) for row in db.execute(query).mappings()]


def _update(workspace: Workspace, which: ColumnElement[bool], **values: Any) -> None:
    with workspace.db.begin() as db:
        db.execute(runs.update().where(which).values(values))
