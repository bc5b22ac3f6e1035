"""`phenoloop cleanup`."""

from dataclasses import asdict

import click

from phenotype_services.cli.common import Invocation, invocation


@click.command("cleanup")
@click.option("--dry-run", is_flag=True, help="Say what would go, and remove nothing.")
@invocation
def command(call: Invocation, dry_run: bool) -> None:
    """Remove old revisions and leftover files that nothing refers to."""
    from phenotype_lib.maintenance.cleanup import clean_up

    gone = clean_up(call.workspace, user=call.user, dry_run=dry_run)
    call.emit(
        asdict(gone),
        f"{'Would remove' if dry_run else 'Removed'} {gone.revisions} old revisions and "
        f"{gone.files:,} files ({gone.bytes / 1e6:,.1f} MB).",
    )
