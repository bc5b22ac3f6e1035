"""The life cycle: draft, in review, approved, deprecated."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from sqlalchemy import Connection, func, select

from phenotype_lib.accounts import ForbiddenError, require_second_person
from phenotype_lib.accounts.rules import needs_second_person
from phenotype_lib.core.errors import ConflictError, PhenoloopError
from phenotype_lib.criteria import Count
from phenotype_lib.disclosure import releases
from phenotype_lib.disclosure.disclosure import Disclosure
from phenotype_lib.disclosure.releases import Choice
from phenotype_lib.disclosure.texts import DEPRECATION, text_id
from phenotype_lib.library import writes
from phenotype_lib.library.catalogue import (
    NO_REVIEW,
    PENDING,
    VOID,
    get,
    get_working,
    missing,
    read_drafts,
    read_versions,
    review_state,
)
from phenotype_lib.library.conflicts import has_hash
from phenotype_lib.library.entries import (
    APPROVED,
    DEPRECATED,
    DRAFT,
    IN_REVIEW,
    Deprecation,
    Draft,
    Entry,
    checked_text,
)
from phenotype_lib.library.wildcards import KnownCodes, expanded
from phenotype_lib.workspace import Workspace
from phenotype_lib.workspace.database import now
from phenotype_lib.workspace.schema.library import drafts, versions


def submit(workspace: Workspace, name: str, *, user: str, comment: str = "") -> Entry:
    """Ask for a review. Wildcards are expanded a last time, so the reviewer sees the final list."""
    name = writes.draft_name(name)
    with workspace.db.connect() as db:
        seen, (_, wildcards) = writes.required_draft(db, name), review_state(db, name)
    if seen.state == IN_REVIEW:
        return seen
    draft = replace(_with_current_matches(seen, wildcards, KnownCodes(workspace)), state=IN_REVIEW)
    with writes.changing(workspace, [name]) as db:
        _require_unchanged(db, seen)
        _update(db, name, writes.content_row(draft) | {"review": PENDING})
        writes.record(db, user, "submit", draft, comment)
    return draft


def send_back(
    workspace: Workspace, name: str, *, user: str, comment: str, expected_hash: str | None = None
) -> Entry:
    """End a review without approval, and say why."""
    name = writes.draft_name(name)
    with writes.changing(workspace, [name]) as db:
        draft = writes.required_draft(db, name)
        _require_hash(draft, expected_hash)
        if draft.state != IN_REVIEW:
            raise ConflictError(f"{name!r} is not in review, so it cannot be sent back.")
        _update(db, name, {"review": NO_REVIEW})
        writes.record(
            db, user, "send_back", draft, _required_text(comment, "Say what should change.")
        )
    return replace(draft, state=DRAFT)


def comment(workspace: Workspace, ref: str, *, user: str, text: str) -> Entry:
    """Add to the discussion of a name: `NAME` means its draft if it has one. Never published."""
    entry = get_working(workspace, ref)
    with workspace.db.begin() as db:
        writes.record(
            db, user, "comment", entry, _required_text(text, "A comment cannot be empty.")
        )
    return entry


def approve(
    workspace: Workspace,
    name: str,
    *,
    user: str,
    expected_hash: str | None = None,
    comment: str = "",
    release: Choice = False,
) -> Entry:
    """Make a name's draft its next version.

    `expected_hash` is the `hash` or `review_hash` of what the approver read, or its start.
    A draft that says nothing new gives the last version again. Its free text stays inside the
    workspace, but for what `release` lets out: True for all, or ids from `preview`.
    """
    wanted = {name: expected_hash}
    return approve_all(workspace, wanted, user=user, comment=comment, release=release)[0]


def approve_all(
    workspace: Workspace,
    hash_of_name: Mapping[str, str | None],
    *,
    user: str,
    comment: str = "",
    release: Choice = False,
) -> list[Entry]:
    """Approve all of the drafts or, if one is refused, none."""
    wanted = {writes.draft_name(name): expected for name, expected in hash_of_name.items()}
    known = KnownCodes(workspace)
    # Expanding is slow, so it comes before the lock.
    pairs = [_as_reviewed(workspace, name, expected, known) for name, expected in wanted.items()]
    for author in {author for seen, _ in pairs for author in seen.authors}:
        require_second_person(workspace, author=author, approver=user)
    ids = _ids_to_release(Disclosure(workspace, known), [final for _, final in pairs], release)
    with writes.changing(workspace, wanted) as db:
        for seen, _ in pairs:
            _require_unchanged(db, seen)
        entries = [_number(db, final, user, comment) for _, final in pairs]
        for entry, own in zip(entries, ids, strict=True):
            releases.decide(db, entry, own, user, out=True)
    return entries


def release_texts(
    workspace: Workspace,
    refs: Sequence[str],
    *,
    user: str,
    release: Choice = False,
    withhold: Collection[str] = (),
) -> int:
    """Let free text of versions out, or take a release back. Returns how many texts are new."""
    entries = [get(workspace, ref) for ref in dict.fromkeys(refs)]
    if any(entry.version is None for entry in entries):
        raise PhenoloopError("A draft's text is released when it is approved. Name a version.")
    disclosure = Disclosure(workspace)
    ids = _ids_to_release(disclosure, entries, release)
    texts = [disclosure.texts(entry) for entry in entries]
    releases.require_known([each for own in texts for each in own], withhold)
    changes = []
    for entry, own, wanted in zip(entries, texts, ids, strict=True):
        wanted -= {*withhold}
        new = [each for each in own if each.id in wanted and not each.released]
        if any(each.fields != (DEPRECATION,) for each in new) and any(
            needs_second_person(workspace, author=author, approver=user) for author in entry.authors
        ):
            raise ForbiddenError(f"You wrote {entry.ref}, so another approver must release it.")
        changes.append((entry, {each.id for each in new}, {e.id for e in own} & {*withhold}))
    with writes.changing(workspace, {entry.name for entry in entries}) as db:
        for entry, out, back in changes:
            releases.decide(db, entry, out, user, out=True)
            releases.decide(db, entry, back, user, out=False)
    return sum(len(out) for _, out, _ in changes)


def _ids_to_release(disclosure: Disclosure, entries: list[Entry], choice: Choice) -> list[set[str]]:
    """For each entry, the ids of its texts that the choice lets out."""
    if not choice:
        return [set() for _ in entries]
    disclosure.prefetch(entries)
    texts = [disclosure.texts(entry) for entry in entries]
    ids = releases.chosen([each for own in texts for each in own], choice)
    return [ids & {each.id for each in own if not each.holds_id} for own in texts]


def to_approve(
    workspace: Workspace, name: str, known: KnownCodes, *, expected_hash: str | None = None
) -> Entry:
    """A name's draft as `approve` would freeze it now."""
    return _as_reviewed(workspace, writes.draft_name(name), expected_hash, known)[1]


