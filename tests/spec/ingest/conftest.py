import pytest

from tests.support.events import Loader


@pytest.fixture
def load(workspace, tmp_path):
    return Loader(workspace, tmp_path / "export")
