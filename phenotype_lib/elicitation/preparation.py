"""What is settled before an elicitation begins, whether live or simulated."""

from collections.abc import Sequence

from phenotype_lib import library
from phenotype_lib.cohort import Cohort
from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.models.coverage_checks import require_visible
from phenotype_lib.models.lookup import find_concepts
from phenotype_lib.models.model import Input
from phenotype_lib.workspace import Workspace

MAX_TRAINING = 20_000


def require_outcome(cohort: Cohort) -> Cohort:
    if cohort.outcome_kind is None:
        raise PhenoloopError(
            f"The cohort {cohort.name!r} has no outcome to predict. "
            "Add `outcome` to its file and build it again."
        )
    return cohort


def require_small(training_rows: int) -> None:
    if training_rows > MAX_TRAINING:
        raise PhenoloopError(
            f"Elicitation trains on at most {MAX_TRAINING:,} patients, not {training_rows:,}: so "
            "many outweigh any answer. Use `phenoloop curate` and `phenoloop fit`."
        )


def fewest_holders(cohort: Cohort) -> float:
    """A rarer feature stays out of the model, whose weights are published."""
    return max(cohort.spec.min_patients, cohort.spec.min_prevalence * cohort.size, 1)


def pinned_concepts(
    workspace: Workspace, cohort: Cohort, references: Sequence[str] | None
) -> list[Input]:
    """The named concepts and rules. None: every approved concept that the cohort has."""
    if references is not None:
        found = find_concepts(workspace, references) if references else []
        named = list(map(Input.pinning, found))
        require_visible(cohort, named)
        return named
    entries = library.approved(workspace, kinds=("concept",))
    if not entries:
        return []
    holders = cohort.holds({entry.name: entry.phenotype for entry in entries}).sum(axis=0)
    least = fewest_holders(cohort)
    return [Input.pinning(e) for e, held in zip(entries, holders, strict=True) if held >= least]
