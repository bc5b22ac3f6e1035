"""One embedded Ray for all tests of a process."""

import pytest

from phenotype_lib.workspace import Workspace
from phenotype_services.sessions.runtime import running_ray


@pytest.fixture(scope="session")
def ray_runtime(tmp_path_factory):
    """Hosts and commands that start later find it running, and leave it running."""
    with running_ray(Workspace(tmp_path_factory.mktemp("ray"))):
        yield
