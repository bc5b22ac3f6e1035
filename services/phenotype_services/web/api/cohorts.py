"""Datasets and cohorts. The data team makes them, from files, on the command line."""

from fastapi import APIRouter

from phenotype_lib import cohort as cohorts
from phenotype_lib import dataset as datasets
from phenotype_lib.ingest.report import quality
from phenotype_services.web.access import Space, Viewer
from phenotype_services.web.fields import JSON, PREFIX
from phenotype_services.web.small_cell_suppression import callers_reader

router = APIRouter(prefix=PREFIX, tags=["Cohorts"])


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
    report = quality(datasets.open_dataset(workspace, dataset))
    del report["events_by_system"]  # the gate would miss this key; `systems` has the same counts
    return report


def _shown(cohort: cohorts.Cohort) -> JSON:
    """A file's name is text that nobody has released."""
    summary, reader = cohort.summary(), callers_reader()
    if reader.unreleased or reader.patient_level:
        return summary
    parts = (cohort.spec.index, cohort.spec.outcome)
    files = {part.table.path.name for part in parts if part and part.table}

    def without_files(row: JSON, key: str) -> JSON:
        text = row[key]
        for name in sorted(files, key=len, reverse=True):
            text = text.replace(name, "a file")
        return row | {key: text}

    return summary | {
        "attrition": [without_files(row, "step") for row in summary["attrition"]],
        "outcome": summary["outcome"] and without_files(summary["outcome"], "text"),
    }
