"""Reading datasets and built cohorts."""

from typing_extensions import TypedDict

from phenotype_lib import cohort as cohorts
from phenotype_lib import dataset as datasets
from phenotype_lib.authoring.data_overview import DataOverview, overview
from phenotype_lib.authoring.monthly_events import MonthlyEvents, monthly_events, thin_years
from phenotype_lib.cohort.report import CohortSummary
from phenotype_lib.dataset.records import DatasetSummary
from phenotype_lib.ingest.report import QualityReport, quality
from phenotype_lib.workspace import locks
from phenotype_services.web.access import Space, Viewer
from phenotype_services.web.api.file_names import without_file_names
from phenotype_services.web.fields import PREFIX
from phenotype_services.web.small_cell_suppression import callers_gate, callers_reader, gated_router

router = gated_router(PREFIX, "Cohorts")


class CohortList(TypedDict):
    cohorts: list[CohortSummary]


class DatasetList(TypedDict):
    datasets: list[DatasetSummary]


@router.get("/cohorts")
def list_cohorts(workspace: Space, _caller: Viewer) -> CohortList:
    """The latest build of each cohort, with its attrition and its outcome's figures."""
    return {"cohorts": list(map(_shown, cohorts.list_cohorts(workspace)))}


@router.get("/cohorts/{cohort:name}")
def show_cohort(workspace: Space, _caller: Viewer, cohort: str) -> CohortSummary:
    """One cohort, as in the list."""
    return _shown(cohorts.open_cohort(workspace, cohort))


@router.get("/datasets")
def list_datasets(workspace: Space, _caller: Viewer) -> DatasetList:
    """The latest revision of each dataset."""
    return {"datasets": [dataset.summary() for dataset in datasets.list_datasets(workspace)]}


@router.get("/datasets/{dataset:name}")
def show_dataset(workspace: Space, _caller: Viewer, dataset: str) -> QualityReport:
    """A dataset's quality report: its events by system and year.

    A year with too few patients is left out, since its events may all be one stay's.
    """
    with locks.using_store(workspace):
        report = quality(found := datasets.open_dataset(workspace, dataset))
        thin = thin_years(found, callers_gate())
    report["years"] = [row for row in report["years"] if (row["system"], row["year"]) not in thin]
    return report


@router.get("/datasets/{dataset:name}/overview")
def show_data_overview(workspace: Space, _caller: Viewer, dataset: str) -> DataOverview:
    """A dataset's patient details, its last loads, and the cohorts that were built on it."""
    return overview(workspace, dataset)


@router.get("/datasets/{dataset:name}/months")
def show_monthly_events(workspace: Space, _caller: Viewer, dataset: str) -> MonthlyEvents:
    """A dataset's events and patients by month, in all and for each code system."""
    with locks.using_store(workspace):
        return monthly_events(datasets.open_dataset(workspace, dataset))


def _shown(cohort: cohorts.Cohort) -> CohortSummary:
    summary = callers_reader().without_rare_codes(cohort.summary())
    return without_file_names(summary, [row["step"] for row in cohort.attrition])
