import pytest

from phenotype_lib.workspace import Workspace
from tests.conftest import Command
from tests.support.service import serving, stock


@pytest.fixture(scope="module")
def stocked(tmp_path_factory):
    return stock(Workspace(tmp_path_factory.mktemp("stocked")))


@pytest.fixture(scope="module")
def service(stocked):
    with serving(stocked) as started:
        yield started


@pytest.fixture(scope="module")
def live_service(stocked, ray_runtime):
    with serving(stocked, actors=True) as started:
        yield started


@pytest.fixture
def cli_of(stocked):
    """The command line, on the service's workspace."""
    return Command(stocked)
