"""`phenoloop restore`."""

from pathlib import Path

import click

from phenotype_services.cli.common import EXISTING_PATH, Invocation, invocation


@click.command("restore")
@click.argument("backup", type=EXISTING_PATH)
@invocation
def command(call: Invocation, backup: Path) -> None:
    """Check a backup and fill an empty workspace from it."""
    from phenotype_lib.maintenance.backup import restore

    files = restore(call.workspace, backup, user=call.user)
    call.emit({"files": files}, f"Restored {files:,} files to {call.workspace.root}.")
