"""`phenoloop library drift`."""

import click

from phenotype_services.cli.common import Invocation, invocation
from phenotype_services.cli.diagnostics_text import drift_text
from phenotype_services.cli.model_options import gate_of, gate_option


@click.command("drift")
@click.argument("refs", metavar="[NAME[@V]]...", nargs=-1)
@click.option("--dataset", help="The newer data. Default: the only dataset.")
@click.option("--against", metavar="DATASET", help="The older data.")
@click.option("--since", metavar="DATE", help="The first day of the newer data.")
@gate_option
@invocation
def command(call: Invocation, refs: tuple[str, ...], gated: bool, **sides: str | None) -> None:
    """Show which codes died out, which new ones may belong, and how prevalence moved.

    By default it compares the dataset with its revision at approval or, if that is the same, its
    last year with the years before. Without a name, it looks at all approved concepts.
    """
    from phenotype_lib.diagnostics.drift import drift

    found = drift(call.workspace, refs, gate=gate_of(call, gated), executor=call.executor, **sides)
    call.emit(found, drift_text(found))
