"""`phenoloop build`"""

from pathlib import Path

import click

from phenotype_services.cli.common import (
    EXISTING_FILE,
    FOLDER,
    Invocation,
    encoding_option,
    invocation,
)


@click.command()
@click.argument("spec", metavar="COHORT.YAML", type=EXISTING_FILE)
@click.option("--out", type=FOLDER, help="Also write cohort.parquet and counts.parquet here.")
@click.option("--as-of", metavar="DATE", help="Build the unlabelled cohort to score on this day.")
@encoding_option
@invocation
def command(call: Invocation, spec: Path, out: Path | None, as_of: str | None) -> None:
    """Build a cohort and its count matrix from a YAML file."""
    from phenotype_lib.cohort import build
    from phenotype_services.cli.cohort_text import cohort_text

    cohort = build(
        call.workspace, spec, as_of=as_of, out=out, executor=call.executor, user=call.user
    )
    summary = cohort.summary() | {"unmapped": cohort.unmapped}
    wrote = f"\nWrote cohort.parquet, counts.parquet and cohort.json to {out}." if out else ""
    call.emit(summary, cohort_text(summary) + wrote)
