"""Which tests are quick, which run only when asked, and the order in which files run."""

from pathlib import Path

import pytest

TESTS = Path(__file__).parents[1]
SLOW_FOLDERS = ("released", "browser", "integration")  # the longest files first
SERVER_FIXTURES = {"chromium", "postgres_server", "ray_runtime"}


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="Only the tests that need no server.")
    parser.addoption("--long", action="store_true", help="Also the whole runs on clusters.")


def _rank(path):
    folders = (path.is_relative_to(TESTS / name) for name in SLOW_FOLDERS)
    return next((rank for rank, inside in enumerate(folders) if inside), len(SLOW_FOLDERS))


def _in_slow_folder(path):
    return _rank(path) < len(SLOW_FOLDERS)


def pytest_ignore_collect(collection_path, config):
    """Saves `--quick` from importing what it would only deselect."""
    return (config.getoption("quick") and _in_slow_folder(collection_path)) or None


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """Slow files go first, so that no process is left alone with a long one at the end."""
    items.sort(key=lambda item: _rank(item.path))
    for item in items:
        if _in_slow_folder(item.path) or SERVER_FIXTURES & set(item.fixturenames):
            item.add_marker("slow")
        if item.get_closest_marker("long") and not config.getoption("long"):
            item.add_marker(pytest.mark.skip("a whole run on a cluster; add --long"))
    if config.getoption("quick"):
        slow = [item for item in items if item.get_closest_marker("slow")]
        config.hook.pytest_deselected(items=slow)
        items[:] = [item for item in items if not item.get_closest_marker("slow")]


@pytest.hookimpl(tryfirst=True)
def pytest_fixture_setup(fixturedef, request):
    """Collection cannot see a fixture that is asked for with `getfixturevalue`."""
    if fixturedef.argname in SERVER_FIXTURES and request.config.getoption("quick"):
        pytest.fail(f"A quick test asked for {fixturedef.argname}. Mark it `slow`.")
