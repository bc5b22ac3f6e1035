"""Alembic's migrations. A new one goes in `versions/`, and its id in `database.HEAD`."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import Connection

from phenotype_lib.core.errors import PhenoloopError


def configuration() -> Config:
    config = Config()
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    return config


def upgrade(db: Connection) -> None:
    """Bring the database up to date within the caller's transaction."""
    config = configuration()
    config.attributes["connection"] = db
    try:
        command.upgrade(config, "head")
    except CommandError:
        raise PhenoloopError(
            "This workspace was written by a newer Phenoloop. Upgrade this one."
        ) from None
