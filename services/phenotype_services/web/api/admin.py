"""Other people's accounts, and the audit trail.

An admin can neither grant the patient-level permission nor set another's password, and so
cannot reach patients' rows. Both are left to the workspace's owner, on the command line.
"""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Query, Request
from typing_extensions import TypedDict

from phenotype_lib.accounts import ForbiddenError, users
from phenotype_lib.accounts.roles import Role
from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.workspace import audit
from phenotype_services.web.access import Admin, Space
from phenotype_services.web.fields import PREFIX, Body, Name, Password
from phenotype_services.web.small_cell_suppression import gated_router

router = gated_router(PREFIX, "Administration")


class NewUser(Body):
    name: Name
    role: Role = "viewer"
    password: Password | None = None
    sso: bool = False
    """Signs in at the identity provider, under this name."""


class Access(Body):
    role: Role | None = None
    enabled: bool | None = None


class UserChange(Access):
    was: Access = Access()
    """The values that you saw. If one has changed since, the answer is 409."""


@dataclass(frozen=True)
class Users:
    users: list[users.Account]
    single_sign_on: bool
    """Whether it is set up here."""


class AuditTrail(TypedDict):
    entries: list[audit.AuditEntry]
    actions: list[str]


@router.get("/users")
def list_users(request: Request, workspace: Space, _caller: Admin) -> Users:
    """All accounts, disabled ones included."""
    return Users(users.list_accounts(workspace), bool(request.app.state.provider))


@router.post("/users", status_code=201)
def add_user(request: Request, workspace: Space, caller: Admin, new: NewUser) -> users.Account:
    """Add an account. Only the command line grants the patient-level permission."""
    if new.sso and not request.app.state.provider:
        raise PhenoloopError("Single sign-on is not set up here. Give the account a password.")
    return users.add_account(workspace, **new.model_dump(), user=caller.name)


@router.patch("/users/{name:name}")
def change_user(workspace: Space, caller: Admin, name: str, change: UserChange) -> users.Account:
    """Change a role, or disable an account, which also revokes its tokens. The rest stays."""
    if users.key_of(name) == users.key_of(caller.name):
        raise ForbiddenError(
            "You could lock yourself out. Ask another admin to change your account."
        )
    return users.change_account(
        workspace, name, **change.model_dump(exclude_none=True), user=caller.name
    )


@router.get("/audit")
def read_audit_trail(
    workspace: Space,
    _caller: Admin,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    before: Annotated[int | None, Query(ge=1, lt=2**31)] = None,
    user: Name | None = None,
    action: Name | None = None,
    subject: Name | None = None,
) -> AuditTrail:
    """The newest entries first. For the next page, pass the last entry's id as `before`.

    `user`, `action` and `subject` keep the entries that hold that text there, in any case.
    """
    found = audit.entries(
        workspace, limit=limit, before=before, user=user, action=action, subject=subject
    )
    return {"entries": found, "actions": audit.actions(workspace)}
