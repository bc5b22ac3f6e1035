"""`phenoloop library approve`."""

import sys

import click

from phenotype_services.cli.commands.library._shown import entry_table, preview_text
from phenotype_services.cli.common import Invocation, invocation, note


@click.command("approve")
@click.argument("names", nargs=-1)
@click.option("--all", "every", is_flag=True, help="Approve every draft.")
@click.option("--hash", "expected", help="Refuse unless the draft has the hash that you read.")
@click.option("--comment", default="", help="A word for the history.")
@click.option("--yes", is_flag=True, help="Do not ask, even in a terminal.")
@invocation
def command(
    call: Invocation,
    names: tuple[str, ...],
    every: bool,
    expected: str | None,
    comment: str,
    yes: bool,
) -> None:
    """Make drafts into numbered versions, which never change.

    In a terminal, it first shows the free text and data-derived codes that publishing would
    disclose, and asks. `library preview NAME` shows the same.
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
    if _is_terminal() and not yes:
        wanted = _previewed(call, wanted)
    entries = library.approve_all(workspace, wanted, user=call.user, comment=comment)
    for entry in done:
        note(f"{entry.name!r} has no draft, and {entry.ref} is already {entry.state}.")
    shown = [entry.summary() for entry in (*entries, *done)]
    call.emit(
        (shown[0] if len(names) == 1 else {}) | {"entries": shown},
        entry_table(shown) if shown else "There are no drafts to approve.",
    )


def _is_terminal() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty()


def _previewed(call: Invocation, wanted: dict[str, str | None]) -> dict[str, str | None]:
    """The hashes of what was shown, so that nothing else can be approved."""
    from phenotype_lib.library.disclosure import Disclosure
    from phenotype_lib.library.previewing import preview_of
    from phenotype_lib.library.review import to_approve

    disclosure = Disclosure(call.workspace)
    drafts = [
        to_approve(call.workspace, name, disclosure.known, expected_hash=expected)
        for name, expected in wanted.items()
    ]
    disclosure.study(drafts)
    previews = [preview_of(draft, disclosure) for draft in drafts]
    if shown := [p for p in previews if p["texts"] or p["data_codes"] or p["held_back"]]:
        note("\n\n".join(map(preview_text, shown)))
        click.confirm("\nApprove?", abort=True, err=True)
    return {draft.name: draft.review_hash for draft in drafts}
