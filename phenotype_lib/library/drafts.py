"""Saves, edits, renames and discards drafts. A name has at most one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from sqlalchemy import Connection, exists, select

from phenotype_lib.core.codes import expand, is_pattern
from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.criteria import Count, map_codes
from phenotype_lib.library import renaming, writes
from phenotype_lib.library.catalogue import NO_REVIEW, PENDING, VOID, read_working, review_state
from phenotype_lib.library.conflicts import (
    MERGE,
    REFUSE,
    RENAME,
    REPLACE,
    Base,
    Conflict,
    DraftConflictError,
    OnConflict,
    has_hash,
)
from phenotype_lib.library.definitions import (
    Definition,
    codes_of,
    part_names,
    require_plain,
    with_criteria,
)
from phenotype_lib.library.entries import DRAFT, Draft, Entry, checked_text, entry_name, review_hash
from phenotype_lib.library.merging import merged
from phenotype_lib.library.provenance import CodeDecision, Origin, Provenance
from phenotype_lib.library.wildcards import KnownCodes, expanded
from phenotype_lib.workspace import Workspace
from phenotype_lib.workspace.database import now
from phenotype_lib.workspace.schema.library import drafts, names, versions


@dataclass(frozen=True)
class Write:
    name: str
    draft: Draft | None
    """Prepared. None takes the draft from this name."""
    base: Base | None
    """None for what builds on no draft, and is meant to follow whichever version is in use."""
    wildcards: Sequence[str] = ()
    moves_to: Draft | None = None
    """Without `draft`: what is taken goes on under this one's name. Else it is discarded."""


def save_draft(
    workspace: Workspace,
    name: str,
    definition: Definition,
    *,
    user: str,
    provenance: Provenance | None = None,
    base: Base | None = None,
    on_conflict: OnConflict = REFUSE,
) -> Entry:
    """Make or change a name's draft. A change voids a pending review."""
    draft = Draft(name, definition, provenance or Provenance())
    bases = {name: base} if base else None
    return save_drafts(workspace, [draft], user=user, bases=bases, on_conflict=on_conflict)[0]


def save_drafts(
    workspace: Workspace,
    new: Sequence[Draft],
    *,
    user: str,
    bases: Mapping[str, Base] | None = None,
    on_conflict: OnConflict = REFUSE,
    known: KnownCodes | None = None,
) -> list[Entry]:
    """Save all of the drafts or, if one is refused, none."""
    known = known or KnownCodes(workspace)
    by_name: dict[str, Write] = {}
    for each in new:
        draft, wildcards = prepare(each, known)
        if draft.name in by_name:
            raise PhenoloopError(f"Two definitions are named {draft.name!r}. Rename one.")
        by_name[draft.name] = Write(draft.name, draft, (bases or {}).get(each.name), wildcards)
    return write_drafts(workspace, list(by_name.values()), user, on_conflict)


def discard_draft(
    workspace: Workspace, name: str, *, user: str, expected_hash: str | None = None
) -> Entry:
    """A draft that others wrote goes only by its `hash` or `review_hash`, or the start of one."""
    base = Base(expected_hash) if expected_hash else None
    return write_drafts(workspace, [Write(writes.draft_name(name), None, base)], user, REFUSE)[0]


def rename_draft(
    workspace: Workspace, name: str, new_name: str, *, user: str, expected_hash: str | None = None
) -> Entry:
    """Move a draft to a name that is not in use, on the terms of `discard_draft`.

    It voids a pending review. Versions keep their name.
    """
    name, base = writes.draft_name(name), Base(expected_hash) if expected_hash else None
    with workspace.db.connect() as db:
        target = Draft(entry_name(new_name), writes.required_draft(db, name).definition)
    return write_drafts(workspace, [Write(name, None, base, moves_to=target)], user, REFUSE)[0]


