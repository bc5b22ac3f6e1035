"""The settings that keep Prefect, Ray, Dask and Polars silent, private and on loopback.

The libraries read these from the environment when they are imported, so importing
`phenotype_lib` applies them, and child processes inherit them.
"""

import os
import secrets
import site
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

RAY_BEYOND_LOOPBACK = "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"  # despite its name, on Linux too
_REAL_HOME = "PHENOLOOP_REAL_HOME"

# Always set, whatever the caller's environment says.
_SILENT = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_RESULTS_PERSIST_BY_DEFAULT": "false",
    "RAY_USAGE_STATS_ENABLED": "0",
    # A head node sends one "disabled" report even so.
    "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9/",
    "RAY_AUTH_MODE": "token",
    # Under `uv run`, Ray would upload the working directory, data included.
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    # A plug-in, such as Logfire's, sees all that is validated. Looking for them is slow too.
    "PYDANTIC_DISABLE_PLUGINS": "__all__",
    # Dask's HTTP routes serve worker logs to anyone.
    "DASK_DISTRIBUTED__SCHEDULER__HTTP__ROUTES": "[]",
    "DASK_DISTRIBUTED__WORKER__HTTP__ROUTES": "[]",
}

# An operator may have reason to choose otherwise.
_DEFAULTS = {
    RAY_BEYOND_LOOPBACK: "0",
    "PREFECT_SERVER_UI_ENABLED": "false",
    "PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS": "180",
    # Without these, a short-lived server loses task records at exit.
    "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_BATCH_SIZE": "100",
    "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_READ_BATCH_SIZE": "100",
    # Prefect rounds this down to whole seconds, and at 0 an idle server fills a core.
    "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_FLUSH_INTERVAL": "1",
    # S3 clients otherwise ask the cloud's metadata address for credentials.
    "AWS_EC2_METADATA_DISABLED": "true",
}


def silence() -> None:
    os.environ.update(_SILENT)
    for name, value in _DEFAULTS.items():
        os.environ.setdefault(name, value)


def keep_spill_in(folder: Path) -> None:
    """Large sorts spill patient rows to disk, by default under the shared /var/tmp."""
    os.environ["POLARS_OOC_SPILL_DIR"] = str(folder)
    os.environ["DASK_TEMPORARY_DIRECTORY"] = str(folder)
    if polars := sys.modules.get("polars"):
        polars.Config.reload_env_vars()


def ray_folder() -> str:
    """A new private parent for Ray's files, which it opens to all. Its sockets need short paths."""
    return tempfile.mkdtemp(prefix="pl", dir="/tmp")


@contextmanager
def passing_ray_folder() -> Iterator[Path]:
    """A `ray_folder` that goes when the block ends, or soon after this process is killed."""
    folder = ray_folder()
    # Input that ends without a line means a kill, after which Ray's processes need time to end.
    script = 'trap "" INT TERM; read -r line || sleep 5; rm -rf -- "$0"'
    with subprocess.Popen(
        ["sh", "-c", script, folder],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ) as remover:
        try:
            yield Path(folder)
        finally:
            remover.communicate(b"\n")


def ray_environment(home: Path) -> dict[str, str]:
    """For starting Ray. A head queries cloud metadata unless its HOME holds a cluster file."""
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    return {
        "HOME": str(home),
        _REAL_HOME: str(Path.home()),
        "PYTHONUSERBASE": site.getuserbase(),
        # gRPC's fork handlers now and then kill the process that a head starts for a client.
        "GRPC_ENABLE_FORK_SUPPORT": "0",
    }


def enter_ray_worker() -> None:
    """Give a worker back its HOME, where S3 and PostgreSQL clients look, and one Polars thread."""
    os.environ["HOME"] = os.environ.get(_REAL_HOME) or str(Path.home())
    os.environ["POLARS_MAX_THREADS"] = "1"


def prefect_environment(home: Path) -> dict[str, str]:
    """For a Prefect server of our own, which otherwise answers anyone on the machine."""
    password = home / "password"
    if not password.exists():
        password.write_text(f"phenoloop:{secrets.token_urlsafe(24)}")
    credentials = password.read_text()
    return {
        "PREFECT_HOME": str(home),
        "PREFECT_SERVER_API_AUTH_STRING": credentials,
        "PREFECT_API_AUTH_STRING": credentials,
    }


@contextmanager
def environment(variables: Mapping[str, str]) -> Iterator[None]:
    """Set variables for the processes that the block starts."""
    before = {name: os.environ.get(name) for name in variables}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                del os.environ[name]
            else:
                os.environ[name] = value
