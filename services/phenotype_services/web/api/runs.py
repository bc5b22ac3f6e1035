"""The runs of pipelines."""

from typing import Annotated

from fastapi import APIRouter, Query

from phenotype_lib import runs
from phenotype_services.web.access import Space, Viewer
from phenotype_services.web.api.fields import PREFIX

router = APIRouter(prefix=PREFIX, tags=["Runs"])


@router.get("/runs")
def list_runs(
    workspace: Space, _caller: Viewer, limit: Annotated[int, Query(ge=1, le=500)] = 50
) -> dict[str, list[runs.Run]]:
    """The newest first, each with its state and its report or its error."""
    return {"runs": runs.list_runs(workspace, limit=limit)}
