"""Starts a session's concepts from library entries, and saves them as drafts."""

from contextlib import suppress
from dataclasses import replace

from phenotype_lib import library
from phenotype_lib.core.codes import is_pattern
from phenotype_lib.core.errors import NotFoundError, PhenoloopError
from phenotype_lib.criteria import Count
from phenotype_lib.curation.concept import CuratedConcept, Judgement
from phenotype_lib.curation.decisions import Start
from phenotype_lib.curation.definition import as_list, definition_of
from phenotype_lib.curation.session_context import SessionContext
from phenotype_lib.library import Base, CodeDecision, Draft, Entry, Provenance
from phenotype_lib.library.catalogue import base_hash, get_working
from phenotype_lib.library.entries import parse_reference
from phenotype_lib.library.provenance import Origin
from phenotype_lib.session.engine import Saver
from phenotype_lib.session.parsing import parsed
from phenotype_lib.workspace import Workspace

_LONGEST_REASON = 2000
_ORIGINS = {
    "seed": "A seed of the concept.",
    "hand": "Chosen by the curator.",
    "given": "Moved here from another concept's proposals.",
}


def start_from(workspace: Workspace, reference: str) -> Start:
    """The decision that begins a concept as a version, or a draft, left it."""
    entry = library.get(workspace, reference, or_draft=True)
    concept, provenance = _listed(entry), entry.provenance
    if concept is None:
        raise PhenoloopError(f"{entry.name!r} is a {entry.kind}. A session starts from a concept.")
    if lost := sorted({*concept.events.without} - {*provenance.rejected}):
        raise PhenoloopError(
            f"{entry.name!r} leaves out {lost[0]} under `without`, which a session cannot keep. "
            "Change the concept in the library."
        )
    start = {
        "concept": entry.name,
        "codes": concept.codes,
        "rejected": [code for code in provenance.rejected if not is_pattern(code)],
        "reasons": {d.code: d.reason[:_LONGEST_REASON] for d in provenance.decisions if d.reason},
        "threshold": concept.least if concept.least > 1 else None,
        "unit": concept.unit,
        "based_on": entry.ref,
        "base": base_hash(workspace, entry),
    }
    return parsed(Start, start, f"entry {entry.ref}")


def save_concepts(
    workspace: Workspace,
    context: SessionContext,
    concepts: list[CuratedConcept],
    saver: Saver,
    notes: str | None,
) -> list[str]:
    """All of them as drafts, or none. A draft has the codes that the session shows, and no more."""
    if not concepts:
        raise PhenoloopError("There is no concept to save yet.")
    drafts, bases = [], {}
    for concept in concepts:
        source = _source(workspace, concept)
        inherited = _inherited(concept, source)
        origin = Origin(session=saver.session, curated_on=context.cohort, based_on=concept.based_on)
        text = _notes(workspace, concept.name, saver, inherited) if notes is None else notes
        drafts.append(_draft(context, concept, replace(inherited, notes=text, origin=origin)))
        bases[concept.name] = _base(concept, source, inherited)
    saved = library.save_drafts(
        workspace, drafts, user=saver.user, bases=bases, on_conflict=saver.on_conflict
    )
    return [entry.name for entry in saved]


def _listed(entry: Entry) -> Count | None:
    return None if entry.kind == "model" else as_list(entry.phenotype)


def _source(workspace: Workspace, concept: CuratedConcept) -> Entry | None:
    """The entry that it began as. A draft may have become a version since, or be gone."""
    if concept.based_on:
        for reference in (concept.based_on, parse_reference(concept.based_on)[0]):
            with suppress(NotFoundError):
                return library.get(workspace, reference)
    return None


def _notes(workspace: Workspace, name: str, saver: Saver, inherited: Provenance) -> str:
    """Those of the session's last save, else those of the entry that the concept began as."""
    with suppress(NotFoundError):
        last = get_working(workspace, name).provenance
        if last.origin.get("session") == saver.session:
            return last.notes
    return inherited.notes


def _base(concept: CuratedConcept, source: Entry | None, inherited: Provenance) -> Base:
    start = concept.start
    if not start or not start.based_on or parse_reference(start.based_on)[0] != concept.name:
        return Base(None)
    verdicts = dict.fromkeys(start.rejected, False) | dict.fromkeys(start.codes, True)
    decisions = (CodeDecision(c, kept, start.reasons.get(c, "")) for c, kept in verdicts.items())
    version = source if source and source.version and source.ref == start.based_on else None
    begun = Draft(
        concept.name,
        definition_of(start.codes, start.threshold or 1, concept.unit),
        replace(
            inherited,
            decisions=(*inherited.decisions, *decisions),
            notes=inherited.notes if version else "",  # a draft's may have been written since
        ),
    )
    return Base(start.base or (version.review_hash if version else None), begun, bool(version))


def _draft(context: SessionContext, concept: CuratedConcept, inherited: Provenance) -> Draft:
    if not concept.listed.codes:
        raise PhenoloopError(f"{concept.name!r} has no accepted code. Add one, or remove it.")
    outcome = f"{context.data.outcome}, in the cohort {context.cohort}"
    said = {(each.through, each.verdict) for each in concept.judgements.values()}
    mixed = {
        through for through, _ in said if {(through, "accepted"), (through, "rejected")} <= said
    }
    decisions = (
        CodeDecision(code, each.verdict == "accepted", _reason(each, mixed))
        for code, each in concept.judgements.items()
        if each.verdict != "skipped"
    )
    provenance = replace(
        inherited,
        decisions=(*inherited.decisions, *decisions),
        patterns=(*inherited.patterns, *concept.patterns),
        tuned_for=outcome if concept.tuned else inherited.tuned_for,
    )
    definition = definition_of(concept.listed.codes, concept.threshold, concept.unit)
    return Draft(concept.name, definition, provenance)


def _inherited(concept: CuratedConcept, source: Entry | None) -> Provenance:
    """What a session neither shows nor changes."""
    if source is None:
        return Provenance()
    old, same = source.provenance, getattr(_listed(source), "least", 1) == concept.threshold
    return Provenance(
        notes=old.notes,
        references=old.references,
        decisions=tuple(decision for decision in old.decisions if is_pattern(decision.code)),
        patterns=old.patterns,
        terms=old.terms,
        omop=old.omop,
        tuned_for=old.tuned_for if same else "",
    )


def _reason(judgement: Judgement, mixed: set[str | None]) -> str:
    if judgement.reason or judgement.origin == "version":
        return judgement.reason or ""
    if judgement.through and judgement.through not in mixed and judgement.origin != "tree":
        return f"{judgement.verdict.capitalize()} with all of {judgement.through}."
    if judgement.verdict == "accepted" and judgement.origin in _ORIGINS:
        return _ORIGINS[judgement.origin]
    return f"{judgement.verdict.capitalize()} by the curator."
