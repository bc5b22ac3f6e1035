from pathlib import Path
from typing import Any

import click

from phenotype_lib.core.text import counted
from phenotype_services.cli.common import FOLDER, Invocation, invocation, note
from phenotype_services.cli.model_options import comma_list


@click.command("analysis-table")
@click.argument("cohort")
@click.option("--out", required=True, type=FOLDER, help="The folder for the private files.")
@click.option(
    "--format",
    type=click.Choice(["parquet", "csv"], case_sensitive=False),
    default="parquet",
    show_default=True,
)
@click.option(
    "--model", metavar="NAME[@V]", help="Default: the one named after the cohort, if any."
)
@click.option("--no-model", is_flag=True, help="Leave the scores out.")
@comma_list("--concepts", "A,B@2", "The features. Default: the model's, else all concepts.")
@comma_list("--allow-missing", "SYSTEM,...", "Go on although this data looks incomplete.")
@invocation
def command(
    call: Invocation,
    out: Path,
    format: str,
    no_model: bool,
    allow_missing: list[str] | None,
    **options: Any,
) -> None:
    """Write a row for each member of a cohort, with a data dictionary."""
    from phenotype_lib.study_tables.analysis_table import DICTIONARY, FILES, analysis_table

    made = analysis_table(
        call.workspace,
        out=out,
        format=format,
        scores=not no_model,
        allow_missing=allow_missing or (),
        user=call.user,
        executor=call.executor,
        **options,
    )
    for warning in made.warnings:
        note(warning)
    (rows, width), files = made.table.shape, [FILES[format], DICTIONARY]
    call.emit(
        {"rows": rows, "columns": made.table.columns, "files": files, "warnings": made.warnings},
        f"Wrote {', '.join(files)} to {out}: {counted(rows, 'row')}, {counted(width, 'column')}.",
    )
