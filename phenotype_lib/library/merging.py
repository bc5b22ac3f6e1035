"""Applies one writer's changes to a concept that somebody else has changed too."""

from dataclasses import replace

from phenotype_lib.core.codes import is_pattern
from phenotype_lib.criteria import Count
from phenotype_lib.library.entries import Draft, Entry
from phenotype_lib.library.provenance import LISTED, MATCHES, CodeDecision


def merged(stored: Entry, draft: Draft, start: Draft | None) -> Draft:
    """`stored`, with all that differs between `start` and `draft`."""
    start = start or Draft(draft.name, Count.of(()))
    theirs, ours, first = stored.definition, draft.definition, start.definition
    assert isinstance(theirs, Count) and isinstance(ours, Count) and isinstance(first, Count)
    verdicts, before, now = _verdicts(stored), _verdicts(start), _verdicts(draft)
    for code, verdict in now.items():
        was = before.get(code)
        if verdict != was and _overrides(verdict, verdicts.get(code), was):
            verdicts[code] = verdict
    codes = tuple(code for code, each in verdicts.items() if each.accepted and not is_pattern(code))
    counting = ours if ours.least != first.least else theirs
    old, new, begun = stored.provenance, draft.provenance, start.provenance
    notes = [old.notes] * (old.notes != begun.notes) + [new.notes] * (new.notes != begun.notes)
    provenance = replace(
        new,
        notes="\n\n".join(dict.fromkeys(filter(None, notes))) if notes else old.notes,
        references=tuple(dict.fromkeys((*old.references, *new.references))),
        decisions=tuple(v for _, v in sorted(verdicts.items()) if v.reason or not v.accepted),
        patterns=tuple(sorted({*old.patterns, *new.patterns})),
        terms=old.terms | new.terms,
        omop=old.omop | new.omop,
        tuned_for=(new if counting is ours else old).tuned_for,
        origin=new.origin | {"edited": True, "merged": True},
    )
    unit = ours.unit if ours.unit != first.unit else theirs.unit
    return Draft(draft.name, Count.of(codes, counting.least, unit), provenance)


def _verdicts(source: Entry | Draft) -> dict[str, CodeDecision]:
    assert isinstance(source.definition, Count)
    listed = {code: CodeDecision(code, True) for code in source.definition.codes}
    return listed | {decision.code: decision for decision in source.provenance.decisions}


def _overrides(ours: CodeDecision, theirs: CodeDecision | None, was: CodeDecision | None) -> bool:
    if theirs is None:
        return True
    if ours.accepted == theirs.accepted:
        return not ours.is_stock and (theirs.is_stock or theirs == was)
    is_a_verdict = ours.reason != LISTED and not (ours.is_stock and ours.reason.startswith(MATCHES))
    return is_a_verdict and not (was and was.accepted == ours.accepted)
