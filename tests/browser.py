"""Open pages in headless Chromium."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

_NO_BACKGROUND_NETWORKING = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-domain-reliability",
    "--disable-sync",
    "--no-pings",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
]


@contextmanager
def chromium():
    """A browser that reaches only loopback. Skips the test where Chromium is missing."""
    executable = shutil.which("chromium")
    if executable is None:
        pytest.skip("needs `chromium` on PATH")
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(
            executable_path=executable, args=_NO_BACKGROUND_NETWORKING
        ) as browser,
    ):
        yield browser


@contextmanager
def page_in(browser, *, refusals=False, **context_options):
    """A Playwright page with a context of its own.

    The options go to `new_context`: `http_credentials` or `viewport`, say. Leaving the block
    fails the test if the page logged an error, which includes anything that its policy blocked.
    With `refusals`, a request that fails is no such error.
    """
    with browser.new_context(**context_options) as context:
        page = context.new_page()
        errors = []
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("console", lambda entry: entry.type == "error" and errors.append(entry.text))
        yield page
    assert [each for each in errors if not (refusals and "Failed to load resource" in each)] == []


@contextmanager
def browser_page(**options):
    """A page in a browser of its own."""
    with chromium() as browser, page_in(browser, **options) as page:
        yield page


def broken_images(page):
    """The alternative text of each image that did not load."""
    return page.evaluate("[...document.images].filter(i => !i.naturalWidth).map(i => i.alt)")


def scrolls_sideways(page):
    return page.evaluate("document.documentElement.scrollWidth > window.innerWidth")
