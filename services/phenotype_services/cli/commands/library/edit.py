"""`phenoloop library edit`."""

from typing import Any

import click

from phenotype_services.cli.commands.library._shown import entry_table
from phenotype_services.cli.common import Invocation, invocation


@click.command("edit")
@click.argument("ref", metavar="NAME[@V]")
@click.option("--add", multiple=True, metavar="CODE", help="A code or pattern. May be repeated.")
@click.option("--reject", multiple=True, metavar="CODE", help="The same, to keep off the list.")
@click.option("--reason", default="", help="Why these codes are added or rejected.")
@click.option("--threshold", type=int)
@click.option("--unit", type=click.Choice(["days", "events"]))
@click.option("--notes", help="Replaces the notes.")
@click.option("--reference", "references", multiple=True, help="Adds a source to cite.")
@invocation
def command(call: Invocation, ref: str, **changes: Any) -> None:
    """Change a draft, or start one from a version."""
    from phenotype_lib.library.editing import edit

    entry = edit(call.workspace, ref, user=call.user, **changes)
    call.emit(entry.summary(), entry_table([entry.summary()]))
