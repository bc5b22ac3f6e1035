"""Finds built cohorts."""

from phenotype_lib.cohort.cohort import KIND, SCORING_KIND, Cohort
from phenotype_lib.cohort.reading import stored_spec
from phenotype_lib.dataset import dataset_by_id
from phenotype_lib.errors import NotFoundError
from phenotype_lib.names import checked_name
from phenotype_lib.workspace import Workspace, artefacts
from phenotype_lib.workspace.artefacts import Artefact


def open_cohort(workspace: Workspace, name: str) -> Cohort:
    """The latest build. That is the one for scoring only where no other was ever made."""
    name = checked_name(name, KIND)
    found = artefacts.latest(workspace, KIND, name) or artefacts.latest(
        workspace, SCORING_KIND, name
    )
    return cohort_of(workspace, found or artefacts.require(workspace, KIND, name, made_by="build"))


def cohort_by_id(workspace: Workspace, artefact_id: int) -> Cohort:
    artefact = artefacts.by_id(workspace, artefact_id)
    if artefact.kind not in (KIND, SCORING_KIND):
        raise NotFoundError(f"Artefact {artefact_id} is not a cohort.")
    return cohort_of(workspace, artefact)


def list_cohorts(workspace: Workspace) -> list[Cohort]:
    """The latest build of each cohort, those for scoring left out."""
    return [cohort_of(workspace, artefact) for artefact in artefacts.current(workspace, KIND)]


def cohort_of(workspace: Workspace, artefact: Artefact) -> Cohort:
    dataset = dataset_by_id(workspace, artefact.inputs[0])
    return Cohort(artefact, stored_spec(artefact.manifest["spec"]), dataset, workspace.store)
