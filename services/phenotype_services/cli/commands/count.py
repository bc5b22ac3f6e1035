"""`phenoloop count`"""

from pathlib import Path

import click

from phenotype_services.cli.common import EXISTING_FILE, Invocation, invocation


@click.command()
@click.argument("spec", metavar="COHORT.YAML", type=EXISTING_FILE)
@invocation
def command(call: Invocation, spec: Path) -> None:
    """Count a cohort, and what each rule removes, without building it."""
    from phenotype_lib.authoring.counting import count_cohort
    from phenotype_lib.cohort.reading import read_spec

    found = count_cohort(call.workspace, read_spec(call.workspace, spec), user=call.user)
    lines = [f"{found['patients']:,} patients.", "", f"{'remain':>11}"]
    lines += [f"{row['patients']:>11,}  {row['step']}" for row in found["attrition"]]
    lines += ["", f"{'removes':>11}  {'alone':>11}"] * bool(found["criteria"])
    lines += [
        f"{row['removed_patients']:>11,}  {row['only_patients']:>11,}  {row['key']}: {row['text']}"
        for row in found["criteria"]
    ]
    call.emit(found, "\n".join([*lines, *found["notes"]]))
