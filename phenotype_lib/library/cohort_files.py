"""A cohort file as a library draft: all that it says but its name and its dataset."""

from dataclasses import replace
from pathlib import Path

from phenotype_lib.core.documents import Items, parse
from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.criteria.cohort_parser import DefinitionKeys
from phenotype_lib.criteria.trees import labels_in
from phenotype_lib.library.catalogue import lookup_in
from phenotype_lib.library.definitions import criteria_of
from phenotype_lib.library.entries import Draft
from phenotype_lib.library.provenance import Provenance
from phenotype_lib.workspace import Workspace


class _NamedCohort(DefinitionKeys):
    notes: str = ""
    references: Items[str] = ()


def is_cohort(document: object) -> bool:
    keys = document.keys() if isinstance(document, dict) else set()
    return bool(keys & {"index", "include", "exclude", "dataset", "outcome", "definition"})


def cohort_draft(workspace: Workspace, document: object, file: Path | None = None) -> Draft:
    keys = parse(_NamedCohort, document, file, lookup=lookup_in(workspace))
    cohort = keys.definition()
    if any(part and part.table for part in (cohort.index, cohort.outcome)):
        raise PhenoloopError(
            "A library cohort runs on any dataset, so it takes no `table` of one site's patients. "
            "Build this file as it is, or give it an index and an outcome by codes."
        )
    uses = dict.fromkeys(label for each in criteria_of(cohort) for label in labels_in(each))
    provenance = Provenance(keys.notes.strip(), keys.references, uses=tuple(uses))
    return Draft(keys.name, replace(cohort, name="", dataset=""), provenance)
