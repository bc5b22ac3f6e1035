"""A pipeline's file as one flow, started by hand or by a schedule."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, date, datetime
from pathlib import Path

from prefect import flow
from prefect.artifacts import create_markdown_artifact
from prefect.client.schemas.objects import FlowRun, State
from prefect.runtime import flow_run as this_flow_run

from phenotype_flows.connection import connected
from phenotype_flows.cron import next_due
from phenotype_flows.deployments import FLOW_NAME, adopt_deployments
from phenotype_flows.sequence import run_steps
from phenotype_flows.webhook import TIMEOUT_SECONDS, send_alerts
from phenotype_lib.core.errors import private_errors
from phenotype_lib.runs import Run, get_run
from phenotype_lib.runs.plan import Request, by_hand, today_in
from phenotype_lib.runs.recorder import Recorder, recording
from phenotype_lib.runs.spec import read_pipeline, slug
from phenotype_lib.runs.text import report_text
from phenotype_lib.runs.timetable import Schedule, list_schedules, set_due
from phenotype_lib.tables import parse_day
from phenotype_lib.workspace import Workspace
from phenotype_lib.workspace.workspace import local_user


def run_pipeline(
    workspace: Workspace,
    path: str | os.PathLike[str],
    *,
    as_of: date | str | None = None,
    out: str | os.PathLike[str] | None = None,
) -> Run:
    """Run a pipeline through Prefect, and return its record and report.

    `out` takes the place of the folder that the file names.
    """
    file = str(Path(path).resolve())
    with _recorded(workspace, file, local_user(), scheduled=False) as recorder:
        day = parse_day(as_of, "--as-of") if as_of else None
        read_pipeline(file)  # a slip in the file shows before Prefect has started
        with connected(workspace):
            adopt_deployments(workspace)
            folder = str(Path(out).resolve()) if out else None
            pipeline_flow(str(workspace.root), file, day, out=folder, run=recorder.id)
    return recorder.run


@contextmanager
def _recorded(workspace: Workspace, file: str, user: str, *, scheduled: bool) -> Iterator[Recorder]:
    try:
        with recording(workspace, file, user=user, scheduled=scheduled) as recorder:
            yield recorder
    except BaseException:
        _alert(workspace)
        raise


def _alert(workspace: Workspace) -> None:
    for fault in send_alerts(workspace, wait=TIMEOUT_SECONDS):
        print(fault, file=sys.stderr)


def _tell_worker(flow: object, flow_run: FlowRun, state: State) -> None:
    """A scheduled run's line in the worker's log, which others may read: it gives no cause."""
    if flow_run.deployment_id:
        pipeline, outcome = flow_run.parameters["pipeline"], state.type.value.lower()
        print(f"A run of {pipeline} has {outcome}. See `phenoloop runs`.", file=sys.stderr)
        _alert(Workspace(flow_run.parameters["workspace"]))


@flow(
    name=FLOW_NAME,
    persist_result=False,
    on_completion=[_tell_worker],
    on_failure=[_tell_worker],
    on_crashed=[_tell_worker],
)
def pipeline_flow(
    workspace: str,
    pipeline: str,
    as_of: date | None = None,
    timezone: str | None = None,
    versions: list[str] | None = None,
    out: str | None = None,
    run: int | None = None,
) -> Run:
    """A schedule gives its `timezone`, in which dated data is scored as of today, and the
    `versions` that it has pinned. `run` is the id of a record that the caller has opened."""

    def work(recorder: Recorder) -> None:
        recorder.set(flow_run=this_flow_run.id, as_of=as_of and str(as_of))
        if schedule:
            _advance(opened, schedule)
        spec = read_pipeline(pipeline, out=out)
        if timezone:
            request = Request(as_of or today_in(timezone), if_dated=not as_of, versions=versions)
        else:
            request = by_hand(opened, spec, as_of)
        run_steps(recorder, spec, request)

    with private_errors():
        opened = Workspace(workspace)
        listed = list_schedules(opened) if timezone else []
        schedule = next((each for each in listed if each.pipeline == pipeline), None)
        if run:
            work(Recorder(opened, run))
        else:
            user = schedule.user if schedule else local_user()
            with _recorded(opened, pipeline, user, scheduled=bool(timezone)) as recorder:
                run = recorder.id
                work(recorder)
        done = get_run(opened, run)
        if done.report:
            text = report_text(done.report, markdown=True)
            create_markdown_artifact(text, key=slug(pipeline), description="Report of the run")
        return done


def _advance(workspace: Workspace, schedule: Schedule) -> None:
    """A worker starts a run some seconds early, so the clock alone may give the same time again."""
    after = max(datetime.now(UTC), this_flow_run.scheduled_start_time)
    set_due(workspace, schedule.pipeline, next_due(schedule.cron, schedule.timezone, after=after))
