"""`phenoloop run`."""

from dataclasses import asdict
from pathlib import Path

import click

from phenotype_services.cli.common import EXISTING_FILE, Invocation, invocation


@click.command("run")
@click.argument("pipeline", type=EXISTING_FILE)
@click.option("--as-of", metavar="DATE", help="Score as on this day: no later event counts.")
@invocation
def command(call: Invocation, pipeline: Path, as_of: str | None) -> None:
    """Run a pipeline's ingest, build and apply as one Prefect flow."""
    from phenotype_flows.pipeline import run_pipeline
    from phenotype_lib.runs.text import run_text

    run = run_pipeline(call.workspace, pipeline, as_of=as_of)
    call.emit(asdict(run), run_text(run))
