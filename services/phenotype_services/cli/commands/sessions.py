"""`phenoloop sessions`."""

from dataclasses import asdict

import click

from phenotype_services.cli.common import Invocation, invocation, table


@click.command("sessions")
@invocation
def command(call: Invocation) -> None:
    """List curation and elicitation sessions, the last used first."""
    from phenotype_lib.session.log import find_sessions

    found = find_sessions(call.workspace)
    rows = [(s.id, s.kind, s.cohort, s.owner, s.created_at) for s in found]
    call.emit(
        {"sessions": [asdict(session) for session in found]},
        table(["session", "kind", "cohort", "owner", "started"], rows)
        if found
        else "No sessions yet. Start one with `phenoloop curate COHORT`.",
    )
