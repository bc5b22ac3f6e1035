"""A real PostgreSQL server, shared by the tests of one run."""

import os
import shutil
import signal
import subprocess
import tempfile
import uuid
from pathlib import Path

import pytest
from sqlalchemy import NullPool, create_engine

from phenotype_lib.workspace import Workspace
from tests.support.servers import free_port, program, running, wait_until


@pytest.fixture(scope="session")
def postgres_server():
    binaries = Path(program("initdb", *Path("/usr/lib/postgresql").glob("*/bin"))).parent
    # PostgreSQL refuses to run as root.
    account = {"user": "postgres"} if os.geteuid() == 0 else {}
    port = free_port()
    with tempfile.TemporaryDirectory() as folder:
        if account:
            shutil.chown(folder, "postgres")
        options = {"cwd": folder, "stdout": subprocess.DEVNULL, **account}
        create = [binaries / "initdb", "-Ddata", "-Utest", "-Atrust", "-EUTF8", "-N"]
        subprocess.run(create, check=True, **options)
        serve = [binaries / "postgres", "-D", "data", "-h", "127.0.0.1", "-p", port, "-k", "", "-F"]
        with running(serve, stop=signal.SIGQUIT, stderr=subprocess.DEVNULL, **options):
            ready = [binaries / "pg_isready", "-q", "-h", "127.0.0.1", "-p", str(port)]
            wait_until(lambda: subprocess.run(ready).returncode == 0, "PostgreSQL")
            yield f"postgresql+psycopg://test@127.0.0.1:{port}"


@pytest.fixture
def new_postgres_url(postgres_server):
    """Makes an empty database, and returns its URL."""

    def create():
        name = f"test_{uuid.uuid4().hex}"
        url = f"{postgres_server}/postgres"
        with create_engine(url, isolation_level="AUTOCOMMIT", poolclass=NullPool).connect() as db:
            db.exec_driver_sql(f"CREATE DATABASE {name}")
        return f"{postgres_server}/{name}"

    return create


@pytest.fixture
def postgres_url(new_postgres_url):
    return new_postgres_url()


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.slow)])
def any_workspace(request, tmp_path, monkeypatch):
    """A workspace on each kind of database."""
    if request.param == "postgres":
        monkeypatch.setenv("PHENOLOOP_DATABASE_URL", request.getfixturevalue("postgres_url"))
    return Workspace(tmp_path / "workspace")
