"""`phenoloop library diff`."""

import difflib
from typing import TYPE_CHECKING

import click

from phenotype_lib.core.executor import SERIAL
from phenotype_services.cli.commands.library._shown import code_table, sections
from phenotype_services.cli.common import Invocation, invocation

if TYPE_CHECKING:
    from phenotype_lib.review.diff import Change


@click.command("diff")
@click.argument("ref", metavar="NAME[@V]")
@click.argument("other", metavar="[OTHER[@V]]", required=False)
@click.option("--cohort", help="Also count the patients gained and lost, and refit its models.")
@invocation
def command(call: Invocation, ref: str, other: str | None, cohort: str | None) -> None:
    """Compare two versions, or a draft or version with the one before it."""
    from phenotype_lib.review.diff import diff
    from phenotype_services.cli.diagnostics_text import impact_text

    executor = call.executor if cohort else SERIAL
    found = diff(call.workspace, ref, other, cohort=cohort, executor=executor)
    verdict = ": they mean the same" if found["same_meaning"] else ""
    text = sections(
        f"{found['before'] or 'Nothing'} → {found['after']}{verdict}",
        code_table("Added", found["added"]),
        code_table("Removed", found["removed"]),
        "\n".join(map(_change_text, found["changed"])),
        found["impact"] and impact_text(found["impact"]),
    )
    call.emit(found, text)


def _change_text(change: "Change") -> str:
    before, after = str(change["before"] or ""), str(change["after"] or "")
    if "\n" not in before + after:
        return f"{change['what']}: {before or 'none'} → {after or 'none'}"
    lines = difflib.ndiff(before.splitlines(), after.splitlines())
    return "\n".join([f"{change['what']}:", *(f"  {line}" for line in lines if line[0] != "?")])
