"""The writes that every change to the library shares: its lock, its rows and its history."""

from collections.abc import Iterable, Iterator, Mapping, Set
from contextlib import contextmanager
from importlib import import_module

from sqlalchemy import ColumnElement, Connection, func, select
from typing_extensions import TypedDict

from phenotype_lib.core.errors import ConflictError, PhenoloopError
from phenotype_lib.core.records import Number
from phenotype_lib.library.catalogue import missing, read_drafts
from phenotype_lib.library.entries import DRAFT, Entry, checked_text, name_key, parse_reference
from phenotype_lib.workspace import Workspace, audit
from phenotype_lib.workspace.database import now
from phenotype_lib.workspace.schema import library as tables

_NAMES_LOCK = 0x6E616D6573


@contextmanager
def claiming(
    workspace: Workspace,
    kind_of_name: Mapping[str, str],
    *,
    from_one_library: bool = False,
    leaving: Set[str] = frozenset(),
) -> Iterator[Connection]:
    """A transaction that has these names to itself, and creates those that are new.

    A new name must not look like another. Names `from_one_library` may look like each other,
    and the drafts that are `leaving` their names do not count.
    """
    with workspace.db.begin() as db:
        if db.dialect.name == "postgresql":  # no row stands for the names that look alike
            db.execute(select(func.pg_advisory_xact_lock(_NAMES_LOCK)))
        insert = import_module(f"sqlalchemy.dialects.{db.dialect.name}").insert(tables.names)
        claim = insert.on_conflict_do_update(
            index_elements=["name"], set_={"kind": tables.names.c.kind}
        ).returning(tables.names.c.kind)
        for name, kind in sorted(kind_of_name.items()):  # one order, so no deadlock
            if (taken := db.scalar(claim, {"name": name, "kind": kind})) != kind:
                raise PhenoloopError(
                    f"The name {name!r} belongs to a {taken}. Give this {kind} another name."
                )
        _refuse_look_alikes(db, kind_of_name.keys(), from_one_library, leaving)
        yield db


def _refuse_look_alikes(
    db: Connection, wanted: Set[str], from_one_library: bool, leaving: Set[str]
) -> None:
    staying = select(tables.drafts.c.name).where(tables.drafts.c.name.not_in(leaving))
    used = set(db.scalars(staying.union(select(tables.versions.c.name))))
    spellings = {name_key(name): name for name in used - (wanted if from_one_library else set())}
    for name in sorted(wanted - used):
        if other := spellings.get(name_key(name)):
            raise PhenoloopError(
                f"{name!r} and {other!r} differ only in case or closing punctuation. "
                f"Write {other!r} if you mean that one, or choose another name."
            )
        if not from_one_library:
            spellings[name_key(name)] = name


@contextmanager
def changing(workspace: Workspace, names: Iterable[str]) -> Iterator[Connection]:
    """A transaction that has these names to itself."""
    with workspace.db.begin() as db:
        lock(db, names)
        yield db


def lock(db: Connection, names: Iterable[str]) -> None:
    """A write to its row locks a name."""
    rows = tables.names
    for name in sorted(names):
        db.execute(rows.update().where(rows.c.name == name).values(kind=rows.c.kind))


def draft_name(ref: str) -> str:
    """The name in `NAME` or `NAME@draft`."""
    name, version = parse_reference(ref)
    if version not in (None, DRAFT):
        raise PhenoloopError(f"A version never changes. Leave out @{version} to mean the draft.")
    return name


def required_draft(db: Connection, name: str) -> Entry:
    if found := read_drafts(db, tables.drafts.c.name == name):
        return found[0]
    raise missing(db, name, DRAFT)


def changed(name: str) -> ConflictError:
    return ConflictError(f"{name!r} has changed since you read it. Read it again.")


def content_row(entry: Entry) -> dict[str, object]:
    return {
        "name": entry.name,
        "hash": entry.hash,
        "size": len(entry.codes),
        "authors": list(entry.authors),
        "saved_at": entry.saved_at,
        "definition": entry.definition.to_json(),
        "provenance": entry.provenance.to_json(),
    }


def add_version(db: Connection, entry: Entry) -> None:
    approval = {key: getattr(entry, key) for key in ("version", "approver", "approved_at")}
    db.execute(tables.versions.insert(), content_row(entry) | approval)


def add_deprecation(db: Connection, entry: Entry) -> None:
    row = {"name": entry.name, "version": entry.version} | vars(entry.deprecation)
    db.execute(tables.deprecations.insert(), row)


def record(db: Connection, user: str, action: str, entry: Entry, text: str = "") -> None:
    """Add a line to the entry's history and to the audit trail."""
    line = {"name": entry.name, "version": entry.version, "hash": entry.hash, "action": action}
    text = checked_text(text, "A comment")
    db.execute(tables.history.insert(), line | {"user": user, "at": now(), "text": text})
    audit.record(db, user, f"library.{action}", entry.ref, hash=entry.hash)


class HistoryLine(TypedDict):
    action: str
    version: Number | None
    hash: str
    user: str
    at: str
    text: str


def history(workspace: Workspace, name: str) -> list[HistoryLine]:
    """All that happened to a name, comments included, the oldest first."""
    is_this = tables.history.c.name == parse_reference(name)[0]
    return [line for _, line in history_lines(workspace, is_this)]


def history_lines(
    workspace: Workspace, condition: ColumnElement[bool]
) -> list[tuple[str, HistoryLine]]:
    """Each with its name, the oldest first."""
    rows = tables.history
    columns = rows.c[("name", *HistoryLine.__annotations__)]
    with workspace.db.connect() as db:
        found = db.execute(select(*columns).where(condition).order_by(rows.c.id)).all()
    return [
        (name, HistoryLine(action=action, version=version, hash=hash, user=user, at=at, text=text))
        for name, action, version, hash, user, at, text in found
    ]
