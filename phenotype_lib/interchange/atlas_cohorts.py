"""Imports an ATLAS cohort whole, and exports a library cohort as one."""

from collections.abc import Mapping
from functools import partial

from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.criteria import CohortDefinition
from phenotype_lib.interchange.atlas_cohort_reader import translate
from phenotype_lib.interchange.atlas_cohort_writer import write_cohort
from phenotype_lib.interchange.atlas_concepts import VocabularyConcepts, concept_rows
from phenotype_lib.interchange.atlas_keys import UnsupportedError
from phenotype_lib.interchange.reading import ImportContext, json_text
from phenotype_lib.interchange.writing import ExportedEntry, ExportedFile
from phenotype_lib.library.entries import Draft
from phenotype_lib.library.provenance import Provenance
from phenotype_lib.vocabulary.omop import Omop

_HABITS = (
    "Outside an observation period, ATLAS finds no entry and no event with rules of its own. It "
    "takes an event with no end date to last a day longer than Phenoloop does."
)


def read_atlas_cohort(document: Mapping[str, object], context: ImportContext) -> None:
    """Adds the cohort's draft to those of its concept sets."""
    omop, name = context.known.vocabulary.omop, context.path.stem
    if not omop.loaded:
        context.notices.append(
            "Only the cohort's concept sets are imported. The cohort itself needs OMOP's "
            "vocabulary: run `phenoloop vocab add ATHENA_FOLDER`, and import it again."
        )
        return
    try:
        cohort = translate(document, "", VocabularyConcepts(omop))
    except UnsupportedError as error:
        refusal = f"The cohort in {context.path.name} cannot be run exactly, because of {error}"
        if not context.options.partial:
            advice = "--partial imports its concept sets alone."
            raise PhenoloopError(f"{refusal.rstrip('.')}. {advice}") from None
        context.notices.append(f"{refusal.rstrip('.')}. It is left out.")
        return
    if any(draft.name.casefold() == name.casefold() for draft in context.drafts):
        name += " (cohort)"
    terms = {code: term for each in context.drafts for code, term in each.provenance.terms.items()}
    context.drafts.append(Draft(name, cohort, Provenance(terms=terms)))


def write_atlas_cohort(subject: ExportedEntry, omop: Omop) -> ExportedFile:
    cohort = subject.entry.definition
    assert isinstance(cohort, CohortDefinition)
    try:
        document = write_cohort(cohort, partial(concept_rows, omop))
    except UnsupportedError as error:
        problem = str(error).rstrip(".")
        raise PhenoloopError(f"ATLAS cannot say {subject.entry.ref}: it has {problem}.") from None
    lost = ["An ATLAS cohort has no outcome and no features."] if cohort.outcome else []
    return ExportedFile(json_text(document), (_HABITS, *lost))
