"""`phenoloop runs`."""

from dataclasses import asdict

import click

from phenotype_services.cli.common import Invocation, invocation, table


@click.command("runs")
@click.argument("run", type=click.IntRange(1, 2**31 - 1), required=False)
@click.option("--limit", type=click.IntRange(1), default=20, show_default=True)
@invocation
def command(call: Invocation, run: int | None, limit: int) -> None:
    """List the runs of pipelines, the newest first, or show the report of RUN."""
    from phenotype_lib.runs import get_run, list_runs
    from phenotype_lib.runs.text import run_text

    if run:
        one = get_run(call.workspace, run)
        call.emit(asdict(one), run_text(one))
        return
    found = list_runs(call.workspace, limit=limit)
    rows = [(r.id, r.pipeline, r.state, r.as_of, r.started_at, r.error) for r in found]
    call.emit(
        {"runs": [asdict(each) for each in found]},
        table(["run", "pipeline", "state", "as of", "started", "error"], rows)
        if found
        else "No runs yet. Start one with `phenoloop run pipeline.yaml`.",
    )
