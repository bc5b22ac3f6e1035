"""`phenoloop library deprecate`."""

import click

from phenotype_services.cli.commands.library import _releasing
from phenotype_services.cli.commands.library._shown import text_block
from phenotype_services.cli.common import Invocation, invocation


@click.command("deprecate")
@click.argument("ref", metavar="NAME[@V]")
@click.option("--reason", required=True, help="Why it should not be used.")
@click.option("--release-text", is_flag=True, help="Let the reason be published, without asking.")
@invocation
def command(call: Invocation, ref: str, reason: str, release_text: bool) -> None:
    """Advise against a version. It stays, and whatever pins it still runs.

    The reason stays inside the workspace unless you release it. In a terminal it asks.
    """
    from phenotype_lib.disclosure.texts import DEPRECATION
    from phenotype_lib.review import deprecate, release_texts
    from phenotype_lib.review.previewing import preview

    workspace = call.workspace
    entry = deprecate(workspace, ref, user=call.user, reason=reason, release=release_text)
    if _releasing.is_terminal():
        for each in preview(workspace, entry.ref)["texts"]:
            is_open = DEPRECATION in each["fields"] and not (each["released"] or each["holds_id"])
            if (
                is_open
                and each["id"]
                and click.confirm(f"{text_block(each)}\nLet it be published?", err=True)
            ):
                release_texts(workspace, [entry.ref], user=call.user, release=[each["id"]])
    kept = _releasing.note_withheld(workspace, [entry])
    call.emit(entry.summary() | {"withheld_texts": kept}, f"{entry.ref} is deprecated.")
