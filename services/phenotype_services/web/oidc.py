"""Single sign-on: OpenID Connect's code flow with PKCE, through Authlib."""

from dataclasses import dataclass
from typing import Any, cast

from phenotype_lib.accounts import users
from phenotype_lib.accounts.roles import ROLES, Role
from phenotype_lib.errors import PhenoloopError
from phenotype_lib.workspace import Workspace
from phenotype_services.web.site import require_https


@dataclass(frozen=True)
class Provider:
    client: Any
    name_claim: str
    role: Role | None
    """Given to people who have no account yet. Without it they are turned away."""

    def account(self, workspace: Workspace, claims: dict[str, Any]) -> users.Account | None:
        unverified = self.name_claim == "email" and claims.get("email_verified") in (False, "false")
        name = None if unverified else claims.get(self.name_claim)
        return users.account_for_identity(
            workspace,
            issuer=claims["iss"],
            subject=claims["sub"],
            name=name and str(name),
            role=self.role,
        )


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
