import subprocess
import sys

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy.exc import DBAPIError

from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.workspace import Workspace, audit
from phenotype_lib.workspace.database import HEAD
from phenotype_lib.workspace.migrations import configuration
from phenotype_lib.workspace.schema import all_tables

OPEN = "import sys; from phenotype_lib.workspace import Workspace; Workspace(sys.argv[1]).db"


def test_the_migrations_make_the_declared_tables(any_workspace):
    assert ScriptDirectory.from_config(configuration()).get_current_head() == HEAD
    with any_workspace.db.connect() as db:
        assert compare_metadata(MigrationContext.configure(db), all_tables()) == []


def test_processes_can_open_a_new_workspace_at_once(any_workspace):
    others = [subprocess.Popen([sys.executable, "-c", OPEN, any_workspace.root]) for _ in range(3)]
    assert [process.wait() for process in others] == [0, 0, 0]


@pytest.mark.parametrize("change", ["DELETE FROM audit", "UPDATE audit SET action = 'other'"])
def test_the_audit_trail_only_grows(any_workspace, change):
    with any_workspace.db.begin() as db:
        audit.record(db, "ann", "approve", "insomnia")
    with pytest.raises(DBAPIError, match="never changed"), any_workspace.db.begin() as db:
        db.exec_driver_sql(change)


def test_a_newer_workspace_is_refused(workspace):
    with workspace.db.begin() as db:
        db.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(PhenoloopError, match="newer Phenoloop"):
        _ = Workspace(workspace.root).db
