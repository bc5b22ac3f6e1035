"""`phenoloop library discard`."""

import click

from phenotype_services.cli.common import Invocation, invocation


@click.command("discard")
@click.argument("name")
@click.option(
    "--hash", "expected_hash", help="Of the draft that you read. Needed for others' work."
)
@invocation
def command(call: Invocation, name: str, expected_hash: str | None) -> None:
    """Delete a draft. Versions are never deleted."""
    from phenotype_lib.library import discard_draft

    entry = discard_draft(call.workspace, name, user=call.user, expected_hash=expected_hash)
    call.emit(entry.summary(), f"Discarded the draft of {entry.name}.")
