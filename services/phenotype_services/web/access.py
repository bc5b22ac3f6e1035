"""What routes ask for: the workspace, the session host, and a caller with a role or permission."""

from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from typing import Annotated

from fastapi import Depends, Request, Security
from fastapi.security import HTTPBearer

from phenotype_flows.executor import open_executor
from phenotype_lib.accounts import ForbiddenError
from phenotype_lib.accounts.roles import Role
from phenotype_lib.accounts.rules import require_patient_level, require_role
from phenotype_lib.accounts.users import Account
from phenotype_lib.core.executor import Executor
from phenotype_lib.workspace import Workspace, locks
from phenotype_services.sessions.host import SessionHost

# The guard has checked the token by now. This only states it in the OpenAPI document.
_BEARER = HTTPBearer(
    scheme_name="token",
    description="From `phenoloop tokens create`. The scope is the least role that a route needs.",
    auto_error=False,
)


async def _workspace(request: Request) -> Workspace:
    return request.app.state.workspace


async def _sessions(request: Request) -> SessionHost:
    return request.app.state.sessions


async def _caller(request: Request, _token: Annotated[object, Depends(_BEARER)]) -> Account:
    return request.state.account


def _at_least(role: Role) -> Callable[..., Awaitable[Account]]:
    async def check(account: Annotated[Account, Security(_caller, scopes=[role])]) -> Account:
        require_role(account, role)
        return account

    return check


async def _patient_reader(
    account: Annotated[Account, Security(_caller, scopes=["patient-level"])],
) -> Account:
    require_patient_level(account)
    return account


async def _person(
    request: Request, account: Annotated[Account, Security(_caller, scopes=["browser"])]
) -> Account:
    """A leaked token must not be able to outlive its revocation by making another."""
    if not request.state.cookie:
        raise ForbiddenError("An API token cannot do this. Sign in with a browser.")
    return account


async def _heavy_work_slot(request: Request) -> AsyncIterator[None]:
    """Work over a whole cohort waits here, so that it cannot crowd out the curators."""
    async with request.app.state.heavy_work:
        yield


def _workers(
    request: Request, _slot: Annotated[None, Depends(_heavy_work_slot)]
) -> Iterator[Executor]:
    workspace = request.app.state.workspace
    with locks.using_store(workspace), open_executor(workspace) as executor:
        yield executor


Workers = Annotated[Executor, Depends(_workers)]
Space = Annotated[Workspace, Depends(_workspace)]
Sessions = Annotated[SessionHost, Depends(_sessions)]
Viewer = Annotated[Account, Depends(_at_least("viewer"))]
Curator = Annotated[Account, Depends(_at_least("curator"))]
Approver = Annotated[Account, Depends(_at_least("approver"))]
Admin = Annotated[Account, Depends(_at_least("admin"))]
PatientReader = Annotated[Account, Depends(_patient_reader)]
Person = Annotated[Account, Depends(_person)]
