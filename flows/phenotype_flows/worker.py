"""The process that fires a workspace's schedules."""

import asyncio
import signal
from collections.abc import Callable
from contextlib import suppress

from prefect.workers.process import ProcessWorker

from phenotype_flows.connection import connected, standing_server
from phenotype_flows.deployments import work_pool
from phenotype_flows.schedules import resume_schedules, start_now
from phenotype_flows.webhook import WATCH_SECONDS, send_alerts, watching
from phenotype_lib.runs.timetable import Schedule, list_schedules
from phenotype_lib.workspace import Workspace


def work(workspace: Workspace, *, port: int, ready: Callable[[list[Schedule]], None]) -> None:
    """Run scheduled pipelines, one at a time, until interrupted or terminated."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with (
        suppress(asyncio.CancelledError, KeyboardInterrupt),
        watching(workspace),
        standing_server(workspace, port),
        connected(workspace, quiet=False),
    ):
        send_alerts(workspace)  # of what was missed, before the next run makes it good
        ready(resume_schedules(workspace))
        asyncio.run(_poll(workspace, work_pool(workspace)))


async def _poll(workspace: Workspace, pool: str) -> None:
    polling = asyncio.create_task(ProcessWorker(work_pool_name=pool, limit=1).start())
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, polling.cancel)
    started: set[tuple[str, str]] = set()
    while not (await asyncio.wait([polling], timeout=WATCH_SECONDS))[0]:
        with suppress(Exception):  # the schedule stays overdue, and says so
            await asyncio.to_thread(_start_overdue, workspace, started)
    await polling


def _start_overdue(workspace: Workspace, started: set[tuple[str, str]]) -> None:
    """Prefect passes over a time that comes before it has seen the deployment, and does not
    repeat a run whose process died before the flow began."""
    for schedule in list_schedules(workspace):
        if schedule.overdue and (due := (schedule.pipeline, schedule.due_at)) not in started:
            start_now(workspace, schedule)
            started.add(due)
