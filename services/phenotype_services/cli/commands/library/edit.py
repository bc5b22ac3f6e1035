"""`phenoloop library edit`."""

from typing import Any

import click

from phenotype_services.cli.commands.library._shown import entry_table
from phenotype_services.cli.common import Invocation, invocation, note


@click.command("edit")
@click.argument("ref", metavar="NAME[@V]")
@click.option("--add", multiple=True, metavar="CODE", help="A code or pattern. May be repeated.")
@click.option("--reject", multiple=True, metavar="CODE", help="The same, to keep off the list.")
@click.option("--reason", default="", help="Why these codes are added or rejected.")
@click.option("--threshold", type=int)
@click.option("--unit", type=click.Choice(["days", "events"]))
@click.option("--notes", help="Replaces the notes.")
@click.option("--reference", "references", multiple=True, help="Adds a source to cite.")
@click.option("--hash", "expected_hash", help="Refuse unless it is still what you read.")
@click.option("--merge", is_flag=True, help="Apply the changes to a draft that is in the way.")
@click.option("--replace", is_flag=True, help="Overwrite such a draft.")
@invocation
def command(call: Invocation, ref: str, merge: bool, replace: bool, **changes: Any) -> None:
    """Change a draft, or start one from a version."""
    from phenotype_lib.library import OnConflict, get_draft
    from phenotype_lib.library.editing import edit

    before, answer = get_draft(call.workspace, ref), OnConflict(merge, replace)
    entry = edit(call.workspace, ref, user=call.user, on_conflict=answer, **changes)
    if others := [author for author in entry.authors if author != call.user]:
        note(f"The draft is also the work of {', '.join(others)}.")
    if before and before.state != entry.state:
        note("It was in review, and must be submitted again.")
    call.emit(entry.summary(), entry_table([entry]))