def deprecate(
    workspace: Workspace, ref: str, *, user: str, reason: str, release: bool = False
) -> Entry:
    """Advise against a version. It stays, and whatever pins it still runs.

    `release` lets the reason be published, unless it holds a patient's id.
    """
    reason = checked_text(_required_text(reason, "Give the reason for deprecating it."), "A reason")
    named = get(workspace, ref)
    if named.version is None:
        raise PhenoloopError("Only a version can be deprecated. Discard a draft instead.")
    release = release and not Disclosure(workspace).with_ids([reason], named)
    with writes.changing(workspace, [named.name]) as db:
        [entry] = read_versions(
            db, versions.c.name == named.name, versions.c.version == named.version
        )
        if entry.deprecation:
            raise ConflictError(f"{entry.ref} is already deprecated.")
        entry = replace(entry, state=DEPRECATED, deprecation=Deprecation(user, now(), reason))
        writes.add_deprecation(db, entry)
        writes.record(db, user, "deprecate", entry, reason)
        releases.decide(db, entry, [text_id(reason)] if release else [], user, out=True)
    return entry


def _as_reviewed(
    workspace: Workspace, name: str, expected: str | None, known: KnownCodes
) -> tuple[Entry, Entry]:
    """The draft as it is stored, and as it will be frozen."""
    with workspace.db.connect() as db:
        found = read_drafts(db, drafts.c.name == name)
        if not found:
            raise _no_draft(db, name)
        [draft], (review, wildcards) = found, review_state(db, name)
    if review == VOID and expected is None:
        raise ConflictError(
            f"{name!r} was edited while in review, which voids that review. Submit it again, or "
            "read it and approve it with its new hash (--hash)."
        )
    if draft.state == IN_REVIEW or (expected and has_hash(draft, expected)):
        wildcards = []  # the list was read as it stands
    final = _with_current_matches(draft, wildcards, known)
    _require_hash(final, expected)
    return draft, final


def _require_hash(draft: Entry, expected: str | None) -> None:
    if expected is not None and not has_hash(draft, expected):
        raise writes.changed(draft.name)


def _require_unchanged(db: Connection, seen: Entry) -> None:
    found = read_drafts(db, drafts.c.name == seen.name)
    if found != [seen]:
        raise writes.changed(seen.name) if found else _no_draft(db, seen.name)


def _no_draft(db: Connection, name: str) -> PhenoloopError:
    if last := _last(db, name):
        return ConflictError(f"{name!r} has no draft now. Its last version is {last.ref}.")
    return missing(db, name, DRAFT)


def _with_current_matches(draft: Entry, wildcards: list[str], known: KnownCodes) -> Entry:
    """The draft with the codes that its wildcards match today."""
    if wildcards:
        new = expanded(Draft(draft.name, draft.definition, draft.provenance), wildcards, known)
        provenance = replace(new.provenance, vocabulary=known.vocabulary.release)
        draft = replace(
            draft, definition=new.definition, hash=new.definition.hash, provenance=provenance
        )
    if isinstance(draft.definition, Count) and not draft.codes:
        raise PhenoloopError(
            f"{draft.name!r} has no codes. If it has wildcards, they match nothing here: "
            "ingest the data or add the vocabulary first."
        )
    return draft


def _number(db: Connection, draft: Entry, user: str, comment: str) -> Entry:
    db.execute(drafts.delete().where(drafts.c.name == draft.name))
    last = _last(db, draft.name)
    if last and last.state == APPROVED and last.review_hash == draft.review_hash:
        writes.record(db, user, "confirm", last, comment)
        return last
    number = (last.version or 0) + 1 if last else 1
    entry = replace(draft, version=number, state=APPROVED, approver=user, approved_at=now())
    writes.add_version(db, entry)
    writes.record(db, user, "approve", entry, comment)
    return entry


def _last(db: Connection, name: str) -> Entry | None:
    is_this = versions.c.name == name
    number = db.scalar(select(func.max(versions.c.version)).where(is_this))
    return read_versions(db, is_this, versions.c.version == number)[0] if number else None


def _update(db: Connection, name: str, values: dict[str, object]) -> None:
    db.execute(drafts.update().where(drafts.c.name == name).values(values))


def _required_text(text: str, otherwise: str) -> str:
    if not text.strip():
        raise PhenoloopError(otherwise)
    return text.strip()
