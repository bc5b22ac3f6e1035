"""`phenoloop library show`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from phenotype_services.cli.commands.library._shown import code_table, sections
from phenotype_services.cli.common import Invocation, invocation, table
from phenotype_services.cli.validation_text import results_text

if TYPE_CHECKING:
    from phenotype_lib.review.describe import Description


@click.command("show")
@click.argument("ref", metavar="NAME[@V]")
@click.option("--history", is_flag=True, help="Also list its edits, reviews and comments.")
@invocation
def command(call: Invocation, ref: str, history: bool) -> None:
    """Show a version (default: the one in use) or NAME@draft, with each code's reason."""
    from phenotype_lib.review.describe import describe

    shown = describe(call.workspace, ref)
    columns = ("at", "user", "action", "version", "text")
    text = sections(
        f"{shown['ref']}: {shown['kind']}, {shown['state'].replace('_', ' ')}",
        "\n".join(shown["outline"]),
        shown["notes"],
        "\n".join(f"{label:12}{value}" for label, value in _facts(shown) if value),
        results_text(shown["validations"]),
        code_table("Codes", shown["accepted"]),
        code_table("Rejected", shown["rejected"]),
        code_table("In your data, and matching a pattern but not the list", shown["unlisted"]),
        table(columns, [[e.get(key) for key in columns] for e in shown["history"]])
        if history
        else "",
        "\n".join(_warnings(shown)),
    )
    call.emit(shown, text)


def _facts(shown: "Description") -> Iterator[tuple[str, str | None]]:
    yield "hash", shown["hash"]
    yield "written", f"{shown['saved_at']} by {', '.join(shown['authors'])}"
    yield "approved", shown["approver"] and f"{shown['approved_at']} by {shown['approver']}"
    yield "vocabulary", shown["vocabulary"]
    yield "tuned for", shown["tuned_for"]
    yield "systems", ", ".join(shown["systems"])
    yield "patterns", ", ".join(shown["patterns"])
    yield "uses", ", ".join(shown["uses"])
    yield from (("reference", text) for text in shown["references"])
    yield "evidence", ", ".join(shown["evidence"])


def _warnings(shown: "Description") -> Iterator[str]:
    if ended := shown["deprecation"]:
        yield f"Deprecated on {ended['at'][:10]} by {ended['by']}: {ended['reason']}"
    if shown["absent_systems"]:
        yield f"No dataset here has codes of {', '.join(shown['absent_systems'])}."
    yield from shown["outdated"]
    if shown["version"] and shown["has_draft"]:
        yield f"There is also a draft: {shown['name']}@draft."
    if shown["kind"] == "model":
        yield "`phenoloop library card` shows how well it predicts."
