"""`phenoloop library card`."""

import click

from phenotype_services.cli.common import Invocation, invocation
from phenotype_services.cli.model_options import gate_of, gate_option
from phenotype_services.cli.model_text import card_text


@click.command("card")
@click.argument("ref", metavar="MODEL[@V]")
@gate_option
@invocation
def command(call: Invocation, ref: str, gated: bool) -> None:
    """Show a model's rules and weights, and how well it predicts."""
    from phenotype_lib.models.card import card

    shown = card(call.workspace, ref, gate=gate_of(call, gated))
    call.emit(shown, card_text(shown))
