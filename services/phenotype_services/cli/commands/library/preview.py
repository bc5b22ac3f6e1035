"""`phenoloop library preview`."""

import click

from phenotype_services.cli.commands.library._shown import preview_text
from phenotype_services.cli.common import Invocation, invocation


@click.command("preview")
@click.argument("ref", metavar="NAME[@V]")
@invocation
def command(call: Invocation, ref: str) -> None:
    """Show its free text, what of that is released, and the codes that came from the data."""
    from phenotype_lib.review.previewing import preview

    shown = preview(call.workspace, ref)
    call.emit(shown, preview_text(shown))
