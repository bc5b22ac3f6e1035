"""The small-cell gate on every JSON answer, so that no route can forget it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from types import NoneType
from typing import Any, get_type_hints

from fastapi import APIRouter, Response
from fastapi.routing import APIRoute
from pydantic_core import to_json, to_jsonable_python

from phenotype_lib.accounts.users import Account
from phenotype_lib.core.small_cells import EXACT, Gate
from phenotype_lib.disclosure.readers import Reader
from phenotype_lib.workspace import Workspace

_CALLER: ContextVar[tuple[Workspace, Account | None]] = ContextVar("caller")


@contextmanager
def covered_for(workspace: Workspace, account: Account | None) -> Iterator[None]:
    caller = _CALLER.set((workspace, account))
    try:
        yield
    finally:
        _CALLER.reset(caller)


def callers_gate() -> Gate:
    """For reports that hold shares, which must be worked out from gated counts."""
    workspace, account = _CALLER.get()
    return EXACT if account and account.patient_level else workspace.gate


def callers_reader() -> Reader:
    """Text that is not released is for those who write and review it, and so not for viewers."""
    workspace, account = _CALLER.get()
    return Reader(
        workspace,
        patient_level=bool(account and account.patient_level),
        unreleased=bool(account and account.role != "viewer"),
    )


class GatedRoute(APIRoute):
    """Gates its answer by the endpoint's return type, which the OpenAPI document also shows.

    The answer is not validated: that would cost time, and drop what an older record holds.
    """

    def __init__(self, path: str, endpoint: Callable[..., object], **options: Any) -> None:
        shape = get_type_hints(endpoint, include_extras=True)["return"]

        @wraps(endpoint)
        def gated(**arguments: object) -> Response:
            answer, gate = endpoint(**arguments), callers_gate()
            if gate != EXACT:
                answer = gate.covered(to_jsonable_python(answer), shape)
            content = to_json(answer, inf_nan_mode="null")
            return Response(content, self.status_code or 200, media_type="application/json")

        super().__init__(path, endpoint if shape in (Response, NoneType) else gated, **options)


def gated_router(prefix: str, tag: str) -> APIRouter:
    return APIRouter(prefix=prefix, tags=[tag], route_class=GatedRoute)
