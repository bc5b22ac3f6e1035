"""Chooses the Prefect server that flows report to, and connects to it."""

import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx

from phenotype_flows.server import local_server
from phenotype_lib.core import privacy
from phenotype_lib.core.errors import BusyError, PhenoloopError
from phenotype_lib.workspace import Workspace, locks

_SERVER_LOCK = "prefect server"
_CONSOLE_LEVEL = "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL"  # else each mistake prints a traceback
_RECORDER_SECONDS = 0.5  # for the last task events to reach the batch that is written at exit


def external_url(workspace: Workspace) -> str:
    return workspace.settings["prefect_url"] or os.environ.get("PREFECT_API_URL", "")


def _url_file(workspace: Workspace) -> Path:
    return workspace.private_folder("prefect") / "url"


def _standing_url(workspace: Workspace) -> str:
    """The address of the server that `phenoloop worker` runs here, if it is running."""
    try:
        with locks.hold(workspace, _SERVER_LOCK, busy="", shared=True):
            return ""
    except BusyError:
        return _url_file(workspace).read_text() if _url_file(workspace).exists() else ""


@contextmanager
def standing_server(workspace: Workspace, port: int) -> Iterator[None]:
    """Run the workspace's own server, which fires schedules, unless it names an existing one."""
    if external_url(workspace):
        yield
        return
    busy = "`phenoloop worker` is already running for this workspace."
    with locks.hold(workspace, _SERVER_LOCK, busy=busy, wait=1):
        _url_file(workspace).unlink(missing_ok=True)
        with local_server(workspace, schedules=True, port=port) as url:
            _url_file(workspace).write_text(url)
            yield


def client_environment(workspace: Workspace) -> dict[str, str]:
    """Prefect's variables for the server that is there now. Without one, they name no URL."""
    home = workspace.private_folder("prefect")
    if url := external_url(workspace):
        return {"PREFECT_HOME": str(home), "PREFECT_API_URL": url}
    url = _standing_url(workspace)
    return privacy.prefect_environment(home) | ({"PREFECT_API_URL": url} if url else {})


@contextmanager
def connected(workspace: Workspace, *, quiet: bool = True) -> Iterator[None]:
    """Call flows in this block. Where no server is there, one runs for its length.

    Prefect's log stays off the terminal in child processes and, if `quiet`, in this one.
    """
    with ExitStack() as stack:
        variables = client_environment(workspace)
        if temporary := "PREFECT_API_URL" not in variables:
            server = local_server(workspace, schedules=False)
            variables["PREFECT_API_URL"] = stack.enter_context(server)
        variables[_CONSOLE_LEVEL] = os.environ.get(_CONSOLE_LEVEL, "CRITICAL")
        stack.enter_context(privacy.environment(variables))

        from prefect.context import SettingsContext
        from prefect.logging.configuration import setup_logging
        from prefect.settings import Profile, Settings

        # Prefect read its settings when it was first imported, perhaps for another workspace.
        profile = Profile(name="phenoloop", settings={})
        stack.enter_context(SettingsContext(profile=profile, settings=Settings()))
        if quiet:
            setup_logging()
        _check(variables["PREFECT_API_URL"])
        stack.callback(_flush, temporary)
        yield


def _check(url: str) -> None:
    from prefect import get_client

    try:
        with get_client(sync_client=True) as client:
            client.hello()
    except httpx.HTTPError:
        raise PhenoloopError(
            f"The Prefect server at {httpx.URL(url).copy_with(userinfo=b'')} does not let us in. "
            "Check that it is up, and the setting prefect_url and PREFECT_API_AUTH_STRING."
        ) from None


def _flush(server_stops: bool) -> None:
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    APILogWorker.drain_all()
    EventsWorker.drain_all()
    if server_stops:
        time.sleep(_RECORDER_SECONDS)
