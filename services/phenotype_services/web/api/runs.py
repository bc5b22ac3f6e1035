"""The runs of pipelines."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Query

from phenotype_lib import runs
from phenotype_lib.runs.timetable import Schedule, list_schedules
from phenotype_services.web.access import Space, Viewer
from phenotype_services.web.fields import PREFIX

router = APIRouter(prefix=PREFIX, tags=["Runs"])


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
        found = [run.without_exact_counts() for run in found]
    return Runs(found, list_schedules(workspace))
