"""Runs the service: a socket, the session actors, and the owner's sign-in link."""

import logging
import signal
import socket
import ssl
import threading
import webbrowser
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import uvicorn
from fastapi import FastAPI

from phenotype_flows.webhook import watching
from phenotype_lib.accounts import credentials, users
from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.workspace import Workspace
from phenotype_lib.workspace.workspace import local_user
from phenotype_services.sessions.host import open_host
from phenotype_services.web.app import create_app
from phenotype_services.web.oidc import provider_of
from phenotype_services.web.site import Site, site_of

PORT = 8000
KEEP_ALIVE_SECONDS = 75  # longer than the 60 for which proxies keep a connection


def greeting(url: str, link: str | None) -> str:
    sign_in = (
        f"Sign in with this link, which works once, within 30 minutes:\n\n  {link}\n"
        if link
        else "For a one-time sign-in link, run `phenoloop users link NAME`."
    )
    return f"Phenoloop is serving {url}\n{sign_in}\nPress Ctrl-C to stop."


def _print_greeting(url: str, link: str | None) -> None:
    print(greeting(url, link), flush=True)


def serve(
    workspace: Workspace,
    *,
    port: int = PORT,
    host: str = "127.0.0.1",
    tls_cert: Path | None = None,
    tls_key: Path | None = None,
    open_browser: bool = False,
    on_ready: Callable[[str, str | None], None] = _print_greeting,
) -> None:
    """Serve until interrupted; call from the main thread. Port 0 takes any free port."""
    _check_certificate(tls_cert, tls_key)
    site_of(workspace, host=host, port=port)  # refuses an unsafe address before anything listens
    provider = provider_of(workspace)
    with _until_stopped(), listen(host, port) as listener, open_host(workspace) as sessions:
        site = site_of(workspace, host=host, port=listener.getsockname()[1], tls=bool(tls_cert))
        server = http_server(create_app(workspace, sessions, site, provider), tls_cert, tls_key)
        _log_to_standard_error()
        link = _owners_link(workspace, site)
        on_ready(site.origin, link)
        if open_browser:
            threading.Thread(
                target=webbrowser.open, args=[link or site.origin], daemon=True
            ).start()
        with watching(workspace):
            server.run([listener])


def http_server(
    app: FastAPI, tls_cert: Path | None = None, tls_key: Path | None = None
) -> uvicorn.Server:
    config = uvicorn.Config(
        app,
        access_log=False,  # its lines hold whole URLs; ours hold the route
        log_level="warning",
        server_header=False,
        ws="none",
        timeout_keep_alive=KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=10,
        ssl_certfile=tls_cert,
        ssl_keyfile=tls_key,
    )
    return uvicorn.Server(config)


def _owners_link(workspace: Workspace, site: Site) -> str | None:
    """Whoever starts the service can read the workspace anyway. The output of a public one goes
    to logs that others read, so it gets no link."""
    if site.public:
        return None
    owner = local_user()
    account = users.find_account(workspace, owner) or users.add_account(
        workspace, owner, role="admin", patient_level=True, user=owner
    )
    if not account.enabled:
        return None
    return site.link(credentials.create_link(workspace, owner, user=owner))


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        cause = (error.strerror or "").partition(" (")[0]
        raise PhenoloopError(
            f"Cannot listen on {host}:{port}: {cause}. Choose another with --port or --host."
        ) from None
    # asyncio does not set this on a socket that it was handed, and each answer would wait 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _check_certificate(certificate: Path | None, key: Path | None) -> None:
    if not certificate and not key:
        return
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(certificate or "", key)
    except OSError:
        raise PhenoloopError(
            "--tls-cert and --tls-key must be a certificate and its own key, both in PEM."
        ) from None


@contextmanager
def _until_stopped() -> Iterator[None]:
    """Take SIGTERM as Ctrl-C, so that either lets Ray's processes end in order."""
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with suppress(KeyboardInterrupt):
            yield
    finally:
        signal.signal(signal.SIGTERM, before)


def _log_to_standard_error() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
    log = logging.getLogger(__package__)
    log.handlers, log.propagate = [handler], False
    log.setLevel(logging.INFO)
