"""`phenoloop cohorts`"""

from pathlib import Path

import click

from phenotype_services.cli.common import FOLDER, Invocation, invocation, table


@click.command()
@click.argument("name", required=False)
@click.option("--out", type=FOLDER, help="Export the cohort to private files in this folder.")
@click.option(
    "--format",
    type=click.Choice(["parquet", "meds", "ohdsi", "scipy"], case_sensitive=False),
    help="With --out: Parquet tables (default), MEDS labels, an OHDSI cohort table or a matrix.",
)
@click.option(
    "--cohort-id",
    type=click.IntRange(0, 2**31 - 1),
    default=1,
    help="OHDSI's cohort_definition_id.",
)
@invocation
def command(
    call: Invocation, name: str | None, out: Path | None, format: str | None, cohort_id: int
) -> None:
    """List the built cohorts, show the attrition of one, or export it."""
    from phenotype_lib.cohort import export_cohort, list_cohorts, open_cohort
    from phenotype_lib.dataset import list_datasets
    from phenotype_services.cli.cohort_text import cohort_text

    if (out or format) and not (out and name):
        raise click.UsageError("An export needs the cohort's NAME and --out FOLDER.")
    if not name:
        latest = {dataset.artefact.hash for dataset in list_datasets(call.workspace)}
        built = list_cohorts(call.workspace)
        cohorts = [
            cohort.summary()
            | {"data": "current" if cohort.dataset.artefact.hash in latest else "changed"}
            for cohort in built
        ]
        columns = ["name", "revision", "dataset", "data", "patients", "outcome_kind", "built_at"]
        rows = [[cohort[column] for column in columns] for cohort in cohorts]
        outdated = ", ".join(cohort.name for cohort in built if cohort.outdated)
        text = table(columns, rows) if rows else "No cohorts yet. Make one with `phenoloop build`."
        if outdated:
            text += (
                f"\nBuilt by an earlier version's rules of observation: {outdated}. Build again."
            )
        call.emit({"cohorts": cohorts}, text)
        return
    cohort = open_cohort(call.workspace, name)
    if not out:
        summary = cohort.summary() | {"unmapped": cohort.unmapped}
        call.emit(summary, cohort_text(summary))
        return
    files = export_cohort(
        call.workspace, cohort, out, format=format or "parquet", cohort_id=cohort_id, user=call.user
    )
    call.emit(cohort.summary() | {"files": files}, f"Wrote {', '.join(files)} to {out}.")
