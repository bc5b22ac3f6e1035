"""Saves, edits and discards drafts. A name has at most one."""

from collections.abc import Sequence
from dataclasses import replace

from sqlalchemy import Connection, exists, select

from phenotype_lib.codes import is_pattern
from phenotype_lib.errors import ConflictError, PhenoloopError
from phenotype_lib.library import records
from phenotype_lib.library.catalogue import NO_REVIEW, VOID, read_drafts
from phenotype_lib.library.definitions import Concept, Definition, Rule
from phenotype_lib.library.entries import (
    DRAFT,
    CodeDecision,
    Draft,
    Entry,
    Provenance,
    checked_text,
    entry_name,
)
from phenotype_lib.library.wildcards import KnownCodes, expanded
from phenotype_lib.workspace import Workspace
from phenotype_lib.workspace.database import now
from phenotype_lib.workspace.schema.library import drafts, names, versions


def save_draft(
    workspace: Workspace,
    name: str,
    definition: Definition,
    *,
    user: str,
    provenance: Provenance | None = None,
) -> Entry:
    """Make or replace a name's draft. A change voids a pending review."""
    draft = Draft(name, definition, provenance or Provenance())
    return save_drafts(workspace, [draft], user=user)[0]


def save_drafts(
    workspace: Workspace, new: Sequence[Draft], *, user: str, known: KnownCodes | None = None
) -> list[Entry]:
    """Save all of the drafts or, if one is refused, none."""
    known = known or KnownCodes(workspace)
    prepared = [prepare(draft, known) for draft in new]
    kinds: dict[str, str] = {}
    for draft, _ in prepared:
        if draft.name in kinds:
            raise PhenoloopError(f"Two definitions are named {draft.name!r}. Rename one.")
        kinds[draft.name] = draft.definition.kind
    with records.claiming(workspace, kinds) as db:
        return [store(db, draft, wildcards, user) for draft, wildcards in prepared]


def save_edit(workspace: Workspace, base: Entry, edited: Draft, *, user: str) -> Entry:
    """Save a change to `base`, unless that would overwrite a draft that the editor did not see."""
    draft, wildcards = prepare(edited, KnownCodes(workspace))
    is_this = drafts.c.name == base.name
    with records.changing(workspace, [base.name]) as db:
        stored = read_drafts(db, is_this)
        if stored and base.version:
            raise ConflictError(f"{base.name!r} already has a draft. Edit that, or discard it.")
        if not base.version and stored != [base]:
            raise records.changed(base.name)
        earlier = db.scalar(select(drafts.c.wildcards).where(is_this)) or []
        return store(db, draft, sorted({*earlier, *wildcards}), user)


def discard_draft(workspace: Workspace, name: str, *, user: str) -> Entry:
    name = records.draft_name(name)
    with records.changing(workspace, [name]) as db:
        draft = records.required_draft(db, name)
        db.execute(drafts.delete().where(drafts.c.name == name))
        has_versions = exists().where(versions.c.name == name)
        db.execute(names.delete().where(names.c.name == name, ~has_versions))
        records.record(db, user, "discard", draft)
    return draft


def prepare(draft: Draft, known: KnownCodes) -> tuple[Draft, list[str]]:
    """The draft as it is stored, and the wildcards that were taken out of its codes."""
    definition, provenance = draft.definition, checked_provenance(draft.provenance)
    provenance = replace(provenance, vocabulary=provenance.vocabulary or known.vocabulary.release)
    wildcards = []
    if isinstance(definition, Concept):
        wildcards = [code for code in definition.codes if is_pattern(code)]
        exact = tuple(code for code in definition.codes if not is_pattern(code))
        definition = Concept(exact, definition.threshold, definition.unit)
        provenance = replace(
            provenance,
            patterns=tuple(sorted({*provenance.patterns, *wildcards})),
            decisions=_decisions(exact, provenance.decisions),
        )
    elif isinstance(definition, Rule) and any(map(is_pattern, definition.codes)):
        raise PhenoloopError("A rule takes no wildcards. Put them in a concept, and use that.")
    draft = Draft(entry_name(draft.name), definition, provenance)
    return expanded(draft, wildcards, known), wildcards


def store(db: Connection, draft: Draft, wildcards: Sequence[str], user: str) -> Entry:
    """Write a prepared draft, in a transaction that holds its name."""
    is_this = drafts.c.name == draft.name
    before = next(iter(read_drafts(db, is_this)), None)
    others = [author for author in before.authors if author != user] if before else []
    entry = Entry(
        name=draft.name,
        version=None,
        state=DRAFT,
        definition=draft.definition,
        hash=draft.definition.hash,
        provenance=draft.provenance,
        authors=(*others, user),
        saved_at=now(),
    )
    if before and before.review_hash == entry.review_hash:
        return before
    review = db.scalar(select(drafts.c.review).where(is_this))
    row = {"review": NO_REVIEW if review in (None, NO_REVIEW) else VOID, "wildcards": wildcards}
    db.execute(drafts.delete().where(is_this))
    db.execute(drafts.insert(), records.content_row(entry) | row)
    records.record(db, user, "save", entry)
    return entry


def checked_provenance(provenance: Provenance) -> Provenance:
    checked_text(provenance.notes, "Notes")
    for text in (
        *provenance.references,
        *(d.reason for d in provenance.decisions),
        *provenance.terms.values(),
    ):
        checked_text(text, "A reason, reference or term")
    return provenance


def _decisions(codes: Sequence[str], given: Sequence[CodeDecision]) -> tuple[CodeDecision, ...]:
    """The last word on each code, where the list agrees with it."""
    listed = set(codes)
    last = {decision.code: decision for decision in given}
    agreed = (d for d in last.values() if is_pattern(d.code) or d.accepted == (d.code in listed))
    return tuple(sorted(agreed, key=lambda decision: decision.code))
