"""A pipeline's file as one flow: ingest, build, apply and publish."""

import os
import sys
from datetime import date, datetime
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from prefect import flow
from prefect.artifacts import create_markdown_artifact
from prefect.client.schemas.objects import FlowRun, State

from phenotype_flows.connection import connected
from phenotype_flows.steps import Json, apply_flow, build_flow, ingest_flow, publish_flow
from phenotype_flows.webhook import notify
from phenotype_lib.dataset import open_dataset
from phenotype_lib.errors import private_errors
from phenotype_lib.runs import Run
from phenotype_lib.runs.plan import plan, require_files
from phenotype_lib.runs.record import record_run
from phenotype_lib.runs.report import run_report
from phenotype_lib.runs.spec import read_pipeline, slug
from phenotype_lib.runs.text import report_text
from phenotype_lib.tables import parse_day
from phenotype_lib.workspace import Workspace


def run_pipeline(
    workspace: Workspace, path: str | os.PathLike[str], *, as_of: date | str | None = None
) -> Run:
    """Run a pipeline through Prefect, and return its record and report."""
    day = parse_day(as_of, "--as-of") if as_of else None
    file = read_pipeline(path).file  # a slip in the file shows before Prefect has started
    with connected(workspace):
        return pipeline_flow(str(workspace.root), str(file), day)


def _tell_worker(flow: Any, flow_run: FlowRun, state: State) -> None:
    """A scheduled run's line in the worker's log, which others may read: it gives no cause."""
    if flow_run.deployment_id:
        pipeline, outcome = flow_run.parameters["pipeline"], state.type.value.lower()
        print(f"A run of {pipeline} has {outcome}. See `phenoloop runs`.", file=sys.stderr)


@flow(
    name="phenoloop-pipeline",
    persist_result=False,
    on_completion=[_tell_worker],
    on_failure=[_tell_worker, notify],
    on_crashed=[_tell_worker, notify],
)
def pipeline_flow(
    workspace: str,
    pipeline: str,
    as_of: date | None = None,
    timezone: str | None = None,
    versions: list[str] | None = None,
) -> Run:
    """With `timezone` and no `as_of`, dated data is scored as of today in that zone.

    `versions` are those of the model or concepts that a schedule has pinned.
    """

    def work(previous: Run | None) -> Json:
        report = _steps(opened, pipeline, day, versions, previous, if_dated=not as_of)
        text = report_text(report, markdown=True)
        create_markdown_artifact(text, key=slug(pipeline), description="Report of the run")
        return report

    with private_errors():
        opened = Workspace(workspace)
        day = as_of or (datetime.now(ZoneInfo(timezone)).date() if timezone else None)
        return record_run(opened, pipeline, day, work)


def _steps(
    workspace: Workspace,
    file: str,
    day: date | None,
    versions: list[str] | None,
    previous: Run | None,
    *,
    if_dated: bool,
) -> Json:
    """Each step is a task of this one flow: a flow of its own would cost a third of a second."""
    pipeline, root = read_pipeline(file), str(workspace.root)
    require_files(pipeline)
    planned = plan(workspace, pipeline, versions)
    loads = [
        ingest_flow.fn(root, _text(load.path), load.name, load.format, load.options)
        for load in pipeline.loads
    ]
    cohort = manifest = None
    if planned.dataset:
        if if_dated and not open_dataset(workspace, planned.dataset).dated:
            day = None
        cohort = build_flow.fn(root, str(pipeline.cohort), day)
    if cohort and pipeline.out:
        chosen: dict[str, Any] = {"concepts": planned.versions}
        if pipeline.model:
            chosen = {"model": planned.versions[0]}
        manifest = apply_flow.fn(
            root,
            cohort["artefact"],
            str(pipeline.out),
            allow_missing=pipeline.allow_missing,
            **chosen,
        )
    if pipeline.publish:
        publish_flow.fn(root, str(pipeline.publish))
    last = previous.report if previous else None
    return run_report(workspace.gate, loads=loads, cohort=cohort, manifest=manifest, previous=last)


def _text(path: Path | None) -> str | None:
    return str(path) if path else None
