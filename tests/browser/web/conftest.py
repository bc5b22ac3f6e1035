import contextlib

import pytest
from playwright.sync_api import expect

from phenotype_lib.workspace import Workspace
from tests.support.browser import chromium, watched_page  # noqa: F401
from tests.support.service import serving, stock

expect.set_options(timeout=60_000)  # a session's actor may have to start


@pytest.fixture(scope="module")
def service(tmp_path_factory, ray_runtime):
    with serving(stock(Workspace(tmp_path_factory.mktemp("pages"))), actors=True) as started:
        yield started


@pytest.fixture
def visit(chromium):  # noqa: F811
    """Opens a page in a browser of its own, signed in under a name if one is given."""

    def opened(service, name, path, **options):
        page = stack.enter_context(watched_page(chromium, base_url=service.url, **options))
        if name:
            page.request.get(service.link(name))
        page.goto(path)
        return page

    with contextlib.ExitStack() as stack:
        yield opened
