"""What is settled before an elicitation begins, whether live or simulated."""

from collections.abc import Sequence

from phenotype_lib.cohort import Cohort
from phenotype_lib.errors import PhenoloopError
from phenotype_lib.models.model import Input
from phenotype_lib.workspace import Workspace


def require_outcome(cohort: Cohort) -> Cohort:
    if cohort.outcome_kind is None:
        raise PhenoloopError(
            f"The cohort {cohort.name!r} has no outcome to predict. "
            "Add `outcome` to its file and build it again."
        )
    return cohort


def pinned_concepts(workspace: Workspace, references: Sequence[str] | None) -> list[Input]:
    return []
