from pathlib import Path
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.browser import launch, program_of
from tests.scored_jobs import town_job


@pytest.fixture
def town():
    return town_job()


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def _browser(request):
    if request.param == "firefox" and not program_of("firefox"):
        pytest.skip("firefox-esr is not installed, and only Debian has that package")
    with sync_playwright() as playwright, launch(playwright, request.param) as browser:
        yield browser


@pytest.fixture
def show(_browser):
    """Opens a file or address, in each browser. A script error, an injected script or a request
    to another host then fails the test. The options are those of `new_context`."""
    pages, faults = [], []

    def check(request):
        if urlsplit(request.url).hostname not in (None, "127.0.0.1"):
            faults.append(request.url)

    def opened(place, script=None, **options):
        defaults = {"viewport": {"width": 1200, "height": 900}}
        # Offline, so that not even a broken page reaches a tile server.
        defaults["offline"] = isinstance(place, Path)
        page = _browser.new_context(**defaults | options).new_page()
        pages.append(page)
        page.set_default_timeout(30_000)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda said: "Security Policy" in said.text and faults.append(said.text))
        page.on("request", check)
        if script:
            page.add_init_script(script)
        page.goto(place.resolve().as_uri() if isinstance(place, Path) else place)
        return page

    expect.set_options(timeout=15_000)
    yield opened
    for page in pages:
        assert not page.evaluate("window.hacked")
        page.context.close()
    assert not faults
