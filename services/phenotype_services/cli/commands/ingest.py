"""`phenoloop ingest`"""

from pathlib import Path
from typing import Any

import click

from phenotype_services.cli.common import (
    EXISTING_FILE,
    EXISTING_PATH,
    FILE,
    Invocation,
    encoding_option,
    invocation,
)


@click.command()
@click.argument("path", type=EXISTING_PATH, required=False)
@click.option("--name", required=True, help="The dataset to make or change.")
@click.option(
    "--format",
    help="plain, mapping, mimic, mimic4, omop, omop-standard, meds, fhir, synpuf or synthea. "
    "Default: recognised from PATH.",
)
@click.option(
    "--mapping", type=EXISTING_FILE, help="A YAML file that describes the tables in PATH."
)
@click.option("--append", is_flag=True, help="Add to the dataset instead of replacing it.")
@click.option("--replace", is_flag=True, help="Replace the dataset even if much of it would go.")
@encoding_option
@click.option("--date-format", metavar="FORMAT", help="For ambiguous dates, such as %d/%m/%Y.")
@click.option("--data-start", metavar="DATE", help="The first day that the data covers.")
@click.option("--data-end", metavar="DATE", help="The last day that the data covers.")
@click.option(
    "--max-rejected",
    type=float,
    metavar="SHARE",
    help="The share of a file's rows that may be unreadable. Default: 0.01.",
)
@click.option("--rejects", type=FILE, help="List rejected rows here, even if the load fails.")
@click.option("--keep-drug-codes", is_flag=True, help="Do not roll drugs up to ingredients.")
@click.option("--key", metavar="COLUMNS", help="A row key: later rows replace those with theirs.")
@click.option(
    "--replace-dates",
    metavar="FROM..TO|covered",
    help="Replace the events of these dates, or of those that each new file covers.",
)
@click.option("--replace-systems", metavar="SYSTEMS", help="Replace only these code systems.")
@click.option(
    "--changed-files",
    type=click.Choice(["correct", "add"]),
    help="Whether a file that has changed since it was loaded replaces its rows or adds to them.",
)
@click.option("--allow-repeats", is_flag=True, help="Store events that another file has too.")
@click.option("--delete", type=EXISTING_FILE, help="A table of patient_id to delete.")
@click.option("--merge", type=EXISTING_FILE, help="A table of patient_id, merged_into.")
@click.option(
    "--reinstate",
    type=EXISTING_FILE,
    help="A table of patient_id whose deletion or merge this snapshot takes back.",
)
@click.option(
    "--max-drop",
    type=float,
    metavar="SHARE",
    help="The share by which a code system's volume may fall. Default: 0.25. 1 allows any drop.",
)
@click.option("--shards", type=int, help="Default: one for about 4 million events.")
@invocation
def command(call: Invocation, path: Path | None, **given: Any) -> None:
    """Load a file or a folder of events into a dataset.

    The plain table has the columns patient_id, date, system and code.
    """
    from phenotype_lib.ingest import ingest
    from phenotype_services.cli.quality import load_text

    if not (path or given["delete"] or given["merge"]):
        raise click.UsageError("Missing argument 'PATH'.")
    options = {name: value for name, value in given.items() if value is not None}
    report = ingest(call.workspace, path, executor=call.executor, user=call.user, **options)
    call.emit(report, load_text(report))
