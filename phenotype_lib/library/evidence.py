"""Evidence about a definition, such as a model's card or a chart review's PPV.

It is tied to the content hash, so what is attached to a draft passes to its version, and an edit
leaves it behind.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, select

from phenotype_lib.library import writes
from phenotype_lib.library.entries import Entry
from phenotype_lib.workspace import Workspace
from phenotype_lib.workspace.database import now
from phenotype_lib.workspace.schema.library import attachments as table

VALIDATION = "validation"
PUBLISHED = "published_"
"""Starts the kind of evidence that came in a bundle, from another site's patients."""


@dataclass(frozen=True)
class Attachment:
    kind: str
    content: dict[str, Any]
    """Aggregates only, and never a patient id."""
    user: str
    at: str


def attach(
    workspace: Workspace, entry: Entry, *, kind: str, content: Mapping[str, object], user: str
) -> Attachment:
    attachment = Attachment(kind, dict(content), user, now())
    with workspace.db.begin() as db:
        add_attachment(db, entry, attachment)
        writes.record(db, user, "attach", entry, kind)
    return attachment


def add_attachment(db: Connection, entry: Entry, attachment: Attachment) -> None:
    db.execute(table.insert(), {"name": entry.name, "hash": entry.hash} | vars(attachment))


def attachments(workspace: Workspace, entry: Entry, *, kind: str | None = None) -> list[Attachment]:
    """The oldest first."""
    with workspace.db.connect() as db:
        return [each for each in read_attachments(db, entry) if kind in (None, each.kind)]


def read_attachments(db: Connection, entry: Entry) -> list[Attachment]:
    query = select(*table.c["kind", "content", "user", "at"]).order_by(table.c.id)
    query = query.where(table.c.name == entry.name, table.c.hash == entry.hash)
    return [Attachment(**row) for row in db.execute(query).mappings()]
