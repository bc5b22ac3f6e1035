"""`phenoloop library export`."""

from pathlib import Path
from typing import Any

import click

from phenotype_lib.interchange.formats import EXPORT_FORMATS, SQL_SCHEMAS
from phenotype_services.cli.commands.library._shown import note_all
from phenotype_services.cli.common import FILE, Invocation, invocation


@click.command("export")
@click.argument("ref", metavar="NAME[@V]")
@click.option("--format", type=click.Choice(EXPORT_FORMATS), required=True)
@click.option("--out", type=FILE, required=True)
@click.option(
    "--schema",
    type=click.Choice(SQL_SCHEMAS),
    default="events",
    show_default=True,
    help="SQL: the tables that it reads.",
)
@click.option("--cohort", help="SQL: keep to this cohort's patients and feature window.")
@click.option("--cohort-id", type=int, default=1, help="SQL over OMOP: its cohort_definition_id.")
@click.option("--partial", is_flag=True, help="ATLAS: leave out codes that have no concept id.")
@click.option(
    "--allow", is_flag=True, help="Write one that is held back, for use on your own data."
)
@invocation
def command(call: Invocation, ref: str, out: Path, **options: Any) -> None:
    """Write a definition for another tool, and name what that format cannot carry."""
    from phenotype_lib.interchange.exporting import export

    result = export(call.workspace, ref, user=call.user, **options)
    out.parent.mkdir(parents=True, exist_ok=True)
    out.write_bytes(result.text.encode())
    note_all(result.notices)
    call.emit({"out": str(out), "notices": result.notices}, f"Wrote {out}.")
