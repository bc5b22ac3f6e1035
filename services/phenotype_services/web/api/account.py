"""The caller's own account: who they are, their password and their API tokens."""

from dataclasses import asdict, dataclass
from typing import Annotated

from fastapi import Request, Response
from pydantic import Field
from typing_extensions import TypedDict

from phenotype_lib.accounts import ForbiddenError, credentials, users
from phenotype_lib.accounts.credentials import MAX_TOKEN_DAYS, TOKEN_DAYS, Credential
from phenotype_lib.core.records import Number
from phenotype_services.web.access import Person, Space, Viewer
from phenotype_services.web.fields import PREFIX, Body, Name, Password
from phenotype_services.web.guard import csrf_token
from phenotype_services.web.sign_in import set_cookie
from phenotype_services.web.small_cell_suppression import gated_router

router = gated_router(f"{PREFIX}/me", "Your account")


@dataclass(frozen=True)
class Me(users.Account):
    min_cell: Number
    has_password: bool
    csrf_token: str | None


@dataclass(frozen=True)
class IssuedToken(Credential):
    token: str


class Tokens(TypedDict):
    tokens: list[Credential]


class NewToken(Body):
    label: Name
    days: Annotated[int, Field(ge=1, le=MAX_TOKEN_DAYS)] = TOKEN_DAYS


class NewPassword(Body):
    current: Password = ""
    """Not needed for an account's first password."""
    new: Password


@router.get("")
def who_am_i(request: Request, workspace: Space, caller: Viewer) -> Me:
    """Your role and permission. A count that is null is under `min_cell`."""
    cookie = request.state.cookie
    return Me(
        **asdict(caller),
        min_cell=workspace.gate.minimum,
        has_password=users.has_password(workspace, caller.name),
        csrf_token=cookie and csrf_token(cookie),
    )


@router.put("/password", status_code=204)
def change_password(
    request: Request, workspace: Space, caller: Person, change: NewPassword
) -> Response:
    """Signs you out of every other browser."""
    needs_proof = users.has_password(workspace, caller.name)
    throttle = request.app.state.throttle
    if needs_proof and not throttle.check_password(request, caller.name, change.current):
        raise ForbiddenError("That is not your current password.")
    users.set_password(workspace, caller.name, password=change.new, user=caller.name)
    return set_cookie(request, Response(status_code=204), caller.name, "password")


@router.get("/tokens")
def list_tokens(workspace: Space, caller: Viewer) -> Tokens:
    """Your tokens that are still in use."""
    return {"tokens": credentials.list_tokens(workspace, account=caller.name)}


@router.post("/tokens", status_code=201)
def create_token(workspace: Space, caller: Person, new: NewToken) -> IssuedToken:
    """A token that acts as you. Its secret is shown only in this answer."""
    made, secret = credentials.create_token(
        workspace, caller.name, label=new.label, days=new.days, user=caller.name
    )
    return IssuedToken(**asdict(made), token=secret)


@router.delete("/tokens/{token_id:name}", status_code=204)
def revoke_token(workspace: Space, caller: Viewer, token_id: str) -> None:
    """The token stops working at once."""
    credentials.revoke_token(workspace, token_id, user=caller.name, account=caller.name)
