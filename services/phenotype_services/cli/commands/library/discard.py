"""`phenoloop library discard`."""

import click

from phenotype_services.cli.common import Invocation, invocation


@click.command("discard")
@click.argument("name")
@invocation
def command(call: Invocation, name: str) -> None:
    """Delete a draft. Versions are never deleted."""
    from phenotype_lib.library import discard_draft

    entry = discard_draft(call.workspace, name, user=call.user)
    call.emit(entry.summary(), f"Discarded the draft of {entry.name}.")
