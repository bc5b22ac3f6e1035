"""`phenoloop sessions`."""

from dataclasses import asdict

import click

from phenotype_services.cli.common import Invocation, invocation, table


@click.command("sessions")
@invocation
def command(call: Invocation) -> None:
    """List curation and elicitation sessions, the last used first."""
    from phenotype_lib.session.log import find_sessions, last_steps

    found, last = find_sessions(call.workspace), last_steps(call.workspace)
    rows = [(s.id, s.kind, s.cohort, s.owner, *last.get(s.id, (0, s.created_at))) for s in found]
    call.emit(
        {"sessions": [asdict(session) for session in found]},
        table(["session", "kind", "cohort", "owner", "decisions", "last used"], rows)
        if found
        else "No sessions yet. Start one with `phenoloop curate COHORT`.",
    )
