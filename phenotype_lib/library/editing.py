"""Makes a draft out of a version, or changes one, a few codes at a time."""

from collections.abc import Sequence
from dataclasses import replace

from phenotype_lib.core.codes import expand, is_pattern, parse_entries
from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.criteria import Count
from phenotype_lib.library.catalogue import base_hash, get_working
from phenotype_lib.library.conflicts import REFUSE, Base, OnConflict, has_hash
from phenotype_lib.library.drafts import save_draft
from phenotype_lib.library.entries import IN_REVIEW, Draft, Entry
from phenotype_lib.library.provenance import ADDED, REJECTED, CodeDecision, Provenance
from phenotype_lib.workspace import Workspace


def edit(
    workspace: Workspace,
    ref: str,
    *,
    user: str,
    add: Sequence[str] = (),
    reject: Sequence[str] = (),
    reason: str = "",
    threshold: int | None = None,
    unit: str | None = None,
    notes: str | None = None,
    references: Sequence[str] = (),
    expected_hash: str | None = None,
    on_conflict: OnConflict = REFUSE,
) -> Entry:
    """Change `NAME@V`, or for `NAME` its draft if it has one, and save that as the draft.

    `expected_hash` is the `hash` or `review_hash` of what the user read, or its start.
    """
    base = get_working(workspace, ref)
    definition, provenance = base.definition, base.provenance
    if add or reject or threshold is not None or unit:
        if not isinstance(definition, Count):
            raise PhenoloopError(
                f"{base.name!r} is a {base.kind}. Only its notes and references can be edited here."
            )
        definition, provenance = _decide(definition, provenance, add, reject, reason)
        if threshold is not None:
            definition = replace(definition, least=threshold)
            provenance = replace(provenance, tuned_for="")
        definition = replace(definition, unit=unit or definition.unit)
        provenance = replace(provenance, vocabulary="")
    provenance = replace(
        provenance,
        origin=provenance.origin | {"edited": True},
        notes=provenance.notes if notes is None else notes,
        references=tuple(dict.fromkeys((*provenance.references, *references))),
    )
    return save_draft(
        workspace,
        base.name,
        definition,
        user=user,
        provenance=provenance,
        base=_base(workspace, base, provenance.notes, user, expected_hash),
        on_conflict=on_conflict,
    )


def _base(workspace: Workspace, entry: Entry, notes: str, user: str, read: str | None) -> Base:
    start = Draft(entry.name, entry.definition, entry.provenance)
    if read and not has_hash(entry, read):
        return Base(read, start)
    is_others = not entry.version and entry.authors != (user,)
    if is_others and not read and entry.provenance.notes not in notes:
        # Codes add to a draft, but notes take the place of what its authors wrote.
        return Base(None, replace(start, provenance=replace(entry.provenance, notes="")))
    if entry.state == IN_REVIEW and user not in entry.authors and not read:
        return Base(None, start)  # the edit would end a colleague's review
    return Base(base_hash(workspace, entry), start, from_version=bool(entry.version))


def _decide(
    concept: Count, provenance: Provenance, add: Sequence[str], reject: Sequence[str], reason: str
) -> tuple[Count, Provenance]:
    added, unwanted = (
        [e for text in texts for e in parse_entries(text)] for texts in (add, reject)
    )
    if both := sorted(set(added) & set(unwanted)):
        raise PhenoloopError(f"{both[0]} is both added and rejected. Choose one.")
    listed = expand(unwanted, [*concept.codes, *(code for code in added if not is_pattern(code))])
    if idle := [entry for entry in listed.unmatched if is_pattern(entry)]:
        raise PhenoloopError(f"{idle[0]} matches none of the concept's codes. Check its spelling.")
    rejected = {*listed.codes, *listed.unmatched}
    news = rejected if reason else rejected - set(provenance.rejected)

    def is_new(code: str) -> bool:
        return not is_pattern(code) and code not in concept.codes

    decisions = (
        *provenance.decisions,
        *(CodeDecision(code, True, reason or ADDED) for code in added if reason or is_new(code)),
        *(CodeDecision(code, False, reason or REJECTED) for code in sorted(news)),
    )
    codes = tuple({*concept.codes, *added} - rejected)
    return concept.with_codes(codes), replace(provenance, decisions=decisions)
