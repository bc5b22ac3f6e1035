"""A workspace's settings: `settings.toml` in its folder, overridden by the environment."""

import os
import tomllib
from pathlib import Path

from phenotype_lib.core.errors import PhenoloopError

SETTINGS_FILE = "settings.toml"
DEFAULTS = {
    "database_url": "",
    "storage_url": "",
    "min_cell": "11",
    "dask_address": "",
    "dask_tls_ca": "",
    "dask_tls_cert": "",
    "dask_tls_key": "",
    "ray_address": "",
    "prefect_url": "",
    "webhook_url": "",
    "max_sessions": "32",
    "session_idle_seconds": "900",
    "public_url": "",
    "oidc_issuer": "",
    "oidc_client_id": "",
    "oidc_client_secret": "",
    "oidc_role": "",
    "oidc_name_claim": "email",
}


class WorkspaceSettings:
    """`settings["min_cell"]` is `$PHENOLOOP_MIN_CELL`, else the file's value, else the default."""

    def __init__(self, folder: Path) -> None:
        path = folder / SETTINGS_FILE
        try:
            written = tomllib.loads(path.read_text("utf-8-sig")) if path.exists() else {}
        except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
            raise PhenoloopError(f"{path} is not valid TOML: {error}.") from None
        if unknown := sorted(written.keys() - DEFAULTS.keys()):
            raise PhenoloopError(
                f"{path} has the unknown key {unknown[0]!r}. Valid keys: {', '.join(DEFAULTS)}."
            )
        self._values = {
            key: os.environ.get(f"PHENOLOOP_{key.upper()}", str(value))
            for key, value in (DEFAULTS | written).items()
        }

    def __getitem__(self, key: str) -> str:
        return self._values[key]

    def number(self, key: str) -> int:
        value = self[key]
        if not value.isdecimal() or int(value) < 1:
            raise PhenoloopError(
                f"The setting {key} must be a whole number above 0, not {value!r}."
            )
        return int(value)
