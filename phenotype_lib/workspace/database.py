"""Opens the workspace's SQL database and brings it up to date."""

import threading
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Connection, Engine, create_engine, event, inspect, make_url
from sqlalchemy.exc import ArgumentError, OperationalError

from phenotype_lib.core.errors import PhenoloopError

HEAD = "0003"
"""The last migration. Knowing it spares most commands the import of Alembic."""
_MIGRATION_LOCK = 0x70686E6C
# A machine that is cut off in mid-transaction keeps its rows locked until PostgreSQL gives it up,
# by default after hours. The kernel answers these probes, so a slow process is in no danger.
_GIVE_UP_SILENT_CLIENT = (
    "SET tcp_keepalives_idle = '10s'; SET tcp_keepalives_interval = '2s'; "
    "SET tcp_keepalives_count = 5; SET tcp_user_timeout = '20s'"
)
_migrating = threading.Lock()  # Alembic keeps its context in a global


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
    configure = _configure_sqlite if engine.dialect.name == "sqlite" else _configure_postgres
    event.listen(engine, "connect", configure)
    try:
        with engine.connect() as db:
            if _revision(db) != HEAD:
                _migrate(db)
    except OperationalError:
        raise PhenoloopError(
            f"Cannot open the database {engine.url}. Check that it is up and lets you in."
        ) from None
    return engine


def _revision(db: Connection) -> str | None:
    if not inspect(db).has_table("alembic_version"):
        return None
    return db.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()


def _migrate(db: Connection) -> None:
    """All or nothing, and one process at a time."""
    from phenotype_lib.workspace.migrations import upgrade

    with _migrating:
        if db.dialect.name == "sqlite":
            db.exec_driver_sql("BEGIN IMMEDIATE")
        else:
            db.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})")
        upgrade(db)
        db.commit()


def _configure_sqlite(connection: Any, _record: Any) -> None:
    for pragma in ("busy_timeout=30000", "journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON"):
        connection.execute(f"PRAGMA {pragma}")


def _configure_postgres(connection: Any, _record: Any) -> None:
    connection.cursor().execute(_GIVE_UP_SILENT_CLIENT)
    connection.commit()
