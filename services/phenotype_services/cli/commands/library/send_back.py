"""`phenoloop library send-back`."""

import click

from phenotype_services.cli.common import Invocation, invocation


@click.command("send-back")
@click.argument("name")
@click.option("--comment", required=True, help="What should change.")
@invocation
def command(call: Invocation, name: str, comment: str) -> None:
    """End a review without approval."""
    from phenotype_lib.review import send_back

    entry = send_back(call.workspace, name, user=call.user, comment=comment)
    call.emit(entry.summary(), f"{entry.name} is a draft again.")
