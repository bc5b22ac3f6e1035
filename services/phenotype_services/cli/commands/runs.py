"""`phenoloop runs`."""

from dataclasses import asdict

import click

from phenotype_services.cli.common import Invocation, invocation, table


@click.command("runs")
@click.option("--limit", type=click.IntRange(1), default=20, show_default=True)
@invocation
def command(call: Invocation, limit: int) -> None:
    """List the runs of pipelines, the newest first."""
    from phenotype_lib.runs import list_runs

    found = list_runs(call.workspace, limit=limit)
    rows = [(r.id, r.pipeline, r.state, r.as_of, r.started_at, r.error) for r in found]
    call.emit(
        {"runs": [asdict(run) for run in found]},
        table(["run", "pipeline", "state", "as of", "started", "error"], rows)
        if found
        else "No runs yet. Start one with `phenoloop run pipeline.yaml`.",
    )
