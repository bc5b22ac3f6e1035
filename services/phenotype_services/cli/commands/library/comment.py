"""`phenoloop library comment`."""

import click

from phenotype_services.cli.common import Invocation, invocation


@click.command("comment")
@click.argument("ref", metavar="NAME[@V]")
@click.argument("text")
@invocation
def command(call: Invocation, ref: str, text: str) -> None:
    """Add a comment, for `library show --history`. Comments are never published."""
    from phenotype_lib.review import comment

    entry = comment(call.workspace, ref, user=call.user, text=text)
    call.emit(entry.summary(), f"Commented on {entry.ref}.")
