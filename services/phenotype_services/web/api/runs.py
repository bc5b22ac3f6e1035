"""The runs of pipelines."""

from dataclasses import replace
from typing import Annotated

from fastapi import APIRouter, Query

from phenotype_lib import runs
from phenotype_services.web.access import Space, Viewer
from phenotype_services.web.fields import PREFIX

router = APIRouter(prefix=PREFIX, tags=["Runs"])


@router.get("/runs")
def list_runs(
    workspace: Space, caller: Viewer, limit: Annotated[int, Query(ge=1, le=500)] = 50
) -> dict[str, list[runs.Run]]:
    """The newest first, each with its state and its report.

    An error may quote exact counts, so it needs the patient-level permission.
    """
    found = runs.list_runs(workspace, limit=limit)
    return {"runs": found if caller.patient_level else [replace(r, error=None) for r in found]}
