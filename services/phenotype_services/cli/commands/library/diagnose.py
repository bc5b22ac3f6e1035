"""`phenoloop library diagnose`."""

import click

from phenotype_services.cli.common import Invocation, invocation
from phenotype_services.cli.diagnostics_text import diagnosis_text
from phenotype_services.cli.model_options import gate_of, gate_option, population_options


@click.command("diagnose")
@click.argument("refs", metavar="[NAME[@V]]...", nargs=-1)
@population_options
@gate_option
@invocation
def command(
    call: Invocation, refs: tuple[str, ...], dataset: str | None, cohort: str | None, gated: bool
) -> None:
    """Show prevalence by year, age and sex, what each code adds, and overlaps.

    Without a name, it looks at all approved concepts.
    """
    from phenotype_lib.diagnostics.diagnose import diagnose

    found = diagnose(
        call.workspace,
        refs,
        dataset=dataset,
        cohort=cohort,
        gate=gate_of(call, gated),
        executor=call.executor,
    )
    call.emit(found, diagnosis_text(found))
