"""Keeps a Prefect deployment for each of the workspace's schedules."""

import os
from importlib.metadata import version
from pathlib import Path

from prefect import get_client
from prefect.client.schemas.actions import DeploymentScheduleCreate
from prefect.client.schemas.filters import (
    FlowRunFilter,
    FlowRunFilterDeploymentId,
    FlowRunFilterState,
    FlowRunFilterStateType,
)
from prefect.client.schemas.objects import StateType, VersionInfo
from prefect.client.schemas.schedules import CronSchedule
from prefect.deployments.runner import EntrypointType, RunnerDeployment

from phenotype_flows.connection import connected
from phenotype_flows.cron import first_due
from phenotype_flows.deployments import adopt_deployments, deployment_name, deployments, work_pool
from phenotype_flows.pipeline import pipeline_flow
from phenotype_lib.runs import timetable
from phenotype_lib.runs.plan import plan, require_own_folder
from phenotype_lib.runs.spec import read_pipeline
from phenotype_lib.runs.timetable import Schedule
from phenotype_lib.workspace import Workspace


def add_schedule(
    workspace: Workspace, path: str | os.PathLike[str], *, cron: str, timezone: str, user: str
) -> Schedule:
    """Register a pipeline, pinned to today's versions. This replaces its earlier schedule."""
    first_due(cron, timezone)  # a slip shows before Prefect has started
    pipeline = read_pipeline(path)
    versions = [ref for step in plan(workspace, pipeline) for ref in step.versions]
    with connected(workspace):
        adopt_deployments(workspace)
        require_own_folder(workspace, pipeline)
        due = first_due(cron, timezone)
        schedule = Schedule(str(pipeline.file), cron, timezone, versions, user, due)
        _withdraw(workspace, schedule.pipeline)
        _deploy(workspace, schedule)
        timetable.keep_schedule(workspace, schedule)
    return schedule


def remove_schedule(workspace: Workspace, path: str | os.PathLike[str], *, user: str) -> None:
    file = str(Path(path).resolve())
    with connected(workspace):
        adopt_deployments(workspace)
        _withdraw(workspace, file)
    timetable.drop_schedule(workspace, file, user=user)


def list_schedules(workspace: Workspace) -> list[Schedule]:
    with connected(workspace):
        adopt_deployments(workspace)
    return timetable.list_schedules(workspace)


def resume_schedules(workspace: Workspace) -> list[Schedule]:
    """Deploy each schedule afresh, and start one run of each that is owed any.

    Nothing that a stopped worker left in Prefect then matters: a backlog of late runs, a slot
    that was never given back, or a lost database.
    """
    adopt_deployments(workspace)
    found = timetable.list_schedules(workspace)
    for schedule in found:
        _withdraw(workspace, schedule.pipeline)
        _deploy(workspace, schedule)
        if timetable.is_owed(workspace, schedule):
            start_now(workspace, schedule)
    return found


def start_now(workspace: Workspace, schedule: Schedule) -> None:
    if deployment := deployments(workspace).get(schedule.pipeline):
        with get_client(sync_client=True) as client:
            client.create_flow_run_from_deployment(deployment.id)


def _deploy(workspace: Workspace, schedule: Schedule) -> None:
    """The pipeline's own lock keeps its runs apart. Prefect's limit would outlast a killed run."""
    times = CronSchedule(cron=schedule.cron, timezone=schedule.timezone)
    deployment = RunnerDeployment.from_flow(
        pipeline_flow,
        name=deployment_name(workspace, schedule.pipeline),
        schedules=[DeploymentScheduleCreate(schedule=times, slug="cron")],
        parameters={
            "workspace": str(workspace.root),
            "pipeline": schedule.pipeline,
            "timezone": schedule.timezone,
            "versions": schedule.versions,
        },
        entrypoint_type=EntrypointType.MODULE_PATH,
        work_pool_name=work_pool(workspace),
    )
    # Left to itself, Prefect records the git remote and last commit of the current folder.
    ours = VersionInfo(type="prefect:simple", version=version("phenoloop"))
    deployment.apply(version_info=ours)


def _withdraw(workspace: Workspace, pipeline: str) -> None:
    """With its runs that have not started: a worker would spend a poll on cancelling each."""
    if not (deployment := deployments(workspace).get(pipeline)):
        return
    waiting = FlowRunFilter(
        deployment_id=FlowRunFilterDeploymentId(any_=[deployment.id]),
        state=FlowRunFilterState(type=FlowRunFilterStateType(any_=[StateType.SCHEDULED])),
    )
    with get_client(sync_client=True) as client:
        client.delete_deployment(deployment.id)
        while runs := client.read_flow_runs(flow_run_filter=waiting):
            for run in runs:
                client.delete_flow_run(run.id)
