"""The life cycle: draft, in review, approved, deprecated."""

from collections.abc import Mapping
from dataclasses import replace

from sqlalchemy import Connection, func, select

from phenotype_lib.errors import ConflictError, NotFoundError, PhenoloopError
from phenotype_lib.library import records
from phenotype_lib.library.catalogue import NO_REVIEW, PENDING, VOID, get, read_versions
from phenotype_lib.library.definitions import Concept
from phenotype_lib.library.entries import (
    APPROVED,
    DEPRECATED,
    DRAFT,
    IN_REVIEW,
    Deprecation,
    Draft,
    Entry,
    checked_text,
    parse_reference,
)
from phenotype_lib.library.wildcards import KnownCodes, expanded
from phenotype_lib.workspace import Workspace
from phenotype_lib.workspace.database import now
from phenotype_lib.workspace.schema.library import drafts, versions

SHORTEST_HASH = 8


class OwnVersionError(PhenoloopError):
    """An author asked to approve their own work."""


def submit(workspace: Workspace, name: str, *, user: str, comment: str = "") -> Entry:
    """Ask for a review. Wildcards are expanded a last time, so the reviewer sees the final list."""
    name = records.draft_name(name)
    with records.changing(workspace, [name]) as db:
        draft = records.required_draft(db, name)
        if draft.state != IN_REVIEW:
            draft = replace(_final(db, draft, KnownCodes(workspace)), state=IN_REVIEW)
            _update(db, name, records.content_row(draft) | {"review": PENDING})
            records.record(db, user, "submit", draft, comment)
    return draft


def send_back(workspace: Workspace, name: str, *, user: str, comment: str) -> Entry:
    """End a review without approval, and say why."""
    name = records.draft_name(name)
    with records.changing(workspace, [name]) as db:
        draft = records.required_draft(db, name)
        if draft.state != IN_REVIEW:
            raise ConflictError(f"{name!r} is not in review, so it cannot be sent back.")
        _update(db, name, {"review": NO_REVIEW})
        records.record(db, user, "send_back", draft, _said(comment, "Say what should change."))
    return replace(draft, state=DRAFT)


def comment(workspace: Workspace, ref: str, *, user: str, text: str) -> Entry:
    """Add to the discussion of a name: `NAME` means its draft if it has one. Never published."""
    try:
        entry = get(workspace, ref if parse_reference(ref)[1] else f"{ref}@{DRAFT}")
    except NotFoundError:
        entry = get(workspace, ref, or_draft=True)
    with workspace.db.begin() as db:
        records.record(db, user, "comment", entry, _said(text, "A comment cannot be empty."))
    return entry


def approve(
    workspace: Workspace,
    name: str,
    *,
    user: str,
    expected_hash: str | None = None,
    allow_own: bool = True,
    comment: str = "",
) -> Entry:
    """Make a name's draft its next version.

    `expected_hash` is the `hash` or `review_hash` of what the approver read, or its start.
    A draft that says nothing new gives the last version again.
    """
    wanted = {name: expected_hash}
    return approve_all(workspace, wanted, user=user, allow_own=allow_own, comment=comment)[0]


def approve_all(
    workspace: Workspace,
    hash_of_name: Mapping[str, str | None],
    *,
    user: str,
    allow_own: bool = True,
    comment: str = "",
) -> list[Entry]:
    """Approve all of the drafts or, if one is refused, none."""
    wanted = {records.draft_name(name): expected for name, expected in hash_of_name.items()}
    known = KnownCodes(workspace)
    approved = []
    with records.changing(workspace, wanted) as db:
        for name, expected in wanted.items():
            draft = _as_reviewed(db, name, expected, known)
            if not allow_own and user in draft.authors:
                raise OwnVersionError(f"You wrote {name!r}, so someone else must approve it.")
            approved.append(_number(db, draft, user, comment))
    return approved


def deprecate(workspace: Workspace, ref: str, *, user: str, reason: str) -> Entry:
    """Advise against a version. It stays, and whatever pins it still runs."""
    reason = checked_text(_said(reason, "Give the reason for deprecating it."), "A reason")
    named = get(workspace, ref)
    if named.version is None:
        raise PhenoloopError("Only a version can be deprecated. Discard a draft instead.")
    with records.changing(workspace, [named.name]) as db:
        [entry] = read_versions(
            db, versions.c.name == named.name, versions.c.version == named.version
        )
        if entry.deprecation:
            raise ConflictError(f"{entry.ref} is already deprecated.")
        entry = replace(entry, state=DEPRECATED, deprecation=Deprecation(user, now(), reason))
        records.add_deprecation(db, entry)
        records.record(db, user, "deprecate", entry, reason)
    return entry


def _as_reviewed(db: Connection, name: str, expected: str | None, known: KnownCodes) -> Entry:
    review = db.scalar(select(drafts.c.review).where(drafts.c.name == name))
    if review is None and (last := _last(db, name)):
        raise ConflictError(f"{name!r} has no draft to approve. Its last version is {last.ref}.")
    draft = records.required_draft(db, name)
    if expected is not None:
        if len(expected) < SHORTEST_HASH:
            raise PhenoloopError(f"Give at least the first {SHORTEST_HASH} characters of the hash.")
        if not any(whole.startswith(expected) for whole in (draft.hash, draft.review_hash)):
            raise ConflictError(f"{name!r} has changed since you read it. Review it again.")
    elif review == VOID:
        raise ConflictError(
            f"{name!r} was edited while in review, which voids that review. Submit it again, or "
            "read it and approve it with its new hash (--hash)."
        )
    return _with_codes(draft) if expected or review == PENDING else _final(db, draft, known)


def _final(db: Connection, draft: Entry, known: KnownCodes) -> Entry:
    """The draft with the codes that its wildcards match today."""
    if wildcards := db.scalar(select(drafts.c.wildcards).where(drafts.c.name == draft.name)):
        new = expanded(Draft(draft.name, draft.definition, draft.provenance), wildcards, known)
        provenance = replace(new.provenance, vocabulary=known.vocabulary.release)
        draft = replace(
            draft, definition=new.definition, hash=new.definition.hash, provenance=provenance
        )
    return _with_codes(draft)


def _with_codes(draft: Entry) -> Entry:
    if isinstance(draft.definition, Concept) and not draft.codes:
        raise PhenoloopError(
            f"{draft.name!r} has no codes. If it has wildcards, they match nothing here: "
            "ingest the data or add the vocabulary first."
        )
    return draft


def _number(db: Connection, draft: Entry, user: str, comment: str) -> Entry:
    db.execute(drafts.delete().where(drafts.c.name == draft.name))
    last = _last(db, draft.name)
    if last and last.state == APPROVED and last.review_hash == draft.review_hash:
        records.record(db, user, "confirm", last, comment)
        return last
    number = (last.version or 0) + 1 if last else 1
    entry = replace(draft, version=number, state=APPROVED, approver=user, approved_at=now())
    records.add_version(db, entry)
    records.record(db, user, "approve", entry, comment)
    return entry


def _last(db: Connection, name: str) -> Entry | None:
    is_this = versions.c.name == name
    number = db.scalar(select(func.max(versions.c.version)).where(is_this))
    return read_versions(db, is_this, versions.c.version == number)[0] if number else None


def _update(db: Connection, name: str, values: dict[str, object]) -> None:
    db.execute(drafts.update().where(drafts.c.name == name).values(values))


def _said(text: str, otherwise: str) -> str:
    if not text.strip():
        raise PhenoloopError(otherwise)
    return text.strip()
