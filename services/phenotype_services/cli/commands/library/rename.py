"""`phenoloop library rename`."""

import click

from phenotype_services.cli.common import Invocation, invocation


@click.command("rename")
@click.argument("name")
@click.argument("new_name")
@click.option(
    "--hash", "expected_hash", help="Of the draft that you read. Needed for others' work."
)
@invocation
def command(call: Invocation, name: str, new_name: str, expected_hash: str | None) -> None:
    """Give a draft a name that is not in use. Versions keep theirs."""
    from phenotype_lib.library import rename_draft

    entry = rename_draft(
        call.workspace, name, new_name, user=call.user, expected_hash=expected_hash
    )
    call.emit(entry.summary(), f"The draft is now {entry.ref}.")
