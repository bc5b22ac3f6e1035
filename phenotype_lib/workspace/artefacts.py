"""Immutable artefacts. Files are written first, and one database row commits them."""

import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, func, select, tuple_
from sqlalchemy.exc import IntegrityError

from phenotype_lib.core.errors import ConflictError, NotFoundError, PhenoloopError
from phenotype_lib.workspace.database import now
from phenotype_lib.workspace.locks import using_store
from phenotype_lib.workspace.reserve import hold_back
from phenotype_lib.workspace.schema.core import artefacts
from phenotype_lib.workspace.workspace import Workspace

FORMAT = 2


@dataclass(frozen=True)
class Artefact:
    id: int
    kind: str
    name: str
    revision: int
    format: int
    hash: str
    folders: list[str]
    """Every folder of the store that it reads, those shared with earlier revisions included."""
    inputs: list[int]
    """The ids of the artefacts that it was made from. They are kept as long as it is."""
    manifest: dict[str, Any]
    """As stored. The package of each kind gives it its type."""
    created_at: str

    @property
    def emptied(self) -> bool:
        """Whether a cleanup has removed its patients, since some were deleted or merged."""
        return self.manifest.get("emptied", False)

    def __post_init__(self) -> None:
        if self.format > FORMAT:
            raise PhenoloopError(
                f"The {self.kind} {self.name!r} was written by a newer Phenoloop. Upgrade this one."
            )


@contextmanager
def staging(workspace: Workspace, kind: str) -> Iterator[str]:
    """A new folder in the store, removed again if the block fails. Commit as its last step."""
    folder = f"{kind}/{uuid.uuid4().hex}"
    with using_store(workspace):
        try:
            yield folder
        except BaseException:
            # An interrupt can land just after the commit, and then the files must stay.
            if not any(folder in artefact.folders for artefact in current(workspace, kind)):
                workspace.store.remove(folder)
            raise
        hold_back(workspace)


def commit(
    workspace: Workspace,
    kind: str,
    name: str,
    *,
    hash: str,
    folders: Sequence[str],
    manifest: Mapping[str, object],
    inputs: Sequence[int] = (),
    replaces: Artefact | None,
) -> Artefact:
    """Make the next revision of `name`, provided that `replaces` is still its latest."""
    for folder in set(folders).difference(replaces.folders if replaces else ()):
        workspace.store.flush(folder)
    values = {
        "kind": kind,
        "name": name,
        "revision": replaces.revision + 1 if replaces else 1,
        "format": FORMAT,
        "hash": hash,
        "folders": list(folders),
        "inputs": list(inputs),
        "manifest": dict(manifest),
        "created_at": now(),
    }
    try:
        with workspace.db.begin() as db:
            inserted = db.execute(artefacts.insert().values(values).returning(artefacts))
            return Artefact(**inserted.mappings().one())
    except IntegrityError:
        raise ConflictError(
            f"Another command changed the {kind} {name!r} meanwhile. Run this one again."
        ) from None


def where(workspace: Workspace, *conditions: ColumnElement[bool]) -> list[Artefact]:
    """The artefacts that meet the conditions, oldest first."""
    with workspace.db.connect() as db:
        rows = db.execute(select(artefacts).where(*conditions).order_by(artefacts.c.id))
        return [Artefact(**row) for row in rows.mappings()]


def current(workspace: Workspace, kind: str, *conditions: ColumnElement[bool]) -> list[Artefact]:
    """The latest revision of each name."""
    newest = (
        select(artefacts.c.name, func.max(artefacts.c.revision))
        .where(artefacts.c.kind == kind)
        .group_by(artefacts.c.name)
        .correlate(None)
    )
    is_newest = tuple_(artefacts.c.name, artefacts.c.revision).in_(newest)
    return where(workspace, artefacts.c.kind == kind, is_newest, *conditions)


def latest(workspace: Workspace, kind: str, name: str) -> Artefact | None:
    return next(iter(current(workspace, kind, artefacts.c.name == name)), None)


def revisions(workspace: Workspace, kind: str, name: str) -> list[Artefact]:
    return where(workspace, artefacts.c.kind == kind, artefacts.c.name == name)


def require(workspace: Workspace, kind: str, name: str, *, made_by: str) -> Artefact:
    """The latest revision of `name`, or an error that names the command that makes one."""
    if found := latest(workspace, kind, name):
        return found
    names = ", ".join(artefact.name for artefact in current(workspace, kind)) or "none"
    raise NotFoundError(
        f"This workspace has no {kind} named {name!r} (it has: {names}). "
        f"Make one with `phenoloop {made_by}`, or check --workspace."
    )


def last_id(workspace: Workspace) -> int:
    """It changes whenever an artefact is made."""
    with workspace.db.connect() as db:
        return db.scalar(select(func.max(artefacts.c.id))) or 0


def by_id(workspace: Workspace, artefact_id: int) -> Artefact:
    if found := where(workspace, artefacts.c.id == artefact_id):
        return found[0]
    raise NotFoundError(f"Artefact {artefact_id} is no longer in this workspace.")
