"""Between a session's concepts and the library's entries."""

from contextlib import suppress
from dataclasses import replace

from phenotype_lib import library
from phenotype_lib.codes import is_pattern
from phenotype_lib.curation.concept import Concept, Judgement
from phenotype_lib.curation.decisions import Start
from phenotype_lib.curation.material import Material
from phenotype_lib.errors import ConflictError, NotFoundError, PhenoloopError
from phenotype_lib.library import CodeDecision, Draft, Provenance
from phenotype_lib.session.parsing import parsed
from phenotype_lib.vocabulary import is_group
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
    concept, provenance = entry.definition, entry.provenance
    if not isinstance(concept, library.Concept):
        raise PhenoloopError(f"{entry.name!r} is a {entry.kind}. A session starts from a concept.")
    start = {
        "concept": entry.name,
        "codes": concept.codes,
        "rejected": [code for code in provenance.rejected if not is_pattern(code)],
        "reasons": {d.code: d.reason[:_LONGEST_REASON] for d in provenance.decisions if d.reason},
        "threshold": concept.threshold if concept.threshold > 1 else None,
        "unit": concept.unit,
        "based_on": entry.ref,
    }
    return parsed(Start, start, f"entry {entry.ref}")


def save_concepts(
    workspace: Workspace, material: Material, concepts: list[Concept], user: str, notes: str | None
) -> list[str]:
    """All of them as drafts, or none."""
    if not concepts:
        raise PhenoloopError("There is no concept to save yet.")
    for concept in concepts:
        _refuse_overwriting(workspace, concept, user)
    drafts = [_draft(workspace, material, concept, notes) for concept in concepts]
    return [entry.name for entry in library.save_drafts(workspace, drafts, user=user)]


def _refuse_overwriting(workspace: Workspace, concept: Concept, user: str) -> None:
    with suppress(NotFoundError):
        draft = library.get(workspace, f"{concept.name}@draft")
        if user not in draft.authors and concept.based_on != draft.ref:
            raise ConflictError(
                f"{draft.author} has a draft of {concept.name!r}, and saving would replace it. "
                "Have it approved or discarded first, or start a session from it."
            )


def _draft(workspace: Workspace, material: Material, concept: Concept, notes: str | None) -> Draft:
    judgements = _unrecorded_relatives(material, concept) | dict(concept.judgements)
    codes = [code for code, each in judgements.items() if each.verdict == "accepted"]
    if not codes:
        raise PhenoloopError(f"{concept.name!r} has no accepted code. Add one, or remove it.")
    # The library adds the codes that a pattern matches and this dataset lacks.
    problem = material.problem
    definition = library.Concept((*codes, *concept.patterns), concept.threshold, concept.unit)
    inherited = _inherited(workspace, concept)
    tuned_for = f"{problem.outcome}, in the cohort {material.cohort}" if concept.tuned else ""
    provenance = replace(
        inherited,
        notes=inherited.notes if notes is None else notes,
        decisions=tuple(
            CodeDecision(code, each.verdict == "accepted", _reason(each))
            for code, each in judgements.items()
            if each.verdict != "skipped"
        ),
        tuned_for=tuned_for or inherited.tuned_for,
        origin={"curated_on": material.cohort, "based_on": concept.based_on},
    )
    return Draft(concept.name, definition, provenance)


def _inherited(workspace: Workspace, concept: Concept) -> Provenance:
    with suppress(NotFoundError):  # a draft may be gone by now
        if concept.based_on:
            entry = library.get(workspace, concept.based_on)
            old, same = (
                entry.provenance,
                getattr(entry.definition, "threshold", 1) == concept.threshold,
            )
            return Provenance(
                notes=old.notes,
                references=old.references,
                patterns=old.patterns,
                terms=old.terms,
                omop=old.omop,
                tuned_for=old.tuned_for if same else "",
            )
    return Provenance()


def _unrecorded_relatives(material: Material, concept: Concept) -> dict[str, Judgement]:
    """A verdict on a whole family covers its codes that this dataset lacks, so that the concept
    means the same at another site."""
    families = {
        each.through: each
        for each in concept.judgements.values()
        if each.origin == "family" and each.through
    }
    return {
        code: judgement._replace(column=None)
        # The narrower family has the last word.
        for family, judgement in sorted(
            families.items(), key=lambda f: len(material.problem.ancestors(f[0]))
        )
        for code in material.vocabulary.descendants([family])
        if code not in material.problem.columns and not is_group(code)
    }


def _reason(judgement: Judgement) -> str:
    if judgement.reason or judgement.origin == "version":
        return judgement.reason or ""
    if judgement.through:
        return f"{judgement.verdict.capitalize()} with all of {judgement.through}."
    if judgement.verdict == "accepted" and judgement.origin in _ORIGINS:
        return _ORIGINS[judgement.origin]
    return f"{judgement.verdict.capitalize()} by the curator."
