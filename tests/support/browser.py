"""Real browsers, found on PATH and kept off the network. Import `chromium` and `page` to use it."""

import contextlib
import os
import re
import shutil
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import sync_playwright

from tests.support.servers import program

LAPTOP = {"width": 1366, "height": 820}
TABLET = {"width": 768, "height": 1024}
PHONE = {"width": 390, "height": 844}
UNWRITTEN = re.compile(r"\b(undefined|null|NaN|object Object)\b")
"""What a page reads where a script had no value to write."""
OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
]
FIREFOX_OFFLINE = {
    "app.normandy.enabled": False,
    "browser.region.network.url": "",
    "browser.region.update.enabled": False,
    "datareporting.healthreport.uploadEnabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "dom.push.connection.enabled": False,
    "extensions.systemAddon.update.enabled": False,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.trr.mode": 5,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
    "toolkit.telemetry.enabled": False,
    "toolkit.telemetry.unified": False,
}
ALSO_IN_FIREFOX = pytest.mark.parametrize(
    "browser", ["chromium", "firefox-esr"], ids=["chromium", "firefox, slow saves"], indirect=True
)


@contextlib.contextmanager
def launched(name="chromium"):
    """Playwright drives the system's Firefox through WebDriver BiDi."""
    path = shutil.which(f"{name}-headless-shell") or program(name)  # the shell is quicker
    with sync_playwright() as playwright:
        if name == "chromium":
            browser = playwright.chromium.launch(executable_path=path, args=OFFLINE)
        else:
            browser = playwright.firefox.launch(
                channel="moz-firefox",
                executable_path=path,
                firefox_user_prefs=FIREFOX_OFFLINE,
                env=os.environ | {"MOZ_DISABLE_NONLOCAL_CONNECTIONS": "1"},
            )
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


def slow_down_saves(context):
    """Each request that may change something takes 150 ms more on its way, and again back."""
    context.add_init_script("""{
        const quick = fetch, pause = () => new Promise((done) => setTimeout(done, 150));
        globalThis.fetch = (address, options) => (options?.method ?? "GET") === "GET"
            ? quick(address, options)
            : pause().then(() => quick(address, options)).finally(pause);
    }""")


@pytest.fixture(scope="module")
def chromium():
    """Closed after each module: Playwright keeps an event loop running in the main thread."""
    with launched() as browser:
        yield browser


@pytest.fixture
def page(chromium):
    with watched_page(chromium) as opened:
        yield opened
