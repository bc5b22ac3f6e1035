"""Starts Ray privately on loopback, or joins a cluster by address."""

import logging
import os
import secrets
import signal
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import ray
from ray._private import auto_init_hook, ray_constants
from ray.exceptions import AuthenticationError, RayTaskError

from phenotype_lib.core import privacy
from phenotype_lib.core.errors import BusyError, PhenoloopError, private_errors
from phenotype_lib.core.executor import Executor, Item, Result, progress
from phenotype_lib.workspace import Workspace

# Otherwise a call made while no Ray runs, or after a lost connection, starts one without our
# settings: it asks cloud metadata addresses, and leaves its files open to all.
auto_init_hook.enable_auto_connect = False


@contextmanager
def running_ray(workspace: Workspace) -> Iterator[None]:
    """Ray for the length of the block. Its processes end with the thread that enters it."""
    if ray.is_initialized():
        yield
        return
    on_terminate = signal.getsignal(signal.SIGTERM)
    with privacy.passing_ray_folder() as folder:
        try:
            if address := workspace.settings["ray_address"]:
                _join(address)
            else:
                _start(workspace, folder)
            if callable(on_terminate) and signal.getsignal(signal.SIGTERM) is not on_terminate:
                signal.signal(signal.SIGTERM, on_terminate)
            yield
        finally:
            ray.shutdown()


def _reach_beyond_loopback(allowed: bool) -> None:
    os.environ[privacy.RAY_BEYOND_LOOPBACK] = str(int(allowed))
    ray_constants.ENABLE_RAY_CLUSTER = allowed  # read when Ray was imported


def _start(workspace: Workspace, folder: Path) -> None:
    _reach_beyond_loopback(False)
    os.environ.setdefault("RAY_AUTH_TOKEN", secrets.token_hex(32))
    with privacy.environment(privacy.ray_environment(folder)):
        ray.init(
            address="local",
            include_dashboard=False,
            object_spilling_directory=str(workspace.private_folder("tmp")),
            _temp_dir=str(folder / "ray"),
            logging_level=logging.ERROR,
            log_to_driver=False,
        )


def _join(address: str) -> None:
    if os.environ.get("RAY_USE_TLS", "").lower() not in ("1", "true"):
        raise PhenoloopError(
            "Patient data goes to a Ray cluster only over TLS. Set RAY_USE_TLS=1, "
            "RAY_TLS_CA_CERT, RAY_TLS_SERVER_CERT, RAY_TLS_SERVER_KEY and RAY_AUTH_TOKEN."
        )
    host = address.removeprefix("ray://").rpartition(":")[0]
    _reach_beyond_loopback(host not in ("127.0.0.1", "localhost"))
    try:
        ray.init(address=address, logging_level=logging.ERROR, log_to_driver=False)
    except (ConnectionError, AuthenticationError):
        raise PhenoloopError(
            f"Cannot join the Ray cluster at {address}. "
            "Check it, RAY_AUTH_TOKEN and the certificates."
        ) from None


def lost_cluster(workspace: Workspace, error: Exception) -> bool:
    """Whether the error came of losing the connection to a cluster's head."""
    if not workspace.settings["ray_address"].startswith("ray://"):
        return False
    from grpc import RpcError
    from ray.util.client import ray as client

    # The first call to notice gets one of these. Later ones get all sorts.
    return isinstance(error, ConnectionError | RpcError) or not client.is_connected()


def join_again(workspace: Workspace) -> None:
    """No actor or object outlives the old connection."""
    ray.shutdown()
    try:
        _join(workspace.settings["ray_address"])
    except PhenoloopError:
        raise BusyError(
            "The Ray cluster is out of reach. No decision is lost; try again."
        ) from None


def result_of(reference: Any) -> Any:
    """Wait for a remote call, and raise its error as the worker raised it."""
    try:
        return ray.get(reference)
    except RayTaskError as error:
        raise error.cause from None


def _run_step(step: list[Any], item: Any) -> Any:
    privacy.enter_ray_worker()
    with private_errors():
        return ray.get(step[0])(item)


class RayExecutor:
    """Runs steps as Ray tasks. The step, with the arrays bound into it, is stored only once."""

    def map(
        self, step: Callable[[Item], Result], items: Sequence[Item], label: str
    ) -> list[Result]:
        task, stored = ray.remote(_run_step), ray.put(step)
        # In a list, the reference is resolved by the task, after it has limited its threads.
        pending = [task.remote([stored], item) for item in items]
        results = []
        with progress(len(items), label) as bar:
            for reference in pending:
                results.append(result_of(reference))
                bar.update()
        return results


@contextmanager
def ray_executor(workspace: Workspace) -> Iterator[Executor]:
    with running_ray(workspace):
        yield RayExecutor()
