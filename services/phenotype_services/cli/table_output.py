"""How the commands for Table 1 and incidence show their result."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import click

from phenotype_services.cli.common import FILE, Callback, Invocation

if TYPE_CHECKING:
    from phenotype_lib.study_tables.printing import StudyTable


def table_options(function: Callback) -> Callback:
    for option in (
        click.option("--exact", is_flag=True, help="Hide and round nothing. For your eyes only."),
        click.option("--out", type=FILE, help="Write it to this file."),
        click.option(
            "--format",
            type=click.Choice(["markdown", "csv"], case_sensitive=False),
            help="Default: csv for a file that ends in .csv, else markdown.",
        ),
    ):
        function = option(function)
    return function


def emit_table(
    call: Invocation,
    table: Mapping[str, object],
    printed: "StudyTable",
    *,
    format: str | None,
    out: Path | None,
    exact: bool,
) -> None:
    from phenotype_lib.tables.writer import private_text

    is_csv = format == "csv" if format else bool(out and out.suffix.lower() == ".csv")
    text = printed.csv if is_csv else printed.markdown
    if out:
        with private_text(out) if exact else out.open("w", encoding="utf-8", newline="") as file:
            file.write(text)
    call.emit(table, f"Wrote {out}." if out else text.rstrip("\n"))
