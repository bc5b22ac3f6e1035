"""Signing in with a password, a one-time link or single sign-on. Each ends in a cookie."""

import logging

from authlib.common.errors import AuthlibBaseError
from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import RedirectResponse
from httpx2 import HTTPError
from starlette.concurrency import run_in_threadpool

from phenotype_lib.accounts import credentials
from phenotype_lib.core.errors import NotFoundError
from phenotype_services.web.access import Person, Space
from phenotype_services.web.fields import Body, Name, Password
from phenotype_services.web.oidc import Provider
from phenotype_services.web.pages import sign_in_page

log = logging.getLogger(__name__)
router = APIRouter(include_in_schema=False)

SPENT_LINK = "That link has been used or has expired. Get another with “phenoloop users link NAME”."
NO_ACCOUNT = "You have no account here, or it is disabled. Ask an admin to add you."
UNVOUCHED = (
    "Your identity provider did not vouch for your address, so no account was opened. An admin "
    "can have it send email_verified (in Entra ID, xms_edov), or set oidc_name_claim."
)
SSO_FAILED = "Single sign-on did not finish. Try again, or tell an admin."


class Attempt(Body):
    name: Name
    password: Password


def set_cookie(request: Request, response: Response, name: str, method: str) -> Response:
    """The cookie has no expiry date, so it also ends when the browser closes."""
    site = request.app.state.site
    secret = credentials.sign_in(request.app.state.workspace, name, method=method)
    response.set_cookie(site.cookie, secret, **site.cookie_flags)
    return response


@router.get("/sign-in")
def form(request: Request) -> Response:
    return sign_in_page(request)


@router.post("/sign-in")
def with_password(request: Request, attempt: Attempt) -> Response:
    throttle = request.app.state.throttle
    if account := throttle.check_password(request, attempt.name, attempt.password):
        return set_cookie(request, Response(status_code=204), account.name, "password")
    raise HTTPException(401, "That name and password do not match.")


@router.get("/sign-in/link")
def with_link(request: Request, workspace: Space, token: str = "") -> Response:
    home = RedirectResponse("/", 303)
    if name := credentials.use_up(workspace, "link", token):
        return set_cookie(request, home, name, "link")
    cookie = request.cookies.get(request.app.state.site.cookie, "")
    if credentials.holder(workspace, "browser", cookie):
        return home
    return sign_in_page(request, status=401, message=SPENT_LINK)


@router.get("/sign-in/sso")
async def to_provider(request: Request) -> Response:
    callback = f"{request.app.state.site.origin}/sign-in/sso/callback"
    try:
        return await _provider(request).client.authorize_redirect(request, callback)
    except (AuthlibBaseError, HTTPError, ValueError) as error:
        return _sso_failed(request, error)


@router.get("/sign-in/sso/callback")
async def from_provider(request: Request, workspace: Space) -> Response:
    provider = _provider(request)
    try:
        claims = await provider.claims(request)
    except (AuthlibBaseError, HTTPError, ValueError, KeyError) as error:
        return _sso_failed(request, error)
    if account := await run_in_threadpool(provider.account, workspace, claims):
        home = RedirectResponse("/", 303)
        return await run_in_threadpool(set_cookie, request, home, account.name, "sso")
    return sign_in_page(
        request, status=403, message=NO_ACCOUNT if provider.name(claims) else UNVOUCHED
    )


@router.post("/sign-out")
def sign_out(request: Request, workspace: Space, _person: Person) -> Response:
    credentials.sign_out(workspace, request.state.cookie)
    site, response = request.app.state.site, Response(status_code=204)
    response.delete_cookie(site.cookie, **site.cookie_flags)
    return response


def _provider(request: Request) -> Provider:
    if provider := request.app.state.provider:
        return provider
    raise NotFoundError("Single sign-on is not set up here. Sign in with a password or a link.")


def _sso_failed(request: Request, error: Exception) -> Response:
    code = str(getattr(error, "error", ""))[:40]
    log.warning("Single sign-on failed: %s %r", type(error).__name__, code)
    return sign_in_page(request, status=401, message=SSO_FAILED)
