"""Datasets and cohorts. The data team makes them, from files, on the command line."""

from fastapi import APIRouter

from phenotype_lib import cohort as cohorts
from phenotype_lib import dataset as datasets
from phenotype_lib.ingest.report import quality
from phenotype_services.web.access import Space, Viewer
from phenotype_services.web.fields import JSON, PREFIX

router = APIRouter(prefix=PREFIX, tags=["Cohorts"])


@router.get("/cohorts")
def list_cohorts(workspace: Space, _caller: Viewer) -> dict[str, list[JSON]]:
    """The latest build of each cohort, with its attrition and its outcome's figures."""
    return {"cohorts": [cohort.summary() for cohort in cohorts.list_cohorts(workspace)]}


@router.get("/cohorts/{cohort:name}")
def show_cohort(workspace: Space, _caller: Viewer, cohort: str) -> JSON:
    """One cohort, as in the list."""
    return cohorts.open_cohort(workspace, cohort).summary()


@router.get("/datasets")
def list_datasets(workspace: Space, _caller: Viewer) -> dict[str, list[JSON]]:
    """The latest revision of each dataset."""
    return {"datasets": [dataset.summary() for dataset in datasets.list_datasets(workspace)]}


@router.get("/datasets/{dataset:name}")
def show_dataset(workspace: Space, _caller: Viewer, dataset: str) -> JSON:
    """A dataset's quality report: its events by system and year."""
    report = quality(datasets.open_dataset(workspace, dataset))
    del report["events_by_system"]  # the gate would miss this key; `systems` has the same counts
    return report
