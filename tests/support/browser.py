"""Real Chromium, found on PATH and kept off the network. Import `chromium` and `page` to use it."""

import contextlib
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import sync_playwright

from tests.support.servers import program

LAPTOP = {"width": 1366, "height": 820}
TABLET = {"width": 768, "height": 1024}
OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
]


@contextlib.contextmanager
def launched():
    path = program("chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=OFFLINE)
        with contextlib.closing(browser):
            yield browser


@contextlib.contextmanager
def watched_page(browser, **options):
    """A page with cookies of its own. A script error, a breach of the content security policy
    or a request to another machine fails the test."""
    faults = []

    def on_request(request):
        if urlsplit(request.url).hostname not in (None, "127.0.0.1", "localhost"):
            faults.append(f"request to {request.url}")

    def on_console(message):
        if "Content Security Policy" in message.text:
            faults.append(message.text)

    with contextlib.closing(browser.new_context(**{"viewport": LAPTOP} | options)) as context:
        context.on("request", on_request)
        context.on("console", on_console)
        context.on("weberror", lambda error: faults.append(error.error.stack))
        yield context.new_page()
    assert faults == []


@pytest.fixture(scope="module")
def chromium():
    """Closed after each module: Playwright keeps an event loop running in the main thread."""
    with launched() as browser:
        yield browser


@pytest.fixture
def page(chromium):
    with watched_page(chromium) as opened:
        yield opened
