"""The handle that every operation starts from."""

import getpass
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from sqlalchemy import URL, Engine

from phenotype_lib.core.privacy import keep_spill_in
from phenotype_lib.core.small_cells import Gate
from phenotype_lib.workspace.database import open_database
from phenotype_lib.workspace.settings import WorkspaceSettings
from phenotype_lib.workspace.store import Store

DEFAULT_FOLDER = "phenoloop-workspace"
DATABASE_FILE = "phenoloop.db"


class Workspace:
    """A private folder with its settings, its database (`db`) and its Parquet files (`store`).

    The folder is `path`, else `$PHENOLOOP_WORKSPACE`, else `./phenoloop-workspace`.
    """

    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        chosen = path or os.environ.get("PHENOLOOP_WORKSPACE") or DEFAULT_FOLDER
        self.root = Path(chosen).expanduser().resolve()
        self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.settings = WorkspaceSettings(self.root)
        self.store = Store(self.settings["storage_url"] or str(self.private_folder("store")))
        self.gate = Gate(self.settings.number("min_cell"))
        keep_spill_in(self.private_folder("tmp"))

    def private_folder(self, name: str) -> Path:
        """A local folder that only the owner can enter, even if others can enter the workspace."""
        folder = self.root / name
        folder.mkdir(mode=0o700, exist_ok=True)
        return folder

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """A private local folder for the length of the block."""
        with tempfile.TemporaryDirectory(dir=self.private_folder("tmp")) as folder:
            yield Path(folder)

    @cached_property
    def db(self) -> Engine:
        return open_database(
            self.settings["database_url"]
            or URL.create("sqlite", database=str(self.private_folder("db") / DATABASE_FILE))
        )

    def __getstate__(self) -> dict[str, object]:
        return {key: value for key, value in vars(self).items() if key != "db"}


def local_user() -> str:
    """Who acts when nobody has signed in: `$PHENOLOOP_USER`, else the system's account."""
    return os.environ.get("PHENOLOOP_USER") or getpass.getuser()
