"""Removes the revisions and files that nothing refers to."""

import re
from dataclasses import dataclass

from sqlalchemy import select

from phenotype_lib.workspace import Workspace, artefacts, audit, locks
from phenotype_lib.workspace.artefacts import Artefact
from phenotype_lib.workspace.schema import all_tables
from phenotype_lib.workspace.schema.core import artefacts as artefact_table

# Library versions name the vocabulary release that they were approved under.
KEPT_KINDS = ("vocabulary",)
# The store may share a bucket with other files. Only what `artefacts.staging` names is ours.
_STAGED = re.compile(r"[a-z_-]+/[0-9a-f]{32}(?=/)")


@dataclass(frozen=True)
class Cleanup:
    revisions: int
    folders: int
    bytes: int


def clean_up(workspace: Workspace, *, user: str, dry_run: bool = False) -> Cleanup:
    """Keep each name's latest revision, what a session uses, and what those were made from."""
    busy = "Another command is writing to this workspace. Clean up when it has finished."
    with locks.hold(workspace, locks.STORE, busy=busy):
        everything = artefacts.where(workspace)
        kept = _needed(workspace, everything)
        used = {_staged(f"{folder}/") for a in everything if a.id in kept for folder in a.folders}
        unused: dict[str, int] = {}
        for path, size in workspace.store.sizes("").items():
            if (folder := _staged(path)) and folder not in used:
                unused[folder] = unused.get(folder, 0) + size
        dropped = [artefact.id for artefact in everything if artefact.id not in kept]
        if not dry_run:
            # Rows go first: a folder without a row is harmless, and the next cleanup finds it.
            with workspace.db.begin() as db:
                db.execute(artefact_table.delete().where(artefact_table.c.id.in_(dropped)))
                audit.record(db, user, "workspace.cleanup", "", revisions=len(dropped))
            for folder in unused:
                workspace.store.remove(folder)
        return Cleanup(len(dropped), len(unused), sum(unused.values()))


def _staged(path: str) -> str | None:
    return match[0] if (match := _STAGED.match(path)) else None


def _needed(workspace: Workspace, everything: list[Artefact]) -> set[int]:
    needed = set({(a.kind, a.name): a.id for a in everything}.values())
    needed |= {a.id for a in everything if a.kind in KEPT_KINDS}
    with workspace.db.connect() as db:
        for table in all_tables().tables.values():
            for key in table.foreign_keys:
                if key.references(artefact_table):
                    needed.update(db.scalars(select(key.parent).distinct()))
    for artefact in reversed(everything):  # an input is older than what was made from it
        if artefact.id in needed:
            needed.update(artefact.inputs)
    return needed
