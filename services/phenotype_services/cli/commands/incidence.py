from typing import Any

import click

from phenotype_services.cli.common import Invocation, invocation
from phenotype_services.cli.model_options import comma_list, gate_of
from phenotype_services.cli.table_output import emit_table, table_options


@click.command("incidence")
@click.argument("cohort")
@comma_list("--by", "year,age,sex", "Cross these. Default: each on its own.")
@table_options
@invocation
def command(call: Invocation, cohort: str, by: list[str] | None, **output: Any) -> None:
    """Give a cohort's outcome per 1,000 person-years."""
    from phenotype_lib.study_tables.incidence import incidence, print_incidence

    gate = gate_of(call, not output["exact"])
    table = incidence(call.workspace, cohort, gate=gate, by=by)
    emit_table(call, table, print_incidence(table, gate), **output)
