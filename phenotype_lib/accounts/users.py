"""Accounts. One is disabled and never deleted, because the audit trail names it."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields

from sqlalchemy import ColumnElement, select
from sqlalchemy.exc import IntegrityError

from phenotype_lib.accounts.passwords import hash_password, matches
from phenotype_lib.accounts.roles import ROLES, Role
from phenotype_lib.core.errors import ConflictError, NotFoundError, PhenoloopError
from phenotype_lib.core.hashing import content_hash
from phenotype_lib.core.names import checked_name
from phenotype_lib.workspace import Workspace, audit
from phenotype_lib.workspace.database import now
from phenotype_lib.workspace.schema.accounts import accounts, credentials


@dataclass(frozen=True)
class Account:
    name: str
    role: Role
    patient_level: bool
    """May see single patients and exact counts. No role includes this."""
    enabled: bool
    sso: bool
    """Signs in at the identity provider, and has no password."""
    created_at: str


def key_of(name: str) -> str:
    """Names that differ only in letter case or spacing are one account."""
    return checked_name(name, "user").casefold()


def accounts_where(workspace: Workspace, *conditions: ColumnElement[bool]) -> list[Account]:
    columns = [accounts.c[field.name] for field in fields(Account)]
    with workspace.db.connect() as db:
        rows = db.execute(select(*columns).where(*conditions).order_by(accounts.c.key))
        return [Account(**row) for row in rows.mappings()]


def list_accounts(workspace: Workspace) -> list[Account]:
    return accounts_where(workspace)


def find_account(workspace: Workspace, name: str) -> Account | None:
    return next(iter(accounts_where(workspace, accounts.c.key == key_of(name))), None)


def get_account(workspace: Workspace, name: str) -> Account:
    if found := find_account(workspace, name):
        return found
    raise NotFoundError(f"There is no account {name!r}. See `phenoloop users list`.")


def add_account(
    workspace: Workspace,
    name: str,
    *,
    role: Role,
    user: str,
    password: str | None = None,
    patient_level: bool = False,
    sso: bool = False,
) -> Account:
    """Without a password or `sso`, the account signs in by one-time link or API token only."""
    if sso and password is not None:
        raise PhenoloopError("A single sign-on account has no password. Leave out one of the two.")
    if key_of(name) in (".", ".."):  # a browser drops these from an address
        raise PhenoloopError(f"An account cannot be named {name!r}. Choose another name.")
    account = Account(checked_name(name, "user"), _checked(role), patient_level, True, sso, now())
    hashed = None if password is None else hash_password(password)
    row = asdict(account) | {"key": key_of(name), "password_hash": hashed}
    try:
        with workspace.db.begin() as db:
            db.execute(accounts.insert().values(row))
            audit.record(db, user, "user.add", account.name, role=role, patient_level=patient_level)
    except IntegrityError:
        raise ConflictError(
            f"There is already an account {account.name!r}. Change it, or choose another name."
        ) from None
    return account


def change_account(
    workspace: Workspace,
    name: str,
    *,
    user: str,
    role: Role | None = None,
    patient_level: bool | None = None,
    enabled: bool | None = None,
    sso: bool | None = None,
    was: Mapping[str, Role | bool] | None = None,
) -> Account:
    """Takes effect at the account's next request. Disabling also revokes all its credentials.

    Giving `sso` forgets its password and its identity at the provider, and signs it out.
    `was` has the values that the caller saw. If one has changed since, nothing is changed.
    """
    name = get_account(workspace, name).name
    asked = {"role": role and _checked(role), "patient_level": patient_level, "enabled": enabled}
    changes = {key: value for key, value in (asked | {"sso": sso}).items() if value is not None}
    if not changes:
        raise PhenoloopError("Say what to change: the role, the permission or whether enabled.")
    forgotten = {} if sso is None else {"password_hash": None, "sso_subject": None}
    change = accounts.update().filter_by(name=name, **was or {}).values(**changes, **forgotten)
    held = credentials.delete().where(credentials.c.account == name)
    with workspace.db.begin() as db:
        if not db.execute(change).rowcount:
            raise ConflictError(f"Someone else has just changed {name}. Look at it again.")
        if enabled is False:
            db.execute(held)
        elif sso is not None:
            db.execute(held.where(credentials.c.kind != "token"))
        audit.record(db, user, "user.change", name, **changes)
    return get_account(workspace, name)


def set_password(workspace: Workspace, name: str, *, password: str, user: str) -> None:
    """Also signs the account out of every browser. Its API tokens stand."""
    account = get_account(workspace, name)
    if account.sso:
        raise PhenoloopError(
            f"{account.name} uses single sign-on, and has no password here. "
            "Change that with `phenoloop users set NAME --no-sso`."
        )
    hashed = hash_password(password)
    held = credentials.c.account == account.name, credentials.c.kind != "token"
    with workspace.db.begin() as db:
        db.execute(accounts.update().filter_by(name=account.name).values(password_hash=hashed))
        db.execute(credentials.delete().where(*held))
        audit.record(db, user, "user.password", account.name)


def has_password(workspace: Workspace, name: str) -> bool:
    own = accounts.c.key == key_of(name)
    return bool(accounts_where(workspace, own, accounts.c.password_hash.is_not(None)))


def password_stamp(workspace: Workspace, name: str) -> str:
    """Differs between names, known or not, and changes whenever the password is set."""
    with workspace.db.connect() as db:
        hashed = db.scalar(select(accounts.c.password_hash).filter_by(key=key_of(name)))
    return content_hash([key_of(name), hashed])


def check_password(workspace: Workspace, name: str, *, password: str) -> Account | None:
    """The account, if it is enabled and this is its password."""
    stored = select(accounts.c.password_hash).filter_by(key=key_of(name), enabled=True)
    with workspace.db.connect() as db:
        hashed = db.scalar(stored)
    return find_account(workspace, name) if matches(hashed, password) else None


def account_for_identity(
    workspace: Workspace, *, issuer: str, subject: str, name: str | None, role: Role | None
) -> Account | None:
    """The enabled account of someone whom the identity provider vouches for.

    Their first sign-in claims the unclaimed single sign-on account called `name`, or with a
    `role` makes one. From then on only the subject counts, because names get reassigned.
    """
    identity = content_hash([issuer, subject])
    if name and not accounts_where(workspace, accounts.c.sso_subject == identity):
        if role and not find_account(workspace, name):
            add_account(workspace, name, role=role, user=name, sso=True)
        unclaimed = accounts.update().filter_by(key=key_of(name), sso=True, sso_subject=None)
        with workspace.db.begin() as db:
            bound = unclaimed.values(sso_subject=identity).returning(accounts.c.name)
            if claimed := db.scalar(bound):
                audit.record(db, claimed, "user.bind", claimed, issuer=issuer)
    found = accounts_where(workspace, accounts.c.sso_subject == identity, accounts.c.enabled)
    return next(iter(found), None)


def _checked(role: Role) -> Role:
    if role not in ROLES:
        raise PhenoloopError(f"There is no role {role!r}. Choose from: {', '.join(ROLES)}.")
    return role
