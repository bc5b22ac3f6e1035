"""Single sign-on: OpenID Connect's code flow with PKCE, through Authlib."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any, cast

from authlib.common.errors import AuthlibBaseError
from fastapi import Request
from httpx2 import HTTPError

from phenotype_lib.accounts import users
from phenotype_lib.accounts.roles import ROLES, Role
from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.core.names import MAX_NAME
from phenotype_lib.workspace import Workspace, audit
from phenotype_services.web.site import require_https

Claims = dict[str, object]
# OpenID Connect's own claim, and the optional one that Microsoft Entra ID sends in its place.
_VERIFIED = ("email_verified", "xms_edov")


@dataclass(frozen=True)
class Provider:
    client: Any
    name_claim: str
    role: Role | None
    """Given to people who have no account yet. Without it they are turned away."""

    async def claims(self, request: Request) -> Claims:
        """Those of the ID token. A provider may keep the name, or its verdict, for UserInfo."""
        token = await self.client.authorize_access_token(request)
        claims = dict(token["userinfo"])
        by_address = self.name_claim == "email"
        silent = not claims.get(self.name_claim) or (by_address and not _verdicts(claims))
        if silent and "userinfo_endpoint" in self.client.server_metadata:
            with suppress(AuthlibBaseError, HTTPError):  # an account that is bound needs no name
                more = await self.client.userinfo(token=token)
                if more.get("sub") == claims["sub"] and more.get(self.name_claim):
                    claims |= {key: more.get(key) for key in (self.name_claim, *_VERIFIED)}
        return claims

    def name(self, claims: Claims) -> str | None:
        """At many providers a user can set any address, so one counts only if it is vouched for."""
        name = claims.get(self.name_claim)
        vouched_for = self.name_claim != "email" or _verdicts(claims) == {True}
        return str(name) if name and vouched_for else None

    def account(self, workspace: Workspace, claims: Claims) -> users.Account | None:
        issuer, subject, name = str(claims["iss"]), str(claims["sub"]), self.name(claims)
        found = users.account_for_identity(
            workspace, issuer=issuer, subject=subject, name=name, role=self.role
        )
        if not found:
            claimed = str(claims.get(self.name_claim, "-"))[:MAX_NAME]
            with workspace.db.begin() as db:
                audit.record(db, "-", "sign-in.fail", claimed, method="sso", verified=bool(name))
        return found


def _verdicts(claims: Claims) -> set[bool]:
    sent = [claims[key] for key in _VERIFIED if claims.get(key) is not None]
    return {str(value).lower() in ("true", "1") for value in sent}  # some send them as text


def provider_of(workspace: Workspace) -> Provider | None:
    settings = workspace.settings
    if not (issuer := settings["oidc_issuer"]):
        return None
    require_https("oidc_issuer", issuer)
    if not settings["oidc_client_id"]:
        raise PhenoloopError("oidc_issuer is set, so set oidc_client_id and its secret too.")
    if settings["oidc_role"] not in ("", *ROLES):
        raise PhenoloopError(f"The setting oidc_role must be one of: {', '.join(ROLES)}.")

    from authlib.integrations.starlette_client import OAuth

    client = OAuth().register(
        "sso",
        client_id=settings["oidc_client_id"],
        client_secret=settings["oidc_client_secret"] or None,
        server_metadata_url=f"{issuer.rstrip('/')}/.well-known/openid-configuration",
        client_kwargs={"scope": "openid email profile", "code_challenge_method": "S256"},
    )
    role = cast(Role | None, settings["oidc_role"] or None)
    return Provider(client, settings["oidc_name_claim"], role)
