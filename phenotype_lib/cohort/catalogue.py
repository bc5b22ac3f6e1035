"""Finds built cohorts."""

from dataclasses import replace
from typing import NoReturn

from phenotype_lib.cohort.cohort import KIND, SCORING_KIND, Cohort
from phenotype_lib.cohort.reading import stored_spec
from phenotype_lib.core.codes.roles import STANDARD
from phenotype_lib.core.errors import NotFoundError, PhenoloopError
from phenotype_lib.core.names import checked_name
from phenotype_lib.criteria import CohortDefinition
from phenotype_lib.dataset import Dataset, dataset_by_id, open_dataset
from phenotype_lib.workspace import Workspace, artefacts
from phenotype_lib.workspace.artefacts import Artefact


class StaleCohort(Cohort):
    """A build from before a deletion or a merge. Its rules and figures can be read, but not its
    patients."""

    def refuse(self, *_: object, **__: object) -> NoReturn:
        raise PhenoloopError(
            f"The cohort {self.name!r} is stale: patients were deleted from or merged in the "
            f"dataset {self.dataset.name!r} after it was built. Run `phenoloop build` again."
        )

    path = events = records = refuse


def open_cohort(workspace: Workspace, name: str) -> Cohort:
    """The latest build. That is the one for scoring only where no other was ever made."""
    name = checked_name(name, KIND)
    found = artefacts.latest(workspace, KIND, name) or artefacts.latest(
        workspace, SCORING_KIND, name
    )
    return _for_readers(
        workspace, found or artefacts.require(workspace, KIND, name, made_by="build")
    )


def cohort_by_id(workspace: Workspace, artefact_id: int) -> Cohort:
    artefact = artefacts.by_id(workspace, artefact_id)
    if artefact.kind not in (KIND, SCORING_KIND):
        raise NotFoundError(f"Artefact {artefact_id} is not a cohort.")
    return _for_readers(workspace, artefact)


def list_cohorts(workspace: Workspace) -> list[Cohort]:
    """The latest build of each cohort, those for scoring left out."""
    return [_for_readers(workspace, artefact) for artefact in artefacts.current(workspace, KIND)]


def cohort_of(workspace: Workspace, artefact: Artefact) -> Cohort:
    """Even if it is stale: the next build takes over what stands of it."""
    dataset = dataset_by_id(workspace, artefact.inputs[0])
    spec = stored_spec(artefact.manifest["spec"])
    return Cohort(artefact, spec, as_built(dataset, artefact, spec), workspace.store)


def as_built(dataset: Dataset, build: Artefact, spec: CohortDefinition) -> Dataset:
    """Read through the drug map that the build kept, whatever has been added since."""
    path = None if build.emptied else build.manifest.get("drug_map")
    return replace(as_asked(dataset, spec), drug_maps=(path,) if path else ())


def as_asked(dataset: Dataset, spec: CohortDefinition) -> Dataset:
    """With the codes that the cohort wants in its matrix."""
    if spec.matrix_codes is None:
        return dataset
    return replace(dataset, standard=spec.matrix_codes == STANDARD)


def build_to_use(workspace: Workspace, artefact_id: int) -> int:
    """That build, or once it is stale the latest, provided that it has the same outcome."""
    begun = artefacts.by_id(workspace, artefact_id)
    latest = artefacts.latest(workspace, KIND, begun.name) or begun
    if latest.id == begun.id or not _is_stale(workspace, begun) or _is_stale(workspace, latest):
        return begun.id
    outcomes = (stored_spec(each.manifest["spec"]).outcome for each in (begun, latest))
    before, now = (outcome and outcome.hash for outcome in outcomes)
    return latest.id if before == now else begun.id


def _for_readers(workspace: Workspace, artefact: Artefact) -> Cohort:
    built = cohort_of(workspace, artefact)
    if _is_stale(workspace, artefact):
        return StaleCohort(artefact, built.spec, built.dataset, built.store)
    return built


def _is_stale(workspace: Workspace, artefact: Artefact) -> bool:
    dataset = dataset_by_id(workspace, artefact.inputs[0])
    return artefact.emptied or dataset.lacks_edits_of(open_dataset(workspace, dataset.name))
