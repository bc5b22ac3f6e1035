"""`phenoloop datasets`"""

import click

from phenotype_services.cli.common import Invocation, invocation, table


@click.command()
@click.argument("name", required=False)
@click.option("--revisions", is_flag=True, help="List the revisions that NAME can go back to.")
@click.option("--revert", type=int, metavar="REVISION", help="Go back to an earlier revision.")
@invocation
def command(call: Invocation, name: str | None, revisions: bool, revert: int | None) -> None:
    """List the datasets, show the quality report of one, or take it back to an earlier revision."""
    from phenotype_lib.dataset import list_datasets, open_dataset, revisions_of
    from phenotype_services.cli.quality import dataset_text

    if not name and (revisions or revert is not None):
        raise click.UsageError("Missing argument 'NAME'.")
    if name and revert is not None:
        from phenotype_lib import ingest

        loaded = ingest.revert(call.workspace, name, revert, executor=call.executor, user=call.user)
        done = f"It has the rows of revision {revert} again. Deletions and merges stand."
        call.emit(loaded, f"{dataset_text(loaded)}\n\n{done} Build its cohorts again.")
        return
    if name and not revisions:
        from phenotype_lib.ingest.report import quality, system_notes

        report = quality(open_dataset(call.workspace, name))
        call.emit(report, "\n".join([dataset_text(report), *system_notes(report)]))
        return
    found = revisions_of(call.workspace, name) if name else list_datasets(call.workspace)
    datasets = [dataset.summary() for dataset in found]
    columns = ["name", "revision", "patients", "events", "data_start", "data_end", "created_at"]
    rows = [[dataset.get(column) for column in columns] for dataset in datasets]
    text = table(columns, rows) if rows else "No datasets yet. Make one with `phenoloop ingest`."
    call.emit({"datasets": datasets}, text)
