"""`phenoloop library approve`."""

import click

from phenotype_services.cli.commands.library import _releasing
from phenotype_services.cli.commands.library._shown import entry_table, preview_text
from phenotype_services.cli.common import Invocation, invocation, note


@click.command("approve")
@click.argument("names", nargs=-1)
@click.option("--all", "every", is_flag=True, help="Approve every draft.")
@click.option("--hash", "expected", help="Refuse unless the draft has the hash that you read.")
@click.option("--comment", default="", help="A word for the history.")
@click.option("--yes", is_flag=True, help="Do not ask, even in a terminal. It releases no text.")
@_releasing.release_options
@invocation
def command(
    call: Invocation,
    names: tuple[str, ...],
    every: bool,
    expected: str | None,
    comment: str,
    yes: bool,
    release_text: bool,
    release: tuple[str, ...],
) -> None:
    """Make drafts into numbered versions, which never change.

    Notes, reasons and other free text stay inside the workspace unless you release them. In a
    terminal it shows them, with their numbers marked, and asks. So does `library release`, later.
    """
    from phenotype_lib import library, review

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
    if _releasing.is_terminal() and not yes:
        wanted, answered = _previewed(call, wanted, ask=not (release_text or release))
        release = (*release, *answered)
    entries = review.approve_all(
        workspace, wanted, user=call.user, comment=comment, release=release_text or release
    )
    kept = _releasing.note_withheld(workspace, [*entries, *done])
    for entry in done:
        note(f"{entry.name!r} has no draft, and {entry.ref} is already {entry.state}.")
    shown = [entry.summary() for entry in (*entries, *done)]
    call.emit(
        {**(dict(shown[0]) if len(names) == 1 else {}), "entries": shown, "withheld_texts": kept},
        entry_table([*entries, *done]) if shown else "There are no drafts to approve.",
    )


def _previewed(
    call: Invocation, wanted: dict[str, str | None], *, ask: bool
) -> tuple[dict[str, str | None], list[str]]:
    """The hashes of what was shown, so that nothing else can be approved; and what to release."""
    from phenotype_lib.disclosure.readers import Reader
    from phenotype_lib.review.life_cycle import to_approve
    from phenotype_lib.review.previewing import preview_of

    reader = Reader(call.workspace)
    disclosure, answered = reader.disclosure, []
    drafts = [
        to_approve(call.workspace, name, disclosure.known, expected_hash=expected)
        for name, expected in wanted.items()
    ]
    disclosure.prefetch(drafts)
    previews = [preview_of(draft, reader) for draft in drafts]
    if shown := [p for p in previews if p["texts"] or p["data_codes"] or p["held_back"]]:
        note("\n\n".join(map(preview_text, shown)))
        answered = _releasing.ask(shown) if ask else []
        click.confirm("\nApprove?", abort=True, err=True)
    return {draft.name: draft.review_hash for draft in drafts}, answered
