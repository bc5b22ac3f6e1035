"""`phenoloop backup`."""

from pathlib import Path

import click

from phenotype_services.cli.common import FOLDER, Invocation, invocation


@click.command("backup")
@click.argument("folder", type=FOLDER)
@invocation
def command(call: Invocation, folder: Path) -> None:
    """Copy the workspace, patient data included, to a new private folder."""
    from phenotype_lib.maintenance.backup import back_up

    files = back_up(call.workspace, folder, user=call.user)
    call.emit({"files": files}, f"Copied {files:,} files to {folder}.")
