"""The workspace's work pool and deployments, on the Prefect server that is connected."""

from contextlib import suppress
from datetime import UTC, datetime

from prefect import get_client
from prefect.client.schemas.actions import WorkPoolCreate
from prefect.client.schemas.filters import WorkPoolFilter, WorkPoolFilterName
from prefect.client.schemas.responses import DeploymentResponse
from prefect.client.schemas.schedules import CronSchedule
from prefect.exceptions import ObjectAlreadyExists

from phenotype_flows.cron import next_due
from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.core.hashing import content_hash
from phenotype_lib.runs.spec import slug
from phenotype_lib.runs.timetable import Schedule, keep_schedule, list_schedules
from phenotype_lib.workspace import Workspace
from phenotype_lib.workspace.workspace import local_user

FLOW_NAME = "phenoloop-pipeline"


def deployment_name(workspace: Workspace, pipeline: str) -> str:
    return f"{slug(pipeline)}-{_tag(workspace)}"


def work_pool(workspace: Workspace) -> str:
    """Make the workspace's own pool: on a shared server, no other's worker may take its runs."""
    from prefect.workers.process import ProcessWorker

    pool = WorkPoolCreate(
        name=_pool_name(workspace),
        type=ProcessWorker.type,
        base_job_template=ProcessWorker.get_default_base_job_template(),
    )
    with get_client(sync_client=True) as client, suppress(ObjectAlreadyExists):
        client.create_work_pool(pool)
    return pool.name


def deployments(workspace: Workspace) -> dict[str, DeploymentResponse]:
    """By the path of the pipeline."""
    ours = WorkPoolFilter(name=WorkPoolFilterName(any_=[_pool_name(workspace)]))
    with get_client(sync_client=True) as client:
        found = client.read_deployments(work_pool_filter=ours)
    return {each.parameters["pipeline"]: each for each in found}


def adopt_deployments(workspace: Workspace) -> None:
    """Take in the schedules that only Prefect knows. One that can never fire is left out."""
    known = {each.pipeline for each in list_schedules(workspace)}
    for pipeline, deployment in deployments(workspace).items():
        times = next((each.schedule for each in deployment.schedules), None)
        if pipeline not in known and isinstance(times, CronSchedule):
            zone, versions = (deployment.parameters[key] for key in ("timezone", "versions"))
            with suppress(PhenoloopError):
                due = next_due(times.cron, zone, after=datetime.now(UTC))
                adopted = Schedule(pipeline, times.cron, zone, versions, local_user(), due)
                keep_schedule(workspace, adopted)


def _pool_name(workspace: Workspace) -> str:
    return f"phenoloop-{_tag(workspace)}"


def _tag(workspace: Workspace) -> str:
    return content_hash(str(workspace.root))[:6]
