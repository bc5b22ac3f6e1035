"""The process that fires a workspace's schedules."""

import asyncio
import signal
from collections.abc import Callable
from contextlib import suppress

from prefect.workers.process import ProcessWorker

from phenotype_flows.connection import connected, standing_server
from phenotype_flows.schedules import Schedule, registered, work_pool
from phenotype_lib.workspace import Workspace


def work(workspace: Workspace, *, port: int, ready: Callable[[list[Schedule]], None]) -> None:
    """Run scheduled pipelines, one at a time, until interrupted or terminated."""
    with standing_server(workspace, port), connected(workspace, quiet=False):
        pool = work_pool(workspace)
        ready(registered(workspace))
        with suppress(asyncio.CancelledError, KeyboardInterrupt):
            asyncio.run(_poll(pool))


async def _poll(pool: str) -> None:
    polling = asyncio.create_task(ProcessWorker(work_pool_name=pool, limit=1).start())
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, polling.cancel)
    await polling