def write_drafts(
    workspace: Workspace, pending: Sequence[Write], user: str, on_conflict: OnConflict
) -> list[Entry]:
    """Every write to a draft comes here, and overwrites only what its base or the user allows."""
    new = [draft for write in pending if (draft := write.draft or write.moves_to)]
    kinds = {draft.name: draft.definition.kind for draft in new}
    leaving = {write.name for write in pending} - kinds.keys()
    _refuse_ids(workspace, new)
    with writes.claiming(workspace, kinds, leaving=leaving) as db:
        writes.lock(db, leaving)
        written, conflicts = [], []
        for write in pending:
            current = (
                read_working(db, write.name)
                if write.draft
                else writes.required_draft(db, write.name)
            )
            answer = on_conflict if current and on_conflict.answers(current) else REFUSE
            if current is None or _follows(write, current, user, merge=answer.merge):
                written.append(_apply(db, write, current, user, builds_on_it=True))
            elif answer.merge and MERGE in _choices(write):
                written.append(
                    _apply(db, _merging(write, current), current, user, builds_on_it=True)
                )
            elif answer.replace or (
                write.draft and _review_hash(write.draft) == current.review_hash
            ):
                is_edit = "edited" in _origin(write) and not (
                    write.base and write.base.from_version
                )
                written.append(_apply(db, write, current, user, builds_on_it=is_edit))
            else:
                changed = bool(on_conflict.seen) or _began_on(write, current)
                conflicts.append(Conflict.over(current, _choices(write), changed=changed))
        if conflicts:
            raise DraftConflictError(conflicts)
        return written


def _refuse_ids(workspace: Workspace, new: Sequence[Draft]) -> None:
    """A name stands in addresses, pins and outputs, where it cannot be withheld."""
    from phenotype_lib.library.patient_ids import names_with_ids  # loads Polars

    with workspace.db.connect() as db:
        stored = set(db.scalars(select(names.c.name)))
    new = [draft for draft in new if draft.name not in stored]
    codes = [code for draft in new for code in getattr(draft.definition, "codes", ())]
    if names_with_ids(workspace, [draft.name for draft in new], codes):
        raise PhenoloopError(
            "A name holds a patient's id, and everyone sees the library's names. Choose another."
        )


def _origin(write: Write) -> Origin:
    return write.draft.provenance.origin if write.draft else {}


def _follows(write: Write, current: Entry, user: str, *, merge: bool) -> bool:
    """Whether the write loses nothing that its user has not seen."""
    if write.base and write.base.hash and has_hash(current, write.base.hash):
        return True
    if write.draft is None:
        return write.base is None and current.authors == (user,)
    if current.version and write.base is None:
        return True
    old, new = current.provenance.origin, write.draft.provenance.origin
    is_own = current.author == user and current.state == DRAFT
    judged = {decision.code for decision in write.draft.provenance.decisions}
    if (
        "session" in new
        and is_own
        and judged.issuperset(current.codes + current.provenance.rejected)
    ):
        old = {"session": new["session"], **old}  # a stored draft may not name its session
    if "edited" in old or "edited" in new or _source(old) != _source(new):
        return False
    # A session knows what it last saved. An import or a fit may only repeat its user's own.
    return "session" in new or (is_own and write.base is None and not merge)


def _source(origin: Mapping[str, object]) -> tuple[object, ...]:
    return "file" in origin, *map(origin.get, ("session", "curated_on", "cohort", "method"))


def _began_on(write: Write, current: Entry) -> bool:
    """Whether the writer read this very entry, as it was then."""
    base = write.base
    return bool(base and base.hash and (current.version or not base.from_version))


def _choices(write: Write) -> tuple[str, ...]:
    if write.draft is None:
        return ()
    mergeable = isinstance(write.draft.definition, Count)
    renamable = "edited" not in _origin(write)
    return (MERGE,) * mergeable + (RENAME,) * renamable + (REPLACE,)


def _merging(write: Write, current: Entry) -> Write:
    assert write.draft
    draft = merged(current, write.draft, write.base.start if write.base else None)
    checked_provenance(draft.provenance)
    return replace(write, draft=draft)


def _review_hash(draft: Draft) -> str:
    return review_hash(draft.definition, draft.provenance)


