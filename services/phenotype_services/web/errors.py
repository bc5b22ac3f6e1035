"""Every failure as one JSON shape that quotes nothing from the request's body."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field
from pydantic_core import ErrorDetails
from starlette.exceptions import HTTPException

from phenotype_lib.accounts import ForbiddenError
from phenotype_lib.core.errors import (
    BusyError,
    ConflictError,
    DocumentError,
    NotFoundError,
    PhenoloopError,
)
from phenotype_lib.library.conflicts import Conflict, DraftConflictError
from phenotype_services.web import pages

RETRY_SECONDS = 5
LISTED_MISTAKES = 5

_STATUS = {ForbiddenError: 403, NotFoundError: 404, ConflictError: 409, BusyError: 503}


class Problem(BaseModel):
    error: str = Field(description="The cause, and what to do about it.")
    conflicts: list[Conflict] | None = Field(None, description="The entries in a draft's way.")
    key: str | None = Field(None, description="Where a definition is wrong: `include[2].days`.")


REFUSALS: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": Problem, "description": "Refused; nothing has changed."},
    503: {"model": Problem, "description": "Full or busy; try again after Retry-After seconds."},
}


def refusal(status: int, message: str, headers: Mapping[str, str] | None = None) -> JSONResponse:
    return JSONResponse({"error": message}, status, headers)


def handle_errors(app: FastAPI) -> None:
    @app.exception_handler(PhenoloopError)
    async def refused(_request: Request, error: PhenoloopError) -> JSONResponse:
        status = next((s for kind, s in _STATUS.items() if isinstance(error, kind)), 422)
        retry = {"Retry-After": str(RETRY_SECONDS)} if status == 503 else None
        if isinstance(error, DraftConflictError):
            conflicts = [asdict(each) for each in error.conflicts]
            return JSONResponse({"error": str(error), "conflicts": conflicts}, status)
        if isinstance(error, DocumentError):
            return JSONResponse({"error": str(error), "key": error.key}, status)
        return refusal(status, str(error), retry)

    @app.exception_handler(HTTPException)
    async def failed(request: Request, error: HTTPException) -> Response:
        if error.status_code == 404 and request.state.account and pages.wants_page(request):
            return pages.frame(request, "missing", 404)
        return refusal(error.status_code, error.detail, error.headers)

    @app.exception_handler(RequestValidationError)
    async def invalid(_request: Request, error: RequestValidationError) -> JSONResponse:
        mistakes = list(error.errors())
        listed = " ".join(map(_mistake, mistakes[:LISTED_MISTAKES]))
        more = len(mistakes) - LISTED_MISTAKES
        return refusal(422, f"{listed} And {more:,} more." if more > 0 else listed)


def _mistake(mistake: ErrorDetails) -> str:
    """The place and the rule. Unknown keys and tags are the caller's text, so they stay out."""
    place, rule = list(mistake["loc"]), mistake["msg"]
    if mistake["type"] in ("extra_forbidden", "invalid_key"):
        place, rule = place[:-1], "It has an unknown key; see /docs for the valid ones"
    elif place == ["body"]:
        rule = "Send a JSON object, with Content-Type: application/json"
    elif mistake["type"] == "union_tag_invalid":
        rule = "{discriminator} must be one of {expected_tags}".format(**mistake["ctx"])
    return f"{'.'.join(map(str, place))}: {rule.removeprefix('Value error, ').rstrip('.')}."
