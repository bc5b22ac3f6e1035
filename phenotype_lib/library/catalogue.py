"""Reads the library."""

import difflib
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from sqlalchemy import ColumnElement, Connection, RowMapping, Select, func, select, tuple_

from phenotype_lib.core.errors import NotFoundError, PhenoloopError
from phenotype_lib.core.records import Number
from phenotype_lib.criteria import CohortDefinition, Phenotype
from phenotype_lib.library.definitions import definition_from_json
from phenotype_lib.library.entries import (
    APPROVED,
    DEPRECATED,
    DRAFT,
    IN_REVIEW,
    Deprecation,
    Entry,
    parse_reference,
    reference,
)
from phenotype_lib.library.provenance import Provenance
from phenotype_lib.workspace import Workspace
from phenotype_lib.workspace.schema.library import deprecations, drafts, names, versions

NO_REVIEW, PENDING, VOID = "none", "pending", "void"


@dataclass(frozen=True)
class Summary:
    """One line of the library's list: a draft, or a name's newest version."""

    name: str
    kind: str
    version: Number | None
    state: str
    hash: str
    size: Number
    """The number of codes."""
    author: str
    changed_at: str

    @property
    def ref(self) -> str:
        return reference(self.name, self.version)


def get(workspace: Workspace, ref: str, *, or_draft: bool = False) -> Entry:
    """`NAME@V`, `NAME@draft`, or for `NAME` its newest version that is not deprecated.

    With `or_draft`, a `NAME` that has no such version gives its draft, else its last version.
    """
    name, version = parse_reference(ref)
    with workspace.db.connect() as db:
        if version == DRAFT:
            found = read_drafts(db, drafts.c.name == name)
        elif version:
            found = read_versions(db, versions.c.name == name, versions.c.version == int(version))
        else:
            found = read_versions(db, versions.c.name == name, _is_current())
            if or_draft:
                found = found or read_drafts(db, drafts.c.name == name)
                found = found or read_versions(db, versions.c.name == name)
        if not found:
            raise missing(db, name, version)
    return found[-1]


def get_draft(workspace: Workspace, name: str) -> Entry | None:
    with workspace.db.connect() as db:
        return next(iter(read_drafts(db, drafts.c.name == parse_reference(name)[0])), None)


def get_working(workspace: Workspace, ref: str) -> Entry:
    """Like `get`, but a lone `NAME` means its draft if it has one."""
    draft = None if parse_reference(ref)[1] else get_draft(workspace, ref)
    return draft or get(workspace, ref, or_draft=True)


def base_hash(workspace: Workspace, start: Entry) -> str:
    """The state that a change to this entry builds on. Going back to an old version is a change
    to the one in use, and no change to a version builds on a draft."""
    if not start.version:
        return start.review_hash
    with workspace.db.connect() as db:
        in_use = read_versions(db, versions.c.name == start.name, _is_current(start.name))
    return (in_use[0] if in_use else start).review_hash


def approved(workspace: Workspace, *, kinds: tuple[str, ...] | None = None) -> list[Entry]:
    """Each name's newest version that is not deprecated, by name."""
    chosen = select(names.c.name).where(*([names.c.kind.in_(kinds)] if kinds else []))
    with workspace.db.connect() as db:
        return read_versions(db, _is_current(), versions.c.name.in_(chosen))


def all_versions(workspace: Workspace, name: str | None = None) -> list[Entry]:
    """Every version of one name or of all, the oldest first."""
    conditions = [] if name is None else [versions.c.name == parse_reference(name)[0]]
    with workspace.db.connect() as db:
        return read_versions(db, *conditions)


def all_drafts(workspace: Workspace) -> list[Entry]:
    with workspace.db.connect() as db:
        return read_drafts(db)


def list_entries(
    workspace: Workspace, *, kind: str | None = None, state: str | None = None
) -> list[Summary]:
    """Each name's version in use (else its last, deprecated one) and its draft. Reads no codes."""
    shared = ("name", "hash", "size", "authors")
    numbered = select(
        *versions.c[(*shared, "version")],
        names.c.kind,
        versions.c.approved_at.label("at"),
        deprecations.c.by,
    ).select_from(versions.join(names).outerjoin(deprecations))
    pending = select(*drafts.c[(*shared, "review")], names.c.kind, drafts.c.saved_at.label("at"))
    with workspace.db.connect() as db:
        rows = db.execute(numbered).mappings()
        best = {r["name"]: r for r in sorted(rows, key=lambda r: (r["by"] is None, r["version"]))}
        rows = db.execute(pending.join(names)).mappings()
        found = [_summary(row) for row in (*best.values(), *rows)]
    found.sort(key=lambda line: (line.name.casefold(), line.name))
    return [line for line in found if kind in (None, line.kind) and state in (None, line.state)]


