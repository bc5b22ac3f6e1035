"""`phenoloop library submit`."""

import click

from phenotype_services.cli.common import Invocation, invocation


@click.command("submit")
@click.argument("name")
@click.option("--comment", default="", help="A word for the reviewer.")
@invocation
def command(call: Invocation, name: str, comment: str) -> None:
    """Ask for a review of a draft. An edit voids the review."""
    from phenotype_lib.review import submit

    entry = submit(call.workspace, name, user=call.user, comment=comment)
    call.emit(entry.summary(), f"{entry.name} is in review, with the hash {entry.hash}.")
