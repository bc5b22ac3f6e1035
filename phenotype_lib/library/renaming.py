"""Carries a draft to another name, with its evidence and its part of the history."""

from dataclasses import replace
from itertools import takewhile

from sqlalchemy import Connection, Exists, exists, select

from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.library import writes
from phenotype_lib.library.catalogue import NO_REVIEW, VOID, review_state
from phenotype_lib.library.entries import DRAFT, Entry
from phenotype_lib.library.evidence import add_attachment, read_attachments
from phenotype_lib.workspace.schema.charts import reviews
from phenotype_lib.workspace.schema.library import drafts, history, versions

RENAME_TO, RENAME_FROM = "rename_to", "rename_from"
ENDS_A_DRAFT = ("approve", "confirm", "discard", RENAME_TO)


def move(db: Connection, draft: Entry, name: str, user: str) -> Entry:
    """The caller holds both names. A reviewer reads the name too, so this is an edit."""
    if db.scalar(select(exists().where(drafts.c.name == name) | _has_version(name))):
        raise PhenoloopError(f"The library already has {name!r}. Choose another name.")
    moved = replace(
        draft,
        name=name,
        state=DRAFT,
        provenance=replace(draft.provenance, origin=draft.provenance.origin | {"edited": True}),
        authors=(*(author for author in draft.authors if author != user), user),
    )
    review, wildcards = review_state(db, draft.name)
    row = {"review": NO_REVIEW if review == NO_REVIEW else VOID, "wildcards": wildcards}
    db.execute(drafts.insert(), writes.content_row(moved) | row)
    _carry_evidence(db, draft, moved)
    _copy_history(db, draft.name, name)
    writes.record(db, user, RENAME_TO, draft, name)
    writes.record(db, user, RENAME_FROM, moved, draft.name)
    return moved


def _has_version(name: str, *, hash: str | None = None) -> Exists:
    return exists().where(versions.c.name == name, *([versions.c.hash == hash] if hash else []))


def _carry_evidence(db: Connection, draft: Entry, moved: Entry) -> None:
    """Chart reviews stay where a version of the old name shares them."""
    there = read_attachments(db, moved)
    for attachment in read_attachments(db, draft):
        if attachment not in there:
            add_attachment(db, moved, attachment)
    own = reviews.update().filter_by(name=draft.name, hash=draft.hash)
    db.execute(own.where(~_has_version(draft.name, hash=draft.hash)).values(name=moved.name))


def _copy_history(db: Connection, old: str, new: str) -> None:
    columns = (column for column in history.c if column.name != "id")
    lines = db.execute(select(*columns).where(history.c.name == old).order_by(history.c.id.desc()))
    since = takewhile(lambda line: line["action"] not in ENDS_A_DRAFT, lines.mappings().all())
    for line in reversed(list(since)):
        if line["version"] is None:
            db.execute(history.insert(), {**line, "name": new})
