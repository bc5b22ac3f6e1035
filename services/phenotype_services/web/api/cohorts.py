"""Datasets and cohorts. The data team makes them, from files, on the command line."""

from fastapi import APIRouter

from phenotype_lib import cohort as cohorts
from phenotype_lib import dataset as datasets
from phenotype_lib.ingest.report import quality
from phenotype_lib.core.records import Counted, Countless, Number
from typing_extensions import TypedDict
from phenotype_services.web.access import Space, Viewer
from phenotype_services.web.api.file_names import without_file_names
from phenotype_services.web.fields import JSON, PREFIX
from phenotype_services.web.small_cell_suppression import callers_reader
from phenotype_services.web.small_cell_suppression import gated_router

router = gated_router(PREFIX, "Cohorts")


@router.get("/cohorts")
def list_cohorts(workspace: Space, _caller: Viewer) -> dict[str, list[JSON]]:
    """The latest build of each cohort, with its attrition and its outcome's figures."""
    return {"cohorts": list(map(_shown, cohorts.list_cohorts(workspace)))}


@router.get("/cohorts/{cohort:name}")
def show_cohort(workspace: Space, _caller: Viewer, cohort: str) -> JSON:
    """One cohort, as in the list."""
    return _shown(cohorts.open_cohort(workspace, cohort))


@router.get("/datasets")
def list_datasets(workspace: Space, _caller: Viewer) -> dict[str, list[JSON]]:
    """The latest revision of each dataset."""
    return {"datasets": [dataset.summary() for dataset in datasets.list_datasets(workspace)]}


@router.get("/datasets/{dataset:name}")
def show_dataset(workspace: Space, _caller: Viewer, dataset: str) -> JSON:
    """A dataset's quality report: its events by system and year."""
    return quality(datasets.open_dataset(workspace, dataset))


def _shown(cohort: cohorts.Cohort) -> JSON:
    return without_file_names(cohort.summary(), [row["step"] for row in cohort.attrition])
