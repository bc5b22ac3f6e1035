"""`phenoloop worker`."""

import click

from phenotype_services.cli.common import Invocation, invocation, note
from phenotype_services.cli.schedule_text import schedules_text


@click.command("worker")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=0,
    help="The loopback port of the local Prefect server. Default: a free one.",
)
@invocation
def command(call: Invocation, port: int) -> None:
    """Run the scheduled pipelines until stopped.

    Starts a local Prefect server too, unless the setting prefect_url names one.
    """
    from phenotype_flows.worker import work

    waiting = "Waiting for scheduled runs. `phenoloop runs` shows them, and Ctrl-C stops."
    work(call.workspace, port=port, ready=lambda found: note(f"{schedules_text(found)}\n{waiting}"))
    call.emit({"stopped": True}, "Stopped.")
