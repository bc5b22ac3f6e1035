"""Runs a user's query, read-only, and keeps its result as a file for the length of a load."""

import csv
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from decimal import Decimal
from pathlib import Path
from shutil import rmtree
from typing import Any

import polars as pl
from sqlalchemy import URL, Connection, NullPool, create_engine, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError

from phenotype_lib.core.hashing import content_hash
from phenotype_lib.core.places import Place
from phenotype_lib.tables import Table, column_name, open_table
from phenotype_lib.tables.encoding import UTF8, text_encoding
from phenotype_lib.workspace import Workspace, locks

_FETCH_ROWS = 50_000
# These classes of SQLSTATE speak of the query. Others, such as a failed cast, quote values.
_ABOUT_THE_QUERY = ("0A", "25", "3F", "42")


@contextmanager
def query_result(
    workspace: Workspace, base: Path, database: Place, query: Place
) -> Iterator[Table]:
    """One query always has the same path, and one result the same bytes.

    That is how ingest knows a result that it has loaded, or a new version of one.
    The path of a SQLite file is relative to `base`.
    """
    url, sql = _url(base, database), query.value.strip().rstrip(";")
    name = f"query-{content_hash([url.render_as_string(hide_password=True), sql, query.key])[:16]}"
    folder = workspace.private_folder("tmp") / name
    with locks.hold(
        workspace, name, busy="Another command is loading this query. Try again later."
    ):
        folder.mkdir(exist_ok=True)
        try:
            unsorted, path = folder / "unsorted", folder / f"result of {query.key}"
            numeric = _fetch(url, sql, unsorted, database, query)
            rows = pl.scan_csv(unsorted, infer_schema=False, glob=False)
            whole = pl.col(list(numeric)).str.replace(r"\.0+$", "")
            rows.with_columns(whole).sort(pl.all()).sink_csv(path)
            unsorted.unlink()
            with text_encoding(UTF8):
                table = open_table(path, optional=rows.collect_schema().names(), separator=",")
            yield replace(table, numeric=frozenset(map(column_name, numeric)))
        finally:
            rmtree(folder)


def _url(base: Path, database: Place) -> URL:
    def variable(found: re.Match[str]) -> str:
        if found[1] not in os.environ:
            database.fail(f"needs the environment variable {found[1]}, which is not set.")
        return os.environ[found[1]]

    text = re.sub(r"\$\{(\w+)\}", variable, database.value)
    try:
        url = make_url(re.sub(r"^postgres(ql)?://", "postgresql+psycopg://", text))
    except (ArgumentError, ValueError):
        database.fail("is not a database URL, such as postgresql://user@host/database.")
    if url.get_backend_name() == "sqlite":
        file = base / (url.database or "")
        return url.set(database=file.as_uri(), query={"mode": "ro", "uri": "true"})
    return url


def _fetch(url: URL, sql: str, path: Path, database: Place, query: Place) -> set[str]:
    """Writes the result as CSV, and returns the names of its columns that are numbers."""
    try:
        engine = create_engine(url, poolclass=NullPool)
    except (ArgumentError, ImportError):
        extra = "pip install '.[postgres]'" if "psycopg" in url.drivername else "Install it"
        database.fail(f"needs SQLAlchemy's driver for {url.drivername}. {extra}.")
    try:
        connection = engine.connect()
    except DBAPIError as error:
        database.fail(f"cannot be reached: {_first_line(error.orig)}")
    fetch = _copy if engine.driver == "psycopg" else _select
    try:
        with connection:  # it ends in a rollback
            return fetch(connection, sql, path)
    except (DBAPIError, engine.dialect.loaded_dbapi.Error) as error:
        cause = getattr(error, "orig", error)
        state = getattr(cause, "sqlstate", None) or ""
        if state.startswith(_ABOUT_THE_QUERY) or engine.name == "sqlite":
            query.fail(f"failed: {_first_line(cause)}")
        query.fail(
            f"failed with {type(cause).__name__}. The database's message is withheld, because "
            "it may quote patient data: run the query yourself to see it."
        )


def _first_line(error: BaseException | None) -> str:
    return str(error).partition("\n")[0]


def _copy(connection: Connection, sql: str, path: Path) -> set[str]:
    """PostgreSQL writes the CSV itself, several times faster than rows can be fetched."""
    cursor: Any = connection.connection.cursor()
    cursor.execute("SET TRANSACTION READ ONLY; SET DateStyle = ISO; SET client_encoding = UTF8")
    cursor.execute(f"SELECT * FROM (\n{sql}\n) AS result LIMIT 0")
    number = connection.dialect.loaded_dbapi.NUMBER
    numeric = {column.name for column in cursor.description if column.type_code == number}
    with path.open("wb") as file, cursor.copy(f"COPY (\n{sql}\n) TO STDOUT CSV HEADER") as copy:
        file.writelines(copy)
    return numeric


def _select(connection: Connection, sql: str, path: Path) -> set[str]:
    options = {"stream_results": True, "no_parameters": True}
    result = connection.exec_driver_sql(sql, execution_options=options)
    names, numeric = list(result.keys()), set()
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(names)
        for rows in result.partitions(_FETCH_ROWS):
            writer.writerows(rows)
            for name, cells in zip(names, zip(*rows, strict=True), strict=True):
                if not {int, float, Decimal}.isdisjoint(map(type, cells)):
                    numeric.add(name)
    return numeric
