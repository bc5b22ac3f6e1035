"""`phenoloop library approve`."""

import click

from phenotype_services.cli.commands.library._shown import entry_table
from phenotype_services.cli.common import Invocation, invocation, note


@click.command("approve")
@click.argument("names", nargs=-1)
@click.option("--all", "every", is_flag=True, help="Approve every draft.")
@click.option("--hash", "expected", help="Refuse unless the draft has the hash that you read.")
@click.option("--comment", default="", help="A word for the history.")
@invocation
def command(
    call: Invocation, names: tuple[str, ...], every: bool, expected: str | None, comment: str
) -> None:
    """Make drafts into numbered versions, which never change.

    `library preview NAME` shows first what publishing one would disclose.
    """
    from phenotype_lib import library

    if bool(names) == every:
        raise click.UsageError("Name the drafts to approve, or pass --all.")
    if expected and len(names) != 1:
        raise click.UsageError("--hash belongs to one draft. Name just that one.")
    workspace = call.workspace
    pending = [line.name for line in library.list_entries(workspace) if line.version is None]
    # To ask again for what is done is no mistake.
    asked = [] if expected else [name for name in names if not library.get_draft(workspace, name)]
    done = [library.get(workspace, name) for name in asked]
    wanted = {name: expected for name in names or pending if name not in asked}
    entries = library.approve_all(workspace, wanted, user=call.user, comment=comment)
    for entry in done:
        note(f"{entry.name!r} has no draft, and {entry.ref} is already {entry.state}.")
    shown = [entry.summary() for entry in (*entries, *done)]
    call.emit(
        (shown[0] if len(names) == 1 else {}) | {"entries": shown},
        entry_table(shown) if shown else "There are no drafts to approve.",
    )
