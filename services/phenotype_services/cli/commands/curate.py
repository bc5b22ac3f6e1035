from typing import Any

import click

from phenotype_services.cli.common import Invocation, invocation, note
from phenotype_services.cli.terminal.options import session_options


@click.command("curate")
@click.argument("cohort")
@click.option(
    "--from", "versions", multiple=True, metavar="NAME[@V]", help="Start from a library concept."
)
@click.option(
    "--missed", is_flag=True, help="Ask first about the codes of the cases that --from missed."
)
@click.option("--strategy", help="default, top-pred, top-intuit, pred-only or intuit-only.")
@click.option("--proposals", type=click.IntRange(1), help="Questions before the next concept.")
@click.option("--unit", type=click.Choice(["days", "events"]), help="What a threshold counts.")
@click.option("--k", type=click.IntRange(1), help="The shortlist of top-pred and top-intuit.")
@session_options
@invocation
def command(
    call: Invocation,
    cohort: str,
    versions: tuple[str, ...],
    resume: str | None,
    new: bool,
    **options: Any,
) -> None:
    """Build concepts by answering proposals, one code at a time.

    Every answer is stored at once. Run the command again to go on where you were.
    """
    from phenotype_lib import library
    from phenotype_services.cli.terminal.curation import CurationScreen
    from phenotype_services.cli.terminal.loop import run_session

    for ref in versions:
        draft = library.get_draft(call.workspace, ref)
        if draft and library.get(call.workspace, ref, or_draft=True).version:
            note(f"{draft.name!r} has a draft by {draft.author}. --from NAME@draft builds on that.")
    settings = {
        key: value for key, value in (options | {"versions": list(versions)}).items() if value
    }
    run_session(
        call,
        CurationScreen(),
        kind="curation",
        cohort=cohort,
        settings=settings,
        resume=resume,
        new=new,
    )
