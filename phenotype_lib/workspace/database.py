"""Opens the workspace's SQL database and brings it up to date."""

from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Engine, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError, OperationalError

from phenotype_lib.errors import PhenoloopError
from phenotype_lib.workspace.schema import all_tables


def now() -> str:
    """The time as the database stores it: ISO 8601 in UTC, which sorts as text."""
    return datetime.now(UTC).isoformat(timespec="seconds")


def open_database(url: Any) -> Engine:
    try:
        engine = create_engine(make_url(url), hide_parameters=True, pool_pre_ping=True)
    except ArgumentError:
        raise PhenoloopError(
            "The setting database_url is not a database URL. Write postgresql://USER@HOST/NAME."
        ) from None
    except ModuleNotFoundError:
        raise PhenoloopError("PostgreSQL needs the extra: pip install '.[postgres]'.") from None
    if engine.dialect.name == "sqlite":
        event.listen(engine, "connect", _configure_sqlite)
    try:
        all_tables().create_all(engine)
    except OperationalError:
        raise PhenoloopError(
            f"Cannot open the database {engine.url}. Check that it is up and lets you in."
        ) from None
    return engine


def _configure_sqlite(connection: Any, _record: Any) -> None:
    for pragma in ("busy_timeout=30000", "journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON"):
        connection.execute(f"PRAGMA {pragma}")
