"""Pipelines as Prefect deployments, and the worker that runs them."""

import os
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from zoneinfo import available_timezones

from prefect import get_client
from prefect.client.schemas.actions import DeploymentScheduleCreate, WorkPoolCreate
from prefect.client.schemas.filters import WorkPoolFilter, WorkPoolFilterName
from prefect.client.schemas.objects import VersionInfo
from prefect.client.schemas.responses import DeploymentResponse
from prefect.client.schemas.schedules import CronSchedule
from prefect.deployments.runner import EntrypointType, RunnerDeployment
from prefect.exceptions import ObjectAlreadyExists
from prefect.workers.process import ProcessWorker

from phenotype_flows.connection import connected
from phenotype_flows.pipeline import pipeline_flow
from phenotype_lib.errors import NotFoundError, PhenoloopError
from phenotype_lib.hashing import content_hash
from phenotype_lib.runs.plan import plan
from phenotype_lib.runs.spec import read_pipeline, slug
from phenotype_lib.workspace import Workspace, audit


@dataclass(frozen=True)
class Schedule:
    deployment: str
    pipeline: str
    cron: str
    timezone: str
    versions: list[str]


def add_schedule(
    workspace: Workspace, path: str | os.PathLike[str], *, cron: str, timezone: str, user: str
) -> Schedule:
    """Register a pipeline, pinned to today's versions. This replaces its earlier schedule."""
    times, pipeline = _checked(cron, timezone), read_pipeline(path)
    versions = plan(workspace, pipeline).versions
    parameters = {
        "workspace": str(workspace.root),
        "pipeline": str(pipeline.file),
        "timezone": timezone,
        "versions": versions,
    }
    with connected(workspace):
        deployment = RunnerDeployment.from_flow(
            pipeline_flow,
            name=f"{slug(pipeline.file)}-{_tag(workspace)}",
            schedules=[DeploymentScheduleCreate(schedule=times, slug="cron")],
            parameters=parameters,
            concurrency_limit=1,
            entrypoint_type=EntrypointType.MODULE_PATH,
            work_pool_name=work_pool(workspace),
        )
        # Left to itself, Prefect records the git remote and last commit of the current folder.
        ours = VersionInfo(type="prefect:simple", version=version("phenoloop"))
        with get_client(sync_client=True) as client:
            deployment.apply(version_info=ours)
            added = _schedule_of(client.read_deployment_by_name(deployment.full_name))
    with workspace.db.begin() as db:
        audit.record(db, user, "schedule.add", str(pipeline.file), cron=cron, versions=versions)
    return added


def remove_schedule(workspace: Workspace, path: str | os.PathLike[str], *, user: str) -> None:
    file = str(Path(path).resolve())
    with connected(workspace), get_client(sync_client=True) as client:
        found = [each for each in _deployments(workspace) if each.parameters["pipeline"] == file]
        if not found:
            raise NotFoundError(f"{file} has no schedule. `phenoloop schedule` lists them.")
        client.delete_deployment(found[0].id)
    with workspace.db.begin() as db:
        audit.record(db, user, "schedule.remove", file)


def list_schedules(workspace: Workspace) -> list[Schedule]:
    with connected(workspace):
        return registered(workspace)


def registered(workspace: Workspace) -> list[Schedule]:
    """The schedules on the server that is connected."""
    return [_schedule_of(deployment) for deployment in _deployments(workspace)]


def work_pool(workspace: Workspace) -> str:
    """Make the workspace's own pool: on a shared server, no other's worker may take its runs."""
    pool = WorkPoolCreate(
        name=f"phenoloop-{_tag(workspace)}",
        type=ProcessWorker.type,
        base_job_template=ProcessWorker.get_default_base_job_template(),
    )
    with get_client(sync_client=True) as client, suppress(ObjectAlreadyExists):
        client.create_work_pool(pool)
    return pool.name


def _tag(workspace: Workspace) -> str:
    return content_hash(str(workspace.root))[:6]


def _deployments(workspace: Workspace) -> list[DeploymentResponse]:
    ours = WorkPoolFilter(name=WorkPoolFilterName(any_=[work_pool(workspace)]))
    with get_client(sync_client=True) as client:
        return client.read_deployments(work_pool_filter=ours)


def _schedule_of(deployment: DeploymentResponse) -> Schedule:
    crons = [s.schedule.cron for s in deployment.schedules if isinstance(s.schedule, CronSchedule)]
    given = deployment.parameters
    name = f"{pipeline_flow.name}/{deployment.name}"
    return Schedule(name, given["pipeline"], "; ".join(crons), given["timezone"], given["versions"])


def _checked(cron: str, timezone: str) -> CronSchedule:
    if timezone not in available_timezones():
        raise PhenoloopError(
            f"{timezone!r} is not a time zone. Write it as in Europe/Paris, America/Chicago or UTC."
        )
    try:
        return CronSchedule(cron=cron, timezone=timezone)
    except ValueError:
        raise PhenoloopError(
            f"{cron!r} is not a cron expression. Give minute, hour, day, month and weekday, "
            "in quotes: '30 2 * * *' is 02:30 every day."
        ) from None
