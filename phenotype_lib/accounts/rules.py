"""What an account may do."""

from phenotype_lib.accounts.roles import ROLES, Role
from phenotype_lib.accounts.users import Account, key_of, list_accounts
from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.workspace import Workspace


class ForbiddenError(PhenoloopError):
    """Someone else may do this, but not this user."""


def has_role(account: Account, role: Role) -> bool:
    return ROLES.index(account.role) >= ROLES.index(role)


def require_role(account: Account, role: Role) -> None:
    if not has_role(account, role):
        raise ForbiddenError(
            f"This needs the role {role}, and yours is {account.role}. Ask an admin to change it."
        )


def require_patient_level(account: Account) -> None:
    if not account.patient_level:
        raise ForbiddenError(
            "This shows single patients, which needs the patient-level permission. "
            "The workspace's owner grants it with `phenoloop users set NAME --patient-level`."
        )


def needs_second_person(workspace: Workspace, *, author: str, approver: str) -> bool:
    """With more than one account in use, nobody approves their own work."""
    same = key_of(author) == key_of(approver)
    return same and sum(account.enabled for account in list_accounts(workspace)) > 1


def require_second_person(workspace: Workspace, *, author: str, approver: str) -> None:
    if needs_second_person(workspace, author=author, approver=approver):
        raise ForbiddenError(
            f"{author} wrote this version, so another approver must approve it. "
            "Submit it for review and ask one."
        )
