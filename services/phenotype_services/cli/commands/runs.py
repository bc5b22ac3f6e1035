"""`phenoloop runs`."""

from dataclasses import asdict

import click

from phenotype_services.cli.common import Invocation, invocation, note, table


@click.command("runs")
@click.argument("run", type=click.IntRange(1, 2**31 - 1), required=False)
@click.option("--limit", type=click.IntRange(1), default=20, show_default=True)
@invocation
def command(call: Invocation, run: int | None, limit: int) -> None:
    """List the runs of pipelines, the newest first, or show the report of RUN.

    The list begins with any schedule that is overdue.
    """
    from phenotype_flows.webhook import send_alerts
    from phenotype_lib.runs import get_run, list_runs
    from phenotype_lib.runs.text import overdue_text, run_text, starter
    from phenotype_lib.runs.timetable import list_schedules

    if run:
        one = get_run(call.workspace, run)
        call.emit(asdict(one), run_text(one, call.workspace.gate))
        return
    found, schedules = list_runs(call.workspace, limit=limit), list_schedules(call.workspace)
    header = ["run", "pipeline", "state", "as of", "started", "by", "notes", "error"]
    rows = [
        (r.id, r.pipeline, r.state, r.as_of, r.started_at, starter(r), len(r.notes), r.error)
        for r in found
    ]
    none = "No runs yet. Start one with `phenoloop run pipeline.yaml`."
    late = [overdue_text(each) for each in schedules if each.overdue]
    call.emit(
        {"runs": list(map(asdict, found)), "schedules": list(map(asdict, schedules))},
        "\n\n".join([*late, table(header, rows) if found else none]),
    )
    for fault in send_alerts(call.workspace):
        note(fault)
