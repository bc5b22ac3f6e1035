from typing import Any

import click

from phenotype_services.cli.common import Invocation, invocation
from phenotype_services.cli.model_options import comma_list, gate_of
from phenotype_services.cli.table_output import emit_table, table_options


@click.command("table1")
@click.argument("cohort")
@click.option("--against", metavar="COHORT", help="Compare with this one. Default: by outcome.")
@comma_list("--concepts", "A,B@2", "Approved concepts or rules. Default: all concepts.")
@table_options
@invocation
def command(
    call: Invocation, cohort: str, against: str | None, concepts: list[str] | None, **output: Any
) -> None:
    """Describe a cohort at its index, with standardised differences."""
    from phenotype_lib.study_tables.table_one import print_table_one, table_one

    gate = gate_of(call, not output["exact"])
    table = table_one(
        call.workspace,
        cohort,
        gate=gate,
        against=against,
        concepts=concepts,
        executor=call.executor,
    )
    emit_table(call, table, print_table_one(table, gate), **output)
