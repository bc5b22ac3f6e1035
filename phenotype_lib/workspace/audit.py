"""The append-only record of who decided, approved, exported or read patient-level data."""

from typing import cast

from sqlalchemy import Connection, select
from typing_extensions import TypedDict

from phenotype_lib.core.records import Number
from phenotype_lib.workspace.database import now
from phenotype_lib.workspace.schema.core import audit
from phenotype_lib.workspace.workspace import Workspace


class AuditDetail(TypedDict, total=False):
    """The numbers that are no counts. Each action has further keys of its own."""

    revision: Number
    revisions: Number
    step: Number
    to: Number
    version: Number


class AuditEntry(TypedDict):
    id: Number
    at: str
    user: str
    action: str
    subject: str
    detail: AuditDetail


def record(db: Connection, user: str, action: str, subject: str, **detail: object) -> None:
    """Add an entry in the transaction that does the deed. No patient id or value belongs in it."""
    db.execute(
        audit.insert().values(at=now(), user=user, action=action, subject=subject, detail=detail)
    )


def entries(
    workspace: Workspace,
    *,
    limit: int = 100,
    before: int | None = None,
    user: str | None = None,
    action: str | None = None,
    subject: str | None = None,
) -> list[AuditEntry]:
    """The newest entries first; `before` is the id at which the last page ended.

    `user`, `action` and `subject` keep the entries that hold that text there, in any case.
    """
    query = select(audit).order_by(audit.c.id.desc()).limit(limit)
    if before is not None:
        query = query.where(audit.c.id < before)
    for column, text in (("user", user), ("action", action), ("subject", subject)):
        if text:
            query = query.where(audit.c[column].icontains(text, autoescape=True))
    with workspace.db.connect() as db:
        return [cast(AuditEntry, dict(row)) for row in db.execute(query).mappings()]


def actions(workspace: Workspace) -> list[str]:
    """Those that the trail holds."""
    with workspace.db.connect() as db:
        return sorted(db.scalars(select(audit.c.action).distinct()))
