import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.browser.steps import settle
from tests.support.app import running_app

# The first run of a test session may wait for the simulator to compile.
PATIENCE_MS = int(os.environ.get("PHYSIX_TEST_PATIENCE_MS", 60_000))
expect.set_options(timeout=PATIENCE_MS)
LOOPBACK_ONLY = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"


@pytest.fixture(scope="module")
def _chromium():
    # The headless shell opens a page in half the time that the whole browser takes.
    names = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
    for name in names:
        path = shutil.which(name)
        if path:
            return path
    if os.environ.get("CI"):
        pytest.fail("needs Chromium on the PATH")
    pytest.skip("needs Chromium on the PATH")


@pytest.fixture(scope="module")
def _module_app(_chromium, request):
    with running_app(**getattr(request.module, "APP", {})) as app:
        yield app


# One for each module: while Playwright is open, other tests cannot run an event loop.
@pytest.fixture(scope="module")
def _browser(_chromium, _module_app):
    with sync_playwright() as playwright:
        flags = [LOOPBACK_ONLY, "--disable-gpu"]
        yield playwright.chromium.launch(executable_path=_chromium, args=flags)


@pytest.fixture
def app(_module_app):
    """Started with the arguments in the test module's `APP`. See tests/support/app.py."""
    _module_app.reset()
    yield _module_app
    _module_app.forget_visitors()


@pytest.fixture
def visit(app, _browser):
    """Opens the page as a new visitor. A script error or an outside request fails the test."""
    contexts = []
    faults = []

    def check_is_local(request):
        if "//127.0.0.1:" not in request.url:
            faults.append(request.url)

    def open_page(query="", tab=None, url=app.url, **options):
        options = {"viewport": {"width": 1366, "height": 700}, "reduced_motion": "reduce"} | options
        context = _browser.new_context(**options)
        contexts.append(context)
        context.set_default_timeout(PATIENCE_MS)
        context.on("request", check_is_local)
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.goto(f"{url}/{query}")
        page.get_by_role("radiogroup").wait_for()
        if tab:
            page.get_by_role("tab", name=tab).click()
            settle(page)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not faults
