"""Removes the revisions and files that nothing refers to."""

import re
import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass

from sqlalchemy import select
from sqlalchemy.exc import OperationalError

from phenotype_lib.dataset import Dataset, list_datasets
from phenotype_lib.dataset.ids import FORMER, keep_former_ids
from phenotype_lib.dataset.layout import KIND
from phenotype_lib.ingest.rejects import edit_rejects
from phenotype_lib.maintenance.emptying import emptied
from phenotype_lib.workspace import Workspace, artefacts, audit, locks, reserve
from phenotype_lib.workspace.artefacts import Artefact
from phenotype_lib.workspace.schema import all_tables
from phenotype_lib.workspace.schema.core import artefacts as artefact_table
from phenotype_lib.workspace.store import Store

# Library versions name the vocabulary release that they were approved under.
KEPT_KINDS = ("vocabulary", FORMER)
WAIT_SECONDS = 2
SCRATCH_SECONDS = 24 * 3600  # a younger scratch folder may belong to a running command
# The store may share a bucket with other files. Only what `artefacts.staging` names is ours.
_STAGED = re.compile(r"[a-z_-]+/[0-9a-f]{32}(?=/)")


@dataclass(frozen=True)
class Cleanup:
    revisions: int
    files: int
    bytes: int


def clean_up(workspace: Workspace, *, user: str, dry_run: bool = False) -> Cleanup:
    """Keep each name's latest revision, what a session uses, and what those were made from.

    No row of a deleted patient stays.
    """
    busy = "Another command is using this workspace. Clean up when it has finished."
    with (
        reserve.spending(workspace),
        locks.hold(workspace, locks.STORE, busy=busy, wait=WAIT_SECONDS),
    ):
        store, local = workspace.store, Store(str(workspace.root))
        everything = artefacts.where(workspace)
        # What no row names goes first: on a full disk it makes room for the rest.
        sizes = [] if dry_run else _remove(store, _unused_in_store(store, everything), dry_run)
        needed = _needed(workspace, everything)
        changed = emptied(store, [a for a in everything if a.id in needed], dry_run=dry_run)
        kept = [changed.get(a.id, a) for a in everything if a.id in needed]
        dropped = [a.id for a in everything if a.id not in needed]
        in_store = list(_unused_in_store(store, kept))
        if not dry_run:
            going = [a for a in everything if a.id not in needed or a.id in changed]
            keep_former_ids(workspace, f"{FORMER}/{uuid.uuid4().hex}", going, kept)
            # Rows go first: a file without a row is harmless, and the next cleanup finds it.
            _record(workspace, dropped, changed.values(), user)
        sizes += _remove(store, in_store, dry_run)
        sizes += _remove(local, _unused_locally(workspace, local, kept), dry_run)
        for dataset in () if dry_run else list_datasets(workspace):
            edit_rejects(
                [Dataset(store, a) for a in everything if (a.kind, a.name) == (KIND, dataset.name)]
            )
        if dropped and not dry_run:
            _shrink_database(workspace)
        return Cleanup(len(dropped), len(sizes), sum(sizes))


def _record(
    workspace: Workspace, dropped: list[int], changed: Iterable[Artefact], user: str
) -> None:
    with workspace.db.begin() as db:
        db.execute(artefact_table.delete().where(artefact_table.c.id.in_(dropped)))
        for each in changed:
            row = artefact_table.update().where(artefact_table.c.id == each.id)
            db.execute(row.values(folders=each.folders, manifest=each.manifest))
        audit.record(db, user, "workspace.cleanup", "", revisions=len(dropped))


def _shrink_database(workspace: Workspace) -> None:
    """Gives the room of deleted rows back. A busy database or a full disk leaves it for reuse."""
    statements = {
        "sqlite": ["VACUUM", "PRAGMA wal_checkpoint(TRUNCATE)"],
        "postgresql": [f"VACUUM (FULL, SKIP_LOCKED) {artefact_table.name}"],
    }
    with suppress(OperationalError), workspace.db.connect() as db:
        db.execution_options(isolation_level="AUTOCOMMIT")
        for statement in statements.get(db.dialect.name, ()):
            db.exec_driver_sql(statement)


def _remove(store: Store, unused: Iterable[tuple[str, list[int]]], dry_run: bool) -> list[int]:
    """Returns the sizes of the files."""
    unused = list(unused)
    for path, _ in () if dry_run else unused:
        store.remove(path)
    return [size for _, sizes in unused for size in sizes]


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
