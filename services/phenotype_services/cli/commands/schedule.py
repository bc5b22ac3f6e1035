"""`phenoloop schedule`."""

from dataclasses import asdict
from pathlib import Path

import click

from phenotype_services.cli.common import FILE, Invocation, invocation
from phenotype_services.cli.schedule_text import schedules_text


@click.command("schedule")
@click.argument("pipeline", type=FILE, required=False)
@click.option("--cron", metavar="EXPRESSION", help="When to run: '30 2 * * *' is 02:30 every day.")
@click.option("--timezone", default="UTC", show_default=True, help="Such as America/Chicago.")
@click.option("--remove", is_flag=True, help="End the pipeline's schedule.")
@invocation
def command(
    call: Invocation, pipeline: Path | None, cron: str | None, timezone: str, remove: bool
) -> None:
    """Run a pipeline on a schedule, pinned to today's model version.

    Without PIPELINE, list the schedules. `phenoloop worker` runs them.
    """
    if bool(pipeline) != bool(cron or remove) or (cron and remove):
        raise click.UsageError("Give PIPELINE with either --cron or --remove, or none of them.")
    from phenotype_flows.deployments import FLOW_NAME, deployment_name
    from phenotype_flows.schedules import add_schedule, list_schedules, remove_schedule
    from phenotype_lib.runs.timetable import Schedule

    def shown(schedule: Schedule) -> dict[str, object]:
        name = deployment_name(call.workspace, schedule.pipeline)
        return {"deployment": f"{FLOW_NAME}/{name}"} | asdict(schedule)

    if pipeline and cron:
        added = add_schedule(call.workspace, pipeline, cron=cron, timezone=timezone, user=call.user)
        hint = "It runs while `phenoloop worker` is running."
        call.emit(shown(added), f"{schedules_text([added])}\n\n{hint}")
    elif pipeline:
        remove_schedule(call.workspace, pipeline, user=call.user)
        call.emit({"removed": str(pipeline)}, f"{pipeline} is no longer scheduled.")
    else:
        found = list_schedules(call.workspace)
        call.emit({"schedules": [shown(each) for each in found]}, schedules_text(found))
