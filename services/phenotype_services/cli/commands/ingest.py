"""`phenoloop ingest`"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from phenotype_lib.ingest.options import OPTIONS, Options, flag
from phenotype_services.cli.common import EXISTING_FILE, EXISTING_PATH, FILE, Invocation, invocation


def _load_options(function: Callable[..., None]) -> Callable[..., None]:
    for name, (kind, choices, help) in reversed(OPTIONS.items()):
        file = FILE if name == "rejects" else EXISTING_FILE
        types = {Path: file, float: click.FLOAT, int: click.INT, bool: click.BOOL}
        function = click.option(
            flag(name),
            type=click.Choice(choices) if choices else types.get(kind),
            is_flag=kind is bool,
            metavar=help.metavar,
            help=help.text + f" Default: {getattr(Options, name)}." * (kind is float),
        )(function)
    return function


@click.command()
@click.argument("path", type=EXISTING_PATH, required=False)
@click.option("--name", required=True, help="The dataset to make or change.")
@click.option(
    "--format",
    help="plain, mapping, mimic, mimic4, omop, omop-standard, meds, fhir, synpuf or synthea. "
    "Default: recognised from PATH.",
)
@_load_options
@invocation
def command(call: Invocation, path: Path | None, **options: Any) -> None:
    """Load a file or a folder of events into a dataset.

    The plain table has the columns patient_id, date, system and code.
    """
    from phenotype_lib.ingest import ingest
    from phenotype_services.cli.quality import load_text

    if not (path or options["delete"] or options["merge"]):
        raise click.UsageError("Missing argument 'PATH'.")
    report = ingest(call.workspace, path, executor=call.executor, user=call.user, **options)
    call.emit(report, "" if call.as_json else load_text(report))
