"""A real PostgreSQL server, shared by the tests of one run."""

import contextlib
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


@contextlib.contextmanager
def postgres(host, port, user, *, password=None, tls=None):
    """With the folder `tls`, it lets nobody in without TLS."""
    binaries = Path(program("initdb", *Path("/usr/lib/postgresql").glob("*/bin"))).parent
    # PostgreSQL refuses to run as root.
    account = {"user": "postgres"} if os.geteuid() == 0 else {}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        create = [binaries / "initdb", "-Ddata", f"-U{user}", "-Atrust", "-EUTF8", "-N"]
        serve = [binaries / "postgres", "-Ddata", "-h", host, "-p", port, "-k", "", "-F"]
        rule = f"host{'ssl' if tls else ''} all all all {'scram-sha-256' if password else 'trust'}"
        (folder / "access").write_text(rule)
        serve += [f"--hba_file={folder}/access"]
        if password:
            (folder / "password").write_text(password)
            create += ["--pwfile=password"]
        if tls:
            for part in ("tls.crt", "tls.key"):
                Path(shutil.copy(tls / part, folder)).chmod(0o600)
            serve += ["--ssl=on", "--ssl_cert_file=../tls.crt", "--ssl_key_file=../tls.key"]
        for path in [folder, *folder.iterdir()] if account else []:
            shutil.chown(path, "postgres")
        options = {"cwd": folder, "stdout": subprocess.DEVNULL, **account}
        subprocess.run(create, check=True, **options)
        with running(serve, stop=signal.SIGQUIT, stderr=subprocess.DEVNULL, **options):
            ready = [binaries / "pg_isready", "-q", "-h", host, "-p", str(port)]
            wait_until(lambda: subprocess.run(ready).returncode == 0, "PostgreSQL")
            yield


def create_database(server, name=None):
    """Makes an empty database, and returns its URL."""
    name, url = name or f"test_{uuid.uuid4().hex}", f"{server}/postgres"
    with create_engine(url, isolation_level="AUTOCOMMIT", poolclass=NullPool).connect() as db:
        db.exec_driver_sql(f"CREATE DATABASE {name}")
    return f"{server}/{name}"


@pytest.fixture(scope="session")
def postgres_server():
    with postgres("127.0.0.1", port := free_port(), "test"):
        yield f"postgresql+psycopg://test@127.0.0.1:{port}"


@pytest.fixture
def new_postgres_url(postgres_server):
    return lambda: create_database(postgres_server)


@pytest.fixture
def postgres_url(new_postgres_url):
    return new_postgres_url()


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.slow)])
def any_workspace(request, tmp_path, monkeypatch):
    """A workspace on each kind of database."""
    if request.param == "postgres":
        monkeypatch.setenv("PHENOLOOP_DATABASE_URL", request.getfixturevalue("postgres_url"))
    return Workspace(tmp_path / "workspace")
