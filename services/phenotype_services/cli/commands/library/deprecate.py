"""`phenoloop library deprecate`."""

import click

from phenotype_services.cli.common import Invocation, invocation


@click.command("deprecate")
@click.argument("ref", metavar="NAME[@V]")
@click.option("--reason", required=True, help="Why it should not be used. This is published.")
@invocation
def command(call: Invocation, ref: str, reason: str) -> None:
    """Advise against a version. It stays, and whatever pins it still runs."""
    from phenotype_lib.library import deprecate

    entry = deprecate(call.workspace, ref, user=call.user, reason=reason)
    call.emit(entry.summary(), f"{entry.ref} is deprecated.")
