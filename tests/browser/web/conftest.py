import contextlib
import os

import pytest
from playwright.sync_api import expect

from phenotype_lib.workspace import Workspace
from tests.support.browser import launched, slow_down_saves, watched_page
from tests.support.service import serving, stock

expect.set_options(timeout=60_000)  # a session's actor may have to start


@pytest.fixture(scope="module")
def browser(request):
    """Closed after each module: Playwright keeps an event loop running in the main thread."""
    with launched(getattr(request, "param", "chromium")) as started:
        yield started


@pytest.fixture(scope="module")
def service(tmp_path_factory, ray_runtime, browser):
    """Each browser gets a workspace of its own."""
    with serving(stock(Workspace(tmp_path_factory.mktemp("pages"))), actors=True) as started:
        yield started


@pytest.fixture
def visit(browser):
    """Opens a page with cookies of its own, signed in under a name if one is given."""

    def opened(service, name, path, **options):
        page = stack.enter_context(watched_page(browser, base_url=service.url, **options))
        if browser.browser_type.name == "firefox" or os.environ.get("PHENOLOOP_SLOW_SAVES"):
            slow_down_saves(page.context)
        if name:
            page.request.get(service.link(name))
        page.goto(path)
        return page

    with contextlib.ExitStack() as stack:
        yield opened
