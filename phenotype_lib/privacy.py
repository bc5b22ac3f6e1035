"""The settings that keep Prefect, Ray, Dask and Polars silent, private and on loopback.

The libraries read these from the environment when they are imported, so importing
`phenotype_lib` applies them, and child processes inherit them.
"""

import os
import sys
from pathlib import Path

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
    # Dask's HTTP routes serve worker logs to anyone.
    "DASK_DISTRIBUTED__SCHEDULER__HTTP__ROUTES": "[]",
    "DASK_DISTRIBUTED__WORKER__HTTP__ROUTES": "[]",
}

# An operator may have reason to choose otherwise.
_DEFAULTS = {
    "PREFECT_SERVER_UI_ENABLED": "false",
    "PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS": "180",
    # Without these, a short-lived server loses task records at exit.
    "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_BATCH_SIZE": "100",
    "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_READ_BATCH_SIZE": "100",
    "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_FLUSH_INTERVAL": "0.2",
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