def prepare(draft: Draft, known: KnownCodes) -> tuple[Draft, list[str]]:
    """The draft as it is stored, and the wildcards that were taken out of its codes."""
    definition, provenance = draft.definition, checked_provenance(draft.provenance)
    provenance = replace(provenance, vocabulary=provenance.vocabulary or known.vocabulary.release)
    for name in part_names(definition):
        checked_text(name, "The name of a part")
    wildcards = []
    excluded = definition.events.without if isinstance(definition, Count) else ()
    if isinstance(definition, Count):
        require_plain(definition)
        wildcards = [code for code in definition.codes if is_pattern(code)]
        exact = tuple(code for code in definition.codes if not is_pattern(code))
        definition = Count.of(exact, definition.least, definition.unit)
        provenance = replace(
            provenance,
            patterns=tuple(sorted({*provenance.patterns, *wildcards})),
            decisions=_decisions(exact, wildcards, provenance.decisions),
        )
    else:
        patterns = {*provenance.patterns, *filter(is_pattern, codes_of(definition))}
        provenance = replace(provenance, patterns=tuple(sorted(patterns)))
        definition = with_criteria(definition, lambda each: map_codes(each, known.frozen))
    draft = Draft(entry_name(draft.name), definition, provenance)
    draft = expanded(draft, wildcards, known)
    if isinstance(concept := draft.definition, Count):
        products = known.rejected_products(concept.codes, draft.provenance.rejected)
        without = tuple(products.union(excluded).difference(concept.codes))
        events = replace(concept.events, without=without)
        draft = replace(draft, definition=replace(concept, events=events))
    return draft, wildcards


def _apply(
    db: Connection, write: Write, current: Entry | None, user: str, *, builds_on_it: bool
) -> Entry:
    draft, is_this = write.draft, drafts.c.name == write.name
    before = None if current is None or current.version else current
    if draft is None:
        assert before
        return _take_away(db, before, write.moves_to, user)
    if before and before.review_hash == _review_hash(draft):
        return before
    credited = before.authors if before and (builds_on_it or _keeps_text_of(draft, before)) else ()
    entry = Entry(
        name=draft.name,
        version=None,
        state=DRAFT,
        definition=draft.definition,
        hash=draft.definition.hash,
        provenance=draft.provenance,
        authors=(*(author for author in credited if author != user), user),
        saved_at=now(),
    )
    review, earlier = review_state(db, write.name)
    still_open = earlier if builds_on_it and "edited" in draft.provenance.origin else []
    row = {
        "review": NO_REVIEW if review == NO_REVIEW else VOID,
        "wildcards": sorted({*write.wildcards, *still_open}),
    }
    db.execute(drafts.delete().where(is_this))
    db.execute(drafts.insert(), writes.content_row(entry) | row)
    writes.record(db, user, "save", entry, "This ended the review." * (review == PENDING))
    return entry


def _take_away(db: Connection, draft: Entry, moves_to: Draft | None, user: str) -> Entry:
    name = draft.name
    if moves_to is None:
        writes.record(db, user, "discard", draft)
    elif moves_to.definition.kind != draft.kind:  # the new name was claimed for another kind
        raise writes.changed(name)
    else:
        draft = renaming.move(db, draft, moves_to.name, user)
    db.execute(drafts.delete().where(drafts.c.name == name))
    has_versions = exists().where(versions.c.name == name)
    db.execute(names.delete().where(names.c.name == name, ~has_versions))
    return draft


def _keeps_text_of(draft: Draft, replaced: Entry) -> bool:
    """Whether it keeps notes, reasons or rejections of the draft that it replaces."""
    new, old = draft.provenance, replaced.provenance
    shared = set(new.decisions) & set(old.decisions)
    same_notes = bool(old.notes) and old.notes == new.notes
    return same_notes or any(not (each.accepted and each.is_stock) for each in shared)


def checked_provenance(provenance: Provenance) -> Provenance:
    checked_text(provenance.notes, "Notes")
    for text in (
        *provenance.references,
        *(d.reason for d in provenance.decisions),
        *provenance.terms.values(),
    ):
        checked_text(text, "A reason, reference or term")
    return provenance


def _decisions(
    codes: Sequence[str], wildcards: Sequence[str], decisions: Sequence[CodeDecision]
) -> tuple[CodeDecision, ...]:
    """The last word on each code, where the list agrees with it. A rejection beats a wildcard."""
    listed = set(codes)
    last = {decision.code: decision for decision in decisions}
    explained = [d.code for d in last.values() if d.accepted and not d.is_stock]
    matched = expand(wildcards, explained).codes if wildcards else ()
    belonging = listed.union(matched)
    agreed = (
        d
        for d in last.values()
        if is_pattern(d.code) or (d.code in belonging if d.accepted else d.code not in listed)
    )
    return tuple(sorted(agreed, key=lambda decision: decision.code))
