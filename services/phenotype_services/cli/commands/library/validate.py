"""`phenoloop library validate`."""

from pathlib import Path
from typing import Any

import click

from phenotype_services.cli.common import FILE, Invocation, encoding_option, invocation, note
from phenotype_services.cli.model_options import population_options
from phenotype_services.cli.validation_text import validation_text


@click.command("validate")
@click.argument("refs", metavar="NAME[@V]...", nargs=-1, required=True)
@click.option(
    "--reference",
    type=click.Path(exists=True, path_type=Path),
    metavar="FILE",
    required=True,
    help="The true labels: patient_id, and a label of 1 or 0.",
)
@click.option("--column", help="The labels' column, if it is not `label`.")
@population_options
@click.option(
    "--disagreements", type=FILE, help="Draw patients on whom they differ into this private CSV."
)
@click.option("--size", type=int, default=50, show_default=True, help="The patients to draw.")
@encoding_option
@invocation
def command(call: Invocation, refs: tuple[str, ...], **options: Any) -> None:
    """Compare definitions with true labels: sensitivity, specificity, PPV and NPV.

    With several names, each later one is also compared with the first.
    """
    from phenotype_lib.diagnostics.validate import validate

    found = validate(call.workspace, refs, user=call.user, executor=call.executor, **options)
    for text in found["notes"]:
        note(text)
    call.emit(found, validation_text(found))
