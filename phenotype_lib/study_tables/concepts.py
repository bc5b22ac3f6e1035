"""The concepts and rules that a table has a row or a column for."""

from collections.abc import Sequence

from phenotype_lib.cohort import Cohort
from phenotype_lib.cohort.records import require_answerable
from phenotype_lib.core.codes import require_one_case
from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.core.text import some
from phenotype_lib.models.covariates import known
from phenotype_lib.models.coverage_checks import coverage_warnings, require_in_window, systems_in
from phenotype_lib.models.feature_extraction import rules_of
from phenotype_lib.models.lookup import approved_concepts, find_concepts
from phenotype_lib.models.model import Input, attributes_needed
from phenotype_lib.workspace import Workspace


def concepts_for(
    workspace: Workspace, cohorts: Sequence[Cohort], refs: Sequence[str] | None
) -> tuple[list[Input], list[str]]:
    """Those named or, by default, the approved ones that the cohorts can answer; and warnings."""
    entries = approved_concepts(workspace) if refs is None else []
    chosen, left_out = [], []
    for each in map(Input.pinning, find_concepts(workspace, refs) if refs else entries):
        try:
            for cohort in cohorts:
                _require_readable(cohort, each)
        except PhenoloopError:
            if refs:
                raise
            left_out.append(each.name)
        else:
            chosen.append(each)
    warnings = [text for cohort in cohorts for text in coverage_warnings(cohort, chosen)]
    if left_out:
        warnings.append(
            f"Left out, as the data or the window cannot answer them: {some(left_out)}."
        )
    return chosen, list(dict.fromkeys(warnings))


def _require_readable(cohort: Cohort, concept: Input) -> None:
    """Or nobody would have it, and that would read as a finding."""
    require_in_window(cohort.spec, [concept])
    require_answerable(rules_of([concept]), cohort.dataset, cohort.spec.index)
    present = systems_in(cohort.dataset.systems())
    require_one_case([*concept.systems, *present], "the definitions and the dataset")
    if concept.systems and concept.systems.isdisjoint(present):
        raise PhenoloopError(
            f"The dataset {cohort.dataset.name!r} has no code of {some(sorted(concept.systems))}, "
            f"which {concept.ref} lists."
        )
    for name in attributes_needed([concept]):
        if not known(cohort.patients(), name):
            raise PhenoloopError(
                f"{concept.ref} depends on {name}, and no member's {name} is known."
            )
