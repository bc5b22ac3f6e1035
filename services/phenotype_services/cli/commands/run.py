"""`phenoloop run`."""

from dataclasses import asdict
from pathlib import Path

import click

from phenotype_lib.core.errors import PhenoloopError, describe
from phenotype_services.cli.common import FILE, FOLDER, Invocation, invocation


@click.command("run")
@click.argument("pipeline", type=FILE)
@click.option("--as-of", metavar="DATE", help="Score as on this day: no later event counts.")
@click.option("--out", type=FOLDER, help="Write the scores here, not in the pipeline's folder.")
@invocation
def command(call: Invocation, pipeline: Path, as_of: str | None, out: Path | None) -> None:
    """Run a pipeline's ingest, build and apply as one Prefect flow."""
    from phenotype_flows.pipeline import run_pipeline
    from phenotype_lib.runs.text import run_text

    try:
        run = run_pipeline(call.workspace, pipeline, as_of=as_of, out=out)
    except Exception as error:
        account = getattr(error, "__notes__", [])[-1:]  # of which outputs changed
        raise PhenoloopError(" ".join([describe(error), *account])) from None
    call.emit(asdict(run), run_text(run, call.workspace.gate))
