"""Makes a draft out of a version, or changes one, a few codes at a time."""

from collections.abc import Sequence
from dataclasses import replace

from phenotype_lib.codes import expand, is_pattern, parse_entry
from phenotype_lib.errors import PhenoloopError
from phenotype_lib.library.catalogue import get_working
from phenotype_lib.library.definitions import Concept
from phenotype_lib.library.drafts import save_edit
from phenotype_lib.library.entries import ADDED, REJECTED, CodeDecision, Draft, Entry, Provenance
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
) -> Entry:
    """Change `NAME@V`, or for `NAME` its draft if it has one, and save that as the draft."""
    base = get_working(workspace, ref)
    definition, provenance = base.definition, base.provenance
    if add or reject or threshold is not None or unit:
        if not isinstance(definition, Concept):
            raise PhenoloopError(
                f"{base.name!r} is a {base.kind}. Only its notes and references can be edited here."
            )
        definition, provenance = _decide(definition, provenance, add, reject, reason)
        if threshold is not None:
            definition = replace(definition, threshold=threshold)
            provenance = replace(provenance, tuned_for="")
        definition = replace(definition, unit=unit or definition.unit)
        provenance = replace(provenance, vocabulary="")
    provenance = replace(
        provenance,
        origin=provenance.origin | {"edited": True},
        notes=provenance.notes if notes is None else notes,
        references=tuple(dict.fromkeys((*provenance.references, *references))),
    )
    return save_edit(workspace, base, Draft(base.name, definition, provenance), user=user)


def _decide(
    concept: Concept, provenance: Provenance, add: Sequence[str], reject: Sequence[str], reason: str
) -> tuple[Concept, Provenance]:
    added, unwanted = list(map(parse_entry, add)), list(map(parse_entry, reject))
    if both := sorted(set(added) & set(unwanted)):
        raise PhenoloopError(f"{both[0]} is both added and rejected. Choose one.")
    listed = expand(unwanted, [*concept.codes, *(code for code in added if not is_pattern(code))])
    if idle := [entry for entry in listed.unmatched if is_pattern(entry)]:
        raise PhenoloopError(f"{idle[0]} matches none of the concept's codes. Check its spelling.")
    rejected = {*listed.codes, *listed.unmatched}

    def is_new(code: str) -> bool:
        return not is_pattern(code) and code not in concept.codes

    decisions = (
        *provenance.decisions,
        *(CodeDecision(code, True, reason or ADDED) for code in added if reason or is_new(code)),
        *(CodeDecision(code, False, reason or REJECTED) for code in sorted(rejected)),
    )
    codes = tuple({*concept.codes, *added} - rejected)
    return replace(concept, codes=codes), replace(provenance, decisions=decisions)
