"""Creates the FastAPI application."""

import asyncio
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

import anyio.to_thread
from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.middleware.sessions import SessionMiddleware

from phenotype_lib.workspace import Workspace
from phenotype_services.sessions.host import SessionHost
from phenotype_services.web import api, operations, pages, reference, sign_in
from phenotype_services.web.api.definitions import Previews
from phenotype_services.web.builder import Builder
from phenotype_services.web.errors import REFUSALS, handle_errors
from phenotype_services.web.fields import MAX_BODY
from phenotype_services.web.guard import Guard
from phenotype_services.web.observer import Metrics, Observer
from phenotype_services.web.oidc import Provider
from phenotype_services.web.site import Site
from phenotype_services.web.throttle import Throttle

HEAVY_AT_ONCE = 2


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    """A request holds a thread while its actor starts, so each live session brings two."""
    anyio.to_thread.current_default_thread_limiter().total_tokens += 2 * app.state.sessions.capacity
    yield
    await anyio.to_thread.run_sync(app.state.builder.close)


def create_app(
    workspace: Workspace, sessions: SessionHost, site: Site, provider: Provider | None = None
) -> FastAPI:
    app = FastAPI(
        title="Phenoloop",
        version=version("phenoloop"),
        description=reference.OVERVIEW,
        openapi_url=None,  # FastAPI's own pages load a CDN
        responses=REFUSALS,
        generate_unique_id_function=lambda route: route.name,
        lifespan=_lifespan,
        redirect_slashes=False,
        telemetry={"tracing": False, "logs": False, "metrics": False, "auto_configure": False},
    )
    app.state.workspace, app.state.sessions = workspace, sessions
    app.state.site, app.state.provider = site, provider
    app.state.heavy_work = asyncio.Semaphore(HEAVY_AT_ONCE)
    app.state.previews, app.state.builder = Previews(), Builder(workspace)
    app.state.throttle = Throttle(workspace)
    app.state.metrics = Metrics(sessions.__len__, sessions.capacity)

    for router in (*api.ROUTERS, operations.router, sign_in.router, pages.router):
        app.include_router(router)
    app.mount(pages.ASSETS, StaticFiles(directory=pages.STATIC))
    handle_errors(app)

    if provider:  # Authlib keeps a sign-in's state and nonce in a signed cookie
        app.add_middleware(
            SessionMiddleware,
            secret_key=secrets.token_hex(32),
            session_cookie=f"{site.cookie}-sso",
            max_age=600,
            https_only=site.secure,
        )
    app.add_middleware(Guard, workspace=workspace, site=site)
    app.add_middleware(RequestBodyLimitMiddleware, max_body_size=MAX_BODY)
    app.add_middleware(Observer, site=site, metrics=app.state.metrics)
    return app
