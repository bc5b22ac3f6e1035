"""Checks each request's host, origin and credentials. Only the listed paths need none."""

import hmac

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from phenotype_lib.accounts import credentials
from phenotype_lib.accounts.users import Account
from phenotype_lib.workspace import Workspace
from phenotype_services.web import pages
from phenotype_services.web.addresses import keep_path_encoded
from phenotype_services.web.errors import refusal
from phenotype_services.web.site import Site
from phenotype_services.web.small_cell_suppression import covered_for

OPEN = ("/healthz", "/sign-in", "/sign-in/link", "/sign-in/sso", "/sign-in/sso/callback")
OPEN_ASSETS = frozenset(
    f"{pages.ASSETS}/public/{file.name}" for file in (pages.STATIC / "public").iterdir()
)
ANY_HOST = ("/healthz", "/metrics")  # probes and scrapers call a container by its address
READING = ("GET", "HEAD")
CSRF_HEADER = "X-CSRF-Token"


def csrf_token(cookie: str) -> str:
    """Only pages of this origin can learn it, and it does not give the cookie away."""
    return hmac.new(cookie.encode(), b"csrf", "sha256").hexdigest()


class Guard:
    def __init__(self, app: ASGIApp, workspace: Workspace, site: Site) -> None:
        self.app, self.workspace, self.site = app, workspace, site

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self.app(scope, receive, send)
        keep_path_encoded(scope)
        request = Request(scope)
        request.state.account = request.state.cookie = None
        if refused := self._misdirected(request) or await self._unauthorised(request):
            return await refused(scope, receive, send)
        with covered_for(self.workspace, request.state.account):
            return await self.app(scope, receive, send)

    def _misdirected(self, request: Request) -> Response | None:
        host, origin = request.headers.get("host", ""), request.headers.get("origin")
        if request.scope["path"] not in ANY_HOST and not self.site.answers_to(host):
            return refusal(400, "This service is not known by that host name. Set public_url.")
        if request.method not in READING and origin and not self.site.is_own_origin(origin, host):
            return refusal(403, "Pages of other sites may not change anything here.")
        if b"%00" in request.scope["raw_path"] + b"?" + request.scope["query_string"]:
            return refusal(400, "The address holds a NUL character. Leave it out.")
        return None

    async def _unauthorised(self, request: Request) -> Response | None:
        path = request.scope["path"]
        if path in OPEN or path in OPEN_ASSETS:
            return None
        request.state.account = await run_in_threadpool(self._account, request)
        if request.state.account is None:
            return _challenge(request)
        if request.state.cookie and request.method not in READING:
            sent = request.headers.get(CSRF_HEADER, "").encode()
            if not hmac.compare_digest(sent, csrf_token(request.state.cookie).encode()):
                return refusal(
                    403, f"The {CSRF_HEADER} header is wrong or absent. Reload the page."
                )
        return None

    def _account(self, request: Request) -> Account | None:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            return credentials.holder(self.workspace, "token", token.strip())
        if cookie := request.cookies.get(self.site.cookie):
            request.state.cookie = cookie
            return credentials.holder(self.workspace, "browser", cookie)
        return None


def _challenge(request: Request) -> Response:
    """A browser gets the sign-in form in place of the page, and so keeps its address."""
    response = (
        pages.sign_in_page(request, status=401)
        if pages.wants_page(request)
        else refusal(401, "Sign in, or send an API token as `Authorization: Bearer TOKEN`.")
    )
    response.headers["WWW-Authenticate"] = "Bearer"
    return response
