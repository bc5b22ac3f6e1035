"""`phenoloop datasets`"""

import click

from phenotype_services.cli.common import Invocation, invocation, table


@click.command()
@click.argument("name", required=False)
@invocation
def command(call: Invocation, name: str | None) -> None:
    """List the datasets, or show the quality report of one."""
    from phenotype_lib.dataset import list_datasets, open_dataset

    if name:
        from phenotype_lib.ingest.report import quality
        from phenotype_services.cli.quality import dataset_text

        report = quality(open_dataset(call.workspace, name))
        call.emit(report, dataset_text(report))
        return
    datasets = [dataset.summary() for dataset in list_datasets(call.workspace)]
    columns = ["name", "revision", "patients", "events", "data_start", "data_end", "created_at"]
    rows = [[dataset[column] for column in columns] for dataset in datasets]
    text = table(columns, rows) if rows else "No datasets yet. Make one with `phenoloop ingest`."
    call.emit({"datasets": datasets}, text)
