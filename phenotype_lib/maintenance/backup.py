"""Copies a workspace to a folder and back, whichever database and store it uses."""

import json
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import URL, Connection, Engine, Table, func, select
from typing_extensions import TypedDict

from phenotype_lib.core.disk import flush, flush_tree
from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.core.executor import progress
from phenotype_lib.core.hashing import file_hash
from phenotype_lib.core.records import Number
from phenotype_lib.workspace import Workspace, audit, locks
from phenotype_lib.workspace.database import now, open_database
from phenotype_lib.workspace.schema import all_tables
from phenotype_lib.workspace.schema.core import artefacts
from phenotype_lib.workspace.settings import SETTINGS_FILE
from phenotype_lib.workspace.store import Store

MANIFEST, DATABASE, FILES = "backup.json", "database.sqlite", "store"
CHUNK = 1 << 22


class BackupManifest(TypedDict):
    created_at: str
    min_cell: Number
    sha256: dict[str, str]


def back_up(workspace: Workspace, folder: Path, *, user: str) -> int:
    """Copy one consistent moment, while the workspace stays in use. Returns the file count."""
    if _is_empty(workspace):  # as when cron starts the command in another folder
        raise PhenoloopError(
            f"The workspace {workspace.root} is empty, so there is nothing to back up. "
            "Name the right one with --workspace or $PHENOLOOP_WORKSPACE."
        )
    folder.mkdir(parents=True, exist_ok=True)
    if any(folder.iterdir()):
        raise PhenoloopError(f"{folder} is not empty. Give each backup a new folder.")
    folder.chmod(0o700)
    with locks.using_store(workspace):
        with workspace.db.begin() as db:
            audit.record(db, user, "workspace.backup", str(folder))
        with _database_in(folder) as copy, copy.begin() as db:
            _copy_rows(workspace.db, db)
            used = {name for names in db.scalars(select(artefacts.c.folders)) for name in names}
        paths = sorted({path for name in used for path in workspace.store.files(name)})
        _copy_files(workspace.store, Store(str(folder / FILES)), paths)
    written = [DATABASE, *(f"{FILES}/{path}" for path in paths)]
    manifest: BackupManifest = {
        "created_at": now(),
        "min_cell": workspace.gate.minimum,
        "sha256": {path: file_hash(folder / path) for path in written},
    }
    flush_tree(folder)
    (folder / MANIFEST).write_text(json.dumps(manifest, indent=1))  # last, so it marks a whole one
    flush(folder / MANIFEST)
    return len(written)


def restore(workspace: Workspace, folder: Path, *, user: str) -> int:
    """Fill an empty workspace from a backup. Returns the file count."""
    manifest = _verified(folder)
    if not _is_empty(workspace):
        raise PhenoloopError("This workspace is in use. Restore into a new one (--workspace).")
    paths = [path.removeprefix(f"{FILES}/") for path in manifest["sha256"] if path != DATABASE]
    with locks.using_store(workspace), workspace.scratch() as scratch:
        _copy_files(Store(str(folder / FILES)), workspace.store, paths)
        workspace.store.flush("")
        # Opening a database migrates it, and the backup must stay as it is.
        _copy_files(Store(str(folder)), Store(str(scratch)), [DATABASE])
        with _database_in(scratch) as copy, workspace.db.begin() as db:
            _copy_rows(copy, db)
            audit.record(db, user, "workspace.restore", str(folder))
    settings = workspace.root / SETTINGS_FILE
    if not settings.exists():
        settings.write_text(f"min_cell = {manifest['min_cell']}\n")
    return len(manifest["sha256"])


def _is_empty(workspace: Workspace) -> bool:
    tables = all_tables().sorted_tables
    with workspace.db.connect() as db:
        return not any(db.execute(select(table).limit(1)).first() for table in tables)


def _verified(folder: Path) -> BackupManifest:
    try:
        manifest = json.loads((folder / MANIFEST).read_text())
    except (FileNotFoundError, NotADirectoryError, ValueError):
        raise PhenoloopError(f"{folder} is not a finished backup: see its {MANIFEST}.") from None
    for path, digest in manifest["sha256"].items():
        if ".." in path or not (folder / path).is_file() or file_hash(folder / path) != digest:
            raise PhenoloopError(f"The backup is damaged: {path} is missing or has changed.")
    return manifest


@contextmanager
def _database_in(folder: Path) -> Iterator[Engine]:
    engine = open_database(URL.create("sqlite", database=str(folder / DATABASE)))
    try:
        yield engine
    finally:
        engine.dispose()


def _copy_files(source: Store, target: Store, paths: list[str]) -> None:
    with progress(len(paths), "copy") as bar:
        for path in paths:
            with source.open(path) as original, target.create(path) as copy:
                shutil.copyfileobj(original, copy, CHUNK)
            bar.update()


def _copy_rows(source: Engine, target: Connection) -> None:
    with source.connect() as snapshot:
        if source.dialect.name == "sqlite":
            snapshot.exec_driver_sql("BEGIN")
        else:
            snapshot.execution_options(isolation_level="REPEATABLE READ")
        for table in all_tables().sorted_tables:
            rows = snapshot.execute(select(table).order_by(*table.primary_key)).mappings()
            for batch in rows.partitions(1000):
                target.execute(table.insert(), [dict(row) for row in batch])
    if target.dialect.name == "postgresql":
        _advance_sequences(target, all_tables().sorted_tables)


def _advance_sequences(db: Connection, tables: Iterable[Table]) -> None:
    for table in tables:
        if (column := table.autoincrement_column) is not None:
            sequence = func.pg_get_serial_sequence(table.name, column.name)
            db.execute(select(func.setval(sequence, func.max(column))))
