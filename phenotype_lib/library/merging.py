"""Applies one writer's changes to a concept that somebody else has changed too."""

from dataclasses import replace

from phenotype_lib.core.codes import is_pattern
from phenotype_lib.criteria import Count
from phenotype_lib.library.entries import Draft, Entry
from phenotype_lib.library.provenance import LISTED, MATCHES, CodeDecision


def merged(held: Entry, mine: Draft, start: Draft | None) -> Draft:
    """`held`, with all that differs between `start` and `mine`."""
    start = start or Draft(mine.name, Count.of(()))
    theirs, ours, first = held.definition, mine.definition, start.definition
    assert isinstance(theirs, Count) and isinstance(ours, Count) and isinstance(first, Count)
    verdicts, before, now = _verdicts(held), _verdicts(start), _verdicts(mine)
    for code, verdict in now.items():
        was = before.get(code)
        if verdict != was and _prevails(verdict, verdicts.get(code), was):
            verdicts[code] = verdict
    codes = tuple(code for code, each in verdicts.items() if each.accepted and not is_pattern(code))
    counting = ours if ours.least != first.least else theirs
    old, new, begun = held.provenance, mine.provenance, start.provenance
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
    return Draft(mine.name, Count.of(codes, counting.least, unit), provenance)


def _verdicts(source: Entry | Draft) -> dict[str, CodeDecision]:
    assert isinstance(source.definition, Count)
    listed = {code: CodeDecision(code, True) for code in source.definition.codes}
    return listed | {decision.code: decision for decision in source.provenance.decisions}


def _prevails(mine: CodeDecision, theirs: CodeDecision | None, was: CodeDecision | None) -> bool:
    if theirs is None:
        return True
    if mine.accepted == theirs.accepted:
        return not mine.is_stock and (theirs.is_stock or theirs == was)
    is_a_verdict = mine.reason != LISTED and not (mine.is_stock and mine.reason.startswith(MATCHES))
    return is_a_verdict and not (was and was.accepted == mine.accepted)
