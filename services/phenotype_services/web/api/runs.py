"""The runs of pipelines."""

from dataclasses import dataclass, replace
from typing import Annotated

from fastapi import Query

from phenotype_lib import runs
from phenotype_lib.runs.report_records import figures_in
from phenotype_lib.runs.timetable import Schedule, list_schedules
from phenotype_services.web.access import Space, Viewer
from phenotype_services.web.api.file_names import without_file_names
from phenotype_services.web.fields import PREFIX
from phenotype_services.web.small_cell_suppression import callers_reader, gated_router

router = gated_router(PREFIX, "Runs")


@dataclass(frozen=True)
class Runs:
    runs: list[runs.Run]
    schedules: list[Schedule]


@router.get("/runs")
def list_runs(
    workspace: Space, caller: Viewer, limit: Annotated[int, Query(ge=1, le=500)] = 50
) -> Runs:
    """The newest first, each with its state and its report; and the schedules, overdue or not.

    An error or a note may quote exact counts, so it needs the patient-level permission.
    """
    found = runs.list_runs(workspace, limit=limit)
    if not caller.patient_level:
        reports = callers_reader().without_rare_codes([run.report for run in found])
        found = [replace(run, report=report) for run, report in zip(found, reports, strict=True)]
        found = [_without_file_names(run.without_exact_counts()) for run in found]
    return Runs(found, list_schedules(workspace))


def _without_file_names(run: runs.Run) -> runs.Run:
    cohorts = [each["cohort"] for each in figures_in(run.report)] if run.report else []
    steps = [row["step"] for cohort in cohorts if cohort for row in cohort["attrition"]]
    return replace(run, report=without_file_names(run.report, steps))
