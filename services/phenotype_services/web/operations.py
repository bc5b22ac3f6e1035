"""The health check, the metrics and the OpenAPI document."""

from fastapi import Request, Response
from fastapi.responses import JSONResponse, PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from sqlalchemy import select
from sqlalchemy.exc import SQLAlchemyError
from typing_extensions import TypedDict

from phenotype_lib.core.errors import BusyError
from phenotype_services.web import reference
from phenotype_services.web.access import Space, Viewer
from phenotype_services.web.small_cell_suppression import gated_router

router = gated_router("", "Operations")


class Health(TypedDict):
    status: str


@router.get("/healthz")
def health(workspace: Space) -> Health:
    """Answers 200 while the database does. It needs no credentials."""
    try:
        with workspace.db.connect() as db:
            db.execute(select(1))
    except SQLAlchemyError:
        raise BusyError("The database does not answer.") from None
    return {"status": "ok"}


@router.get("/metrics", response_class=PlainTextResponse)
def metrics(request: Request, _caller: Viewer) -> Response:
    """Requests, their times and live sessions, in Prometheus's text format."""
    text = generate_latest(request.app.state.metrics.registry)
    return Response(text, media_type=CONTENT_TYPE_LATEST)


@router.get("/openapi.json", include_in_schema=False)
def openapi(request: Request, _caller: Viewer) -> Response:
    return JSONResponse(reference.document(request.app))
