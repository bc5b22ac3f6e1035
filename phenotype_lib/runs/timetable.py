"""The schedules as the workspace keeps them, so that it can tell without Prefect which is late."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from sqlalchemy import select

from phenotype_lib.core.errors import NotFoundError
from phenotype_lib.runs.record import CRASHED, RUNNING, list_runs
from phenotype_lib.workspace import Workspace, audit
from phenotype_lib.workspace.schema.runs import runs, schedules

GRACE = timedelta(minutes=2)
"""For a free worker to see that a run is due, and start it."""
LONGEST_QUEUE = timedelta(hours=6)
"""For which a run may wait behind others."""


@dataclass(frozen=True)
class Schedule:
    pipeline: str
    cron: str
    timezone: str
    versions: list[str]
    user: str
    """Who registered it."""
    due_at: str
    """Of the earliest run that has not started."""
    overdue: bool = False


def list_schedules(workspace: Workspace, at: datetime | None = None) -> list[Schedule]:
    columns = [column for column in schedules.c if column.name != "alerted"]
    with workspace.db.connect() as db:
        rows = db.execute(select(*columns).order_by(schedules.c.pipeline)).mappings().all()
    at = at or datetime.now(UTC)
    return [
        Schedule(**row, overdue=_is_overdue(workspace, row["pipeline"], row["due_at"], at))
        for row in rows
    ]


def _is_overdue(workspace: Workspace, pipeline: str, due_at: str, at: datetime) -> bool:
    late = at - datetime.fromisoformat(due_at)
    if not GRACE < late <= LONGEST_QUEUE:
        return late > GRACE
    ahead = runs.c.scheduled | (runs.c.pipeline == pipeline)
    lately = runs.c.scheduled & (runs.c.finished_at > timestamp(at - GRACE))
    found = list_runs(workspace, (ahead & (runs.c.state == RUNNING)) | lately)
    return all(run.state == CRASHED for run in found)


def is_owed(workspace: Workspace, schedule: Schedule) -> bool:
    """Whether a run has fallen due, or the last one was cut off."""
    last = list_runs(workspace, runs.c.pipeline == schedule.pipeline, limit=1)
    cut_off = any(run.scheduled and run.state == CRASHED for run in last)
    return cut_off or schedule.due_at <= timestamp(datetime.now(UTC))


def keep_schedule(workspace: Workspace, schedule: Schedule) -> None:
    """This replaces the pipeline's earlier schedule."""
    row = {key: value for key, value in vars(schedule).items() if key != "overdue"}
    with workspace.db.begin() as db:
        db.execute(schedules.delete().filter_by(pipeline=schedule.pipeline))
        db.execute(schedules.insert().values(**row, alerted=False))
        detail = {"cron": schedule.cron, "versions": schedule.versions}
        audit.record(db, schedule.user, "schedule.add", schedule.pipeline, **detail)


def drop_schedule(workspace: Workspace, pipeline: str, *, user: str) -> None:
    with workspace.db.begin() as db:
        if not db.execute(schedules.delete().filter_by(pipeline=pipeline)).rowcount:
            raise NotFoundError(f"{pipeline} has no schedule. `phenoloop schedule` lists them.")
        audit.record(db, user, "schedule.remove", pipeline)


def set_due(workspace: Workspace, pipeline: str, due_at: str) -> None:
    change = schedules.update().filter_by(pipeline=pipeline).values(due_at=due_at, alerted=False)
    with workspace.db.begin() as db:
        db.execute(change)


def timestamp(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="seconds")
