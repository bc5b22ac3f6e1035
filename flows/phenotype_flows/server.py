"""A Prefect server on loopback, as a child process that cannot outlive its parent."""

import gc
import socket
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import httpx

from phenotype_lib.core import privacy
from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.workspace import Workspace, locks

START_SECONDS = 300
LOG_FILE = "server.log"


@contextmanager
def local_server(workspace: Workspace, *, schedules: bool, port: int = 0) -> Iterator[str]:
    """Yields the API's URL. Only a server with `schedules` creates scheduled runs."""
    home = workspace.private_folder("prefect")
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError:
        raise PhenoloopError(f"Port {port} is taken. Choose another with --port.") from None
    url = f"http://127.0.0.1:{listener.getsockname()[1]}/api"
    command = [sys.executable, "-P", "-m", __name__, str(listener.fileno()), str(int(schedules))]
    starting = locks.hold(workspace, "prefect", busy="Prefect is starting.", wait=START_SECONDS)
    with starting:  # two servers must not migrate one database at once
        with (
            listener,
            (home / LOG_FILE).open("a") as log,
            privacy.environment(privacy.prefect_environment(home)),
        ):
            server = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                pass_fds=[listener.fileno()],
                start_new_session=True,  # Ctrl-C must leave it up to record the interruption
            )
        try:
            # The socket already listens, so this waits until the server answers or dies.
            httpx.get(f"{url}/health", timeout=START_SECONDS, trust_env=False).raise_for_status()
        except httpx.HTTPError:
            server.kill()
            raise PhenoloopError(f"Prefect did not start. See {home / LOG_FILE}.") from None
    with server:  # closes its standard input, and waits
        yield url


def _serve(descriptor: int, schedules: bool) -> None:
    import uvicorn
    from prefect.server.api.server import create_app

    app = create_app(ephemeral=not schedules, final=True)
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=3))

    def stop_with_parent() -> None:
        sys.stdin.read()
        server.should_exit = True

    threading.Thread(target=stop_with_parent, daemon=True).start()
    server.run(sockets=[socket.socket(fileno=descriptor)])


if __name__ == "__main__":
    gc.set_threshold(200_000)  # collecting while Prefect builds its routes slows the start
    _serve(int(sys.argv[1]), schedules=sys.argv[2] == "1")