def read_drafts(db: Connection, *conditions: ColumnElement[bool]) -> list[Entry]:
    return _entries(db, select(drafts).where(*conditions))


def read_versions(db: Connection, *conditions: ColumnElement[bool]) -> list[Entry]:
    query = select(versions, *deprecations.c["by", "at", "reason"]).outerjoin(deprecations)
    return _entries(db, query.where(*conditions))


def read_working(db: Connection, name: str) -> Entry | None:
    """A name's state, as a write finds it: its draft or, without one, its version in use."""
    found = read_drafts(db, drafts.c.name == name)
    return next(iter(found or read_versions(db, versions.c.name == name, _is_current(name))), None)


def review_state(db: Connection, name: str) -> tuple[str, list[str]]:
    """Of a name's draft: its review, and the wildcards that may still match new codes."""
    query = select(drafts.c.review, drafts.c.wildcards).where(drafts.c.name == name)
    review, wildcards = db.execute(query).first() or (NO_REVIEW, [])
    return review, wildcards


def missing(db: Connection, name: str, version: str | None) -> PhenoloopError:
    """The error that says what there is instead."""
    last = db.scalar(select(func.max(versions.c.version)).where(versions.c.name == name))
    if last and version:
        what = "draft" if version == DRAFT else f"version {version}"
        return NotFoundError(f"{name!r} has no {what}. Its last version is {name}@{last}.")
    if last:
        return NotFoundError(
            f"Every version of {name!r} is deprecated. Name one, such as {name}@{last}."
        )
    if db.scalar(select(drafts.c.name).where(drafts.c.name == name)):
        return NotFoundError(
            f"{name!r} is only a draft. Approve it with `phenoloop library approve`."
        )
    known = {other.casefold(): other for other in db.scalars(select(names.c.name)) if other != name}
    close = difflib.get_close_matches(name.casefold(), known, n=1)
    hint = f"Did you mean {known[close[0]]!r}?" if close else "See `phenoloop library list`."
    return NotFoundError(f"The library has nothing named {name!r}. {hint}")


def _is_current(name: str | None = None) -> ColumnElement[bool]:
    newest = (
        select(versions.c.name, func.max(versions.c.version))
        .outerjoin(deprecations)
        .where(deprecations.c.by.is_(None), *([versions.c.name == name] if name else []))
        .group_by(versions.c.name)
        .correlate(None)
    )
    return tuple_(versions.c.name, versions.c.version).in_(newest)


def _entries(db: Connection, query: Select[Any]) -> list[Entry]:
    found = [_entry(row) for row in db.execute(query).mappings()]
    return sorted(found, key=lambda entry: (entry.name.casefold(), entry.name, entry.version))


def _entry(row: RowMapping) -> Entry:
    state = _state(row)
    return Entry(
        name=row["name"],
        version=row.get("version"),
        state=state,
        definition=definition_from_json(row["definition"]),
        hash=row["hash"],
        provenance=Provenance.from_json(row["provenance"]),
        authors=tuple(row["authors"]),
        saved_at=row["saved_at"],
        approver=row.get("approver"),
        approved_at=row.get("approved_at"),
        deprecation=Deprecation(row["by"], row["at"], row["reason"])
        if state == DEPRECATED
        else None,
    )


def _summary(row: RowMapping) -> Summary:
    return Summary(
        name=row["name"],
        kind=row["kind"],
        version=row.get("version"),
        state=_state(row),
        hash=row["hash"],
        size=row["size"],
        author=row["authors"][-1],
        changed_at=row["at"],
    )


def _state(row: RowMapping) -> str:
    if "review" in row:
        return IN_REVIEW if row["review"] == PENDING else DRAFT
    return APPROVED if row["by"] is None else DEPRECATED


def lookup_in(workspace: Workspace) -> Callable[[str], Phenotype | CohortDefinition]:
    """Gives a parser the approved versions that a rule or a cohort names."""

    @cache
    def lookup(ref: str) -> Phenotype | CohortDefinition:
        entry = get(workspace, ref)
        if entry.version is None:
            raise PhenoloopError("It is a draft. Approve it first: `phenoloop library approve`.")
        if isinstance(entry.definition, CohortDefinition):
            return entry.definition
        return replace(entry.phenotype, label=entry.ref)

    return lookup
