"""`phenoloop library release`."""

import click

from phenotype_services.cli.commands.library import _releasing
from phenotype_services.cli.commands.library._shown import preview_text
from phenotype_services.cli.common import Invocation, invocation, note


@click.command("release")
@click.argument("refs", nargs=-1, metavar="NAME[@V]...")
@click.option("--all", "every", is_flag=True, help="Go through every version.")
@_releasing.release_options
@click.option("--withhold", multiple=True, metavar="ID", help="Take back this text's release.")
@invocation
def command(
    call: Invocation,
    refs: tuple[str, ...],
    every: bool,
    release_text: bool,
    release: tuple[str, ...],
    withhold: tuple[str, ...],
) -> None:
    """Let the notes, reasons and deprecation texts of approved versions be published.

    In a terminal it shows them, with their numbers marked, and asks.
    """
    from phenotype_lib import library
    from phenotype_lib.core.text import counted
    from phenotype_lib.disclosure.readers import Reader
    from phenotype_lib.review import release_texts
    from phenotype_lib.review.previewing import preview_of

    if bool(refs) == every:
        raise click.UsageError("Name the versions, or pass --all.")
    workspace = call.workspace
    entries = [library.get(workspace, ref) for ref in refs] or library.all_versions(workspace)
    if not (release_text or release or withhold):
        if not _releasing.is_terminal():
            raise click.UsageError(
                "Read `phenoloop library preview NAME@V`, then pass --release-text or --release ID."
            )
        reader = Reader(workspace)
        reader.disclosure.prefetch(entries)
        previews = [preview_of(entry, reader) for entry in entries]
        shown = [p for p in previews if not all(each["released"] for each in p["texts"])]
        note("\n\n".join(map(preview_text, shown)) or "No text is withheld.")
        release = tuple(_releasing.ask(shown))
    versions = [entry.ref for entry in entries]
    released = release_texts(
        workspace, versions, user=call.user, release=release_text or release, withhold=withhold
    )
    kept = _releasing.note_withheld(workspace, entries)
    call.emit(
        {"released_texts": released, "withheld_texts": kept},
        f"Released {counted(released, 'text')}. The next `library publish` follows suit.",
    )
