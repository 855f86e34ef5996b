"""Headless Chromium. A script error, a breach of the page's policy or a dialog fails the test."""

import shutil
from contextlib import contextmanager

import pytest

from tests.support.needs import skip_without

PATIENCE_MS = 90_000
FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@contextmanager
def chromium():
    from playwright.sync_api import expect, sync_playwright

    path = shutil.which("chromium") or shutil.which("google-chrome")
    if path is None:
        skip_without("Chromium", "apt-get install chromium")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=FLAGS)


@pytest.fixture(scope="module")
def browser():
    """Not for the session: Playwright holds the thread's event loop, which other tests need."""
    with chromium() as launched:
        yield launched


@pytest.fixture
def page(browser):
    faults = []

    def on_console(message):
        # A refused request is logged too, and is the page's to handle.
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            faults.append(message.text)

    # Far from UTC, so that a time shown in the browser's zone would be noticed.
    with browser.new_context(timezone_id="Asia/Kathmandu") as context:
        context.set_default_timeout(PATIENCE_MS)
        page = context.new_page()
        page.on("console", on_console)
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        yield page
    assert faults == []
