"""`phenoloop library card`."""

import click

from phenotype_services.cli.common import Invocation, invocation
from phenotype_services.cli.model_options import gate_of, gate_option
from phenotype_services.cli.model_text import card_text


@click.command("card")
@click.argument("ref", metavar="MODEL[@V]")
@click.option("--cohort", help="Measure it on this labelled cohort, such as your own site's.")
@gate_option
@invocation
def command(call: Invocation, ref: str, cohort: str | None, gated: bool) -> None:
    """Show a model's rules and weights, and how well it predicts."""
    from phenotype_lib.models.card import card
    from phenotype_lib.models.validation import card_on

    gate = gate_of(call, gated)
    if cohort:
        shown = card_on(call.workspace, ref, cohort, gate=gate, executor=call.executor)
    else:
        shown = card(call.workspace, ref, gate=gate)
    call.emit(shown, card_text(shown))
