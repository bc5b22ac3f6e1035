"""API tokens, browser sign-ins and one-time links: random secrets, of which a hash is stored."""

import secrets
from dataclasses import asdict, dataclass, fields
from datetime import UTC, datetime, timedelta
from typing import Literal

from sqlalchemy import ColumnElement, select

from phenotype_lib.accounts.users import Account, accounts_where, get_account
from phenotype_lib.core.errors import NotFoundError, PhenoloopError
from phenotype_lib.core.hashing import content_hash
from phenotype_lib.core.names import checked_name
from phenotype_lib.workspace import Workspace, audit
from phenotype_lib.workspace.database import now
from phenotype_lib.workspace.schema.accounts import accounts, credentials

Kind = Literal["token", "browser", "link"]

TOKEN_DAYS, MAX_TOKEN_DAYS = 90, 3650
BROWSER_LIFE = timedelta(hours=12)
LINK_LIFE = timedelta(minutes=30)


@dataclass(frozen=True)
class Credential:
    id: str
    account: str
    label: str
    created_at: str
    expires_at: str


def create_token(
    workspace: Workspace, name: str, *, label: str, user: str, days: int = TOKEN_DAYS
) -> tuple[Credential, str]:
    """A token that acts as the account, and its secret, which cannot be shown again."""
    if not 1 <= days <= MAX_TOKEN_DAYS:
        raise PhenoloopError(f"A token lasts from 1 to {MAX_TOKEN_DAYS:,} days, not {days}.")
    return _issue(workspace, "token", name, checked_name(label, "token"), timedelta(days), user)


def create_link(workspace: Workspace, name: str, *, user: str) -> str:
    return _issue(workspace, "link", name, "", LINK_LIFE, user)[1]


def sign_in(workspace: Workspace, name: str, *, method: str) -> str:
    """The secret for a browser's cookie, once its user has proved who they are by `method`."""
    return _issue(workspace, "browser", name, method, BROWSER_LIFE, name)[1]


def sign_out(workspace: Workspace, secret: str) -> None:
    if name := use_up(workspace, "browser", secret):
        with workspace.db.begin() as db:
            audit.record(db, name, "sign-out", name)


def holder(workspace: Workspace, kind: Kind, secret: str) -> Account | None:
    held = select(credentials.c.account).where(*_valid(kind), _is(secret))
    return next(
        iter(accounts_where(workspace, accounts.c.name.in_(held), accounts.c.enabled)), None
    )


def use_up(workspace: Workspace, kind: Kind, secret: str) -> str | None:
    """End a credential and name its account. Of two callers at once, only one gets the name."""
    spent = credentials.delete().where(*_valid(kind), _is(secret))
    with workspace.db.begin() as db:
        return db.scalar(spent.returning(credentials.c.account))


def list_tokens(workspace: Workspace, *, account: str | None = None) -> list[Credential]:
    columns = [credentials.c[field.name] for field in fields(Credential)]
    query = select(*columns).where(*_tokens(account)).order_by(credentials.c.created_at)
    with workspace.db.connect() as db:
        return [Credential(**row) for row in db.execute(query).mappings()]


def revoke_token(
    workspace: Workspace, token_id: str, *, user: str, account: str | None = None
) -> None:
    """With `account`, only a token of that account."""
    revoke = credentials.delete().where(*_tokens(account), credentials.c.id == token_id)
    with workspace.db.begin() as db:
        if (name := db.scalar(revoke.returning(credentials.c.account))) is None:
            raise NotFoundError("No token in use has that id. See `phenoloop tokens list`.")
        audit.record(db, user, "token.revoke", name, id=token_id)


def _issue(
    workspace: Workspace, kind: Kind, name: str, label: str, life: timedelta, user: str
) -> tuple[Credential, str]:
    account = get_account(workspace, name)
    if not account.enabled:
        raise PhenoloopError(f"The account {account.name!r} is disabled. Enable it first.")
    secret = f"pl_{secrets.token_urlsafe(32)}"
    expires_at = (datetime.now(UTC) + life).isoformat(timespec="seconds")
    issued = Credential(secrets.token_hex(6), account.name, label, now(), expires_at)
    row = asdict(issued) | {"kind": kind, "secret_hash": content_hash(secret)}
    action = "sign-in" if kind == "browser" else f"{kind}.create"
    with workspace.db.begin() as db:
        db.execute(credentials.delete().where(credentials.c.expires_at <= now()))
        db.execute(credentials.insert().values(row))
        audit.record(db, user, action, account.name, id=issued.id, label=label)
    return issued, secret


def _is(secret: str) -> ColumnElement[bool]:
    return credentials.c.secret_hash == content_hash(secret)


def _valid(kind: Kind) -> list[ColumnElement[bool]]:
    return [credentials.c.kind == kind, credentials.c.expires_at > now()]


def _tokens(account: str | None) -> list[ColumnElement[bool]]:
    return _valid("token") + ([] if account is None else [credentials.c.account == account])
