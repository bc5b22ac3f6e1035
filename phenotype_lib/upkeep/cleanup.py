"""Removes the revisions and files that nothing refers to."""

import re
import time
import uuid
from collections.abc import Iterator
from dataclasses import dataclass

from sqlalchemy import select

from phenotype_lib.dataset.ids import FORMER, keep_former_ids
from phenotype_lib.workspace import Workspace, artefacts, audit, locks
from phenotype_lib.workspace.artefacts import Artefact
from phenotype_lib.workspace.schema import all_tables
from phenotype_lib.workspace.schema.core import artefacts as artefact_table
from phenotype_lib.workspace.store import Store

# Library versions name the vocabulary release that they were approved under.
KEPT_KINDS = ("vocabulary", FORMER)
SCRATCH_SECONDS = 24 * 3600  # a younger scratch folder may belong to a running command
# The store may share a bucket with other files. Only what `artefacts.staging` names is ours.
_STAGED = re.compile(r"[a-z_-]+/[0-9a-f]{32}(?=/)")


@dataclass(frozen=True)
class Cleanup:
    revisions: int
    files: int
    bytes: int


def clean_up(workspace: Workspace, *, user: str, dry_run: bool = False) -> Cleanup:
    """Keep each name's latest revision, what a session uses, and what those were made from."""
    busy = "Another command is writing to this workspace. Clean up when it has finished."
    with locks.hold(workspace, locks.STORE, busy=busy):
        everything = artefacts.where(workspace)
        needed = _needed(workspace, everything)
        kept = [artefact for artefact in everything if artefact.id in needed]
        dropped = [artefact.id for artefact in everything if artefact.id not in needed]
        local = Store(str(workspace.root))
        unused = [
            *((workspace.store, *each) for each in _unused_in_store(workspace.store, kept)),
            *((local, *each) for each in _unused_locally(workspace, local, kept)),
        ]
        if not dry_run:
            going = [artefact for artefact in everything if artefact.id not in needed]
            keep_former_ids(workspace, f"{FORMER}/{uuid.uuid4().hex}", going, kept)
            # Rows go first: a file without a row is harmless, and the next cleanup finds it.
            with workspace.db.begin() as db:
                db.execute(artefact_table.delete().where(artefact_table.c.id.in_(dropped)))
                audit.record(db, user, "workspace.cleanup", "", revisions=len(dropped))
            for store, path, _ in unused:
                store.remove(path)
        sizes = [size for _, _, sizes in unused for size in sizes]
        return Cleanup(len(dropped), len(sizes), sum(sizes))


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


def _unused_in_store(store: Store, kept: list[Artefact]) -> Iterator[tuple[str, list[int]]]:
    """Files and whole folders, with their files' sizes.

    A dataset shares folders with its earlier revisions, and lists the `paths` that it reads there.
    The others hold replaced rows, and those of deleted patients.
    """
    used = {_staged(f"{folder}/") for a in kept for folder in a.folders}
    whole = {_staged(f"{f}/") for a in kept if "paths" not in a.manifest for f in a.folders}
    listed = {path for artefact in kept for path in artefact.manifest.get("paths", ())}
    unused: dict[str, list[int]] = {}
    for path, size in store.sizes("").items():
        if (folder := _staged(path)) and folder not in whole and path not in listed:
            unused.setdefault(path if folder in used else folder, []).append(size)
    return iter(unused.items())


def _staged(path: str) -> str | None:
    return match[0] if (match := _STAGED.match(path)) else None


def _unused_locally(
    workspace: Workspace, local: Store, kept: list[Artefact]
) -> Iterator[tuple[str, list[int]]]:
    """Lists of rejected rows whose load is gone, and what killed commands left."""
    named = {artefact.manifest.get("load", {}).get("rejects_file") for artefact in kept}
    for path, size in local.sizes("rejects").items():
        if local.uri(path) not in named:
            yield path, [size]
    for folder in workspace.private_folder("tmp").glob("tmp*"):
        if time.time() - folder.stat().st_mtime > SCRATCH_SECONDS:
            yield f"tmp/{folder.name}", list(local.sizes(f"tmp/{folder.name}").values())
