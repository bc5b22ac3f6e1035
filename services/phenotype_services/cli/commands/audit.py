"""`phenoloop audit`."""

from typing import Any

import click

from phenotype_services.cli.common import Invocation, invocation, table

COLUMNS = ["id", "at", "user", "action", "subject"]


@click.command("audit")
@click.option("--limit", type=click.IntRange(1, 10**9), default=50, show_default=True)
@click.option("--before", type=click.IntRange(1, 2**31 - 1), help="Only entries below this id.")
@click.option("--user", metavar="TEXT", help="Only entries whose user holds this text.")
@click.option("--action", metavar="TEXT", help="Likewise, such as sign-in or library.")
@click.option("--subject", metavar="TEXT", help="Likewise, such as a concept's name.")
@invocation
def command(call: Invocation, **wanted: Any) -> None:
    """Show who decided, approved, exported or read patient-level data, the newest first."""
    from phenotype_lib.workspace.audit import entries

    found = entries(call.workspace, **wanted)
    rows = [
        [
            *(entry.get(key) for key in COLUMNS),
            " ".join(f"{k}={v}" for k, v in entry["detail"].items()),
        ]
        for entry in found
    ]
    text = table([*COLUMNS, "detail"], rows) if found else "The audit trail has no such entry."
    call.emit({"entries": found}, text)
