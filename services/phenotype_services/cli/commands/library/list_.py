"""`phenoloop library list`."""

import click

from phenotype_services.cli.commands.library._shown import entry_table
from phenotype_services.cli.common import Invocation, invocation


@click.command("list")
@click.option("--kind", type=click.Choice(["concept", "rule", "cohort", "model"]))
@click.option("--state", type=click.Choice(["draft", "in_review", "approved", "deprecated"]))
@invocation
def command(call: Invocation, kind: str | None, state: str | None) -> None:
    """List each name's version in use, and its draft."""
    from phenotype_lib.library.catalogue import list_entries

    found = list_entries(call.workspace, kind=kind, state=state)
    nothing = (
        "Nothing in the library matches."
        if kind or state
        else "The library is empty. Start with `phenoloop curate` or `phenoloop library import`."
    )
    call.emit({"entries": list(map(vars, found))}, entry_table(found) if found else nothing)
