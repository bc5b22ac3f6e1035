"""Fixtures for all tests. Importing `phenotype_lib` first keeps every runtime silent."""

import gc
import json
import os
import shlex
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings

from phenotype_lib.workspace import Workspace
from phenotype_services.cli.main import phenoloop

pytest_plugins = ["tests.support.postgres", "tests.support.runtimes", "tests.support.selection"]

gc.set_threshold(200_000)  # as the command does
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")

NAMED_DATA = os.environ.get("PHENOLOOP_TEST_DATA")
PUBLIC_DATA = Path(NAMED_DATA or Path(__file__).parents[2] / "shared" / "data")


@pytest.fixture(scope="session")
def public_data():
    """The folder of public data sets, which is not part of the repository."""
    if not PUBLIC_DATA.is_dir():
        if NAMED_DATA:
            pytest.fail(f"PHENOLOOP_TEST_DATA names {NAMED_DATA}, which is not a folder")
        pytest.skip("the public data sets are absent; set PHENOLOOP_TEST_DATA to their folder")
    return PUBLIC_DATA


@pytest.fixture
def workspace(tmp_path):
    return Workspace(tmp_path / "workspace")


class Command:
    """Runs `phenoloop` in this process, on one workspace."""

    def __init__(self, workspace):
        self.workspace = workspace

    def run(self, line, *more, input=None):
        words = [*shlex.split(line), *map(str, more)]
        arguments = ["--workspace", str(self.workspace.root), *words]
        return CliRunner().invoke(phenoloop, arguments, input=input, catch_exceptions=False)

    def json(self, line, *more, input=None):
        result = self.run(line, *more, "--json", input=input)
        assert result.exit_code == 0, result.output
        return json.loads(result.stdout)

    def error(self, line, *more):
        result = self.run(line, *more)
        assert result.exit_code != 0, result.output
        assert "Unexpected" not in result.stderr, result.stderr
        return result.stderr


@pytest.fixture
def cli(workspace):
    return Command(workspace)
