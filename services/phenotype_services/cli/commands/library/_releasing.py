"""How the library's commands ask which free text may leave the workspace."""

import sys
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import click

from phenotype_services.cli.commands.library._shown import text_block
from phenotype_services.cli.common import note

if TYPE_CHECKING:
    from phenotype_lib.library import Entry
    from phenotype_lib.review.previewing import Preview
    from phenotype_lib.workspace import Workspace


def release_options(command: Callable[..., None]) -> Callable[..., None]:
    every = "Let all free text be published, without asking. For scripts."
    one = "Let this one text be published. `library preview` gives the ids."
    command = click.option("--release", multiple=True, metavar="ID", help=one)(command)
    return click.option("--release-text", is_flag=True, help=every)(command)


def is_terminal() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty()


def ask(previews: Sequence["Preview"]) -> list[str]:
    """The ids to release, of texts that have just been shown."""
    texts = (each for shown in previews for each in shown["texts"])
    open_texts = {e["id"]: e for e in texts if e["id"] and not (e["released"] or e["holds_id"])}
    if not open_texts:
        return []
    answer = click.prompt(
        "\nReleased text is published. It must name no patient, and hold no small count.\n"
        "Release all of it, none, or decide on each?",
        type=click.Choice(["all", "none", "each"], case_sensitive=False),
        default="none",
        err=True,
    )
    return [
        key
        for key, each in open_texts.items()
        if answer == "all"
        or (answer == "each" and click.confirm(f"\n{text_block(each)}\nRelease?", err=True))
    ]


def note_withheld(workspace: "Workspace", entries: Sequence["Entry"]) -> int:
    """Say how much of the versions' text stays inside, and return that number."""
    if not entries:
        return 0
    from phenotype_lib.disclosure.disclosure import Disclosure
    from phenotype_lib.disclosure.withholding import withheld, withheld_notes

    found = withheld(Disclosure(workspace), entries)
    for sentence in withheld_notes(found):
        note(sentence)
    return sum(each["texts"] for each in found)
