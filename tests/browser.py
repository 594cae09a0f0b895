"""A page in headless Chromium, for tests of what people see in a browser."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from playwright.sync_api import Browser, Page, sync_playwright

PHONE = {"viewport": {"width": 360, "height": 640}, "is_mobile": True, "has_touch": True}
PHONE_SIDEWAYS = PHONE | {"viewport": {"width": 740, "height": 340}}

_PROGRAMS = ("chromium", "chromium-browser")
# Left to itself, Chromium calls its maker's servers at every start.
_QUIET = (
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
)


@contextmanager
def chromium() -> Iterator[Browser]:
    """Start the Chromium on PATH."""
    program = next(filter(None, map(shutil.which, _PROGRAMS)), None)
    if program is None:
        # A skipped test would let a broken page pass.
        raise FileNotFoundError(
            "Browser tests need chromium on PATH. On Debian: apt-get install chromium"
        )
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=program, args=_QUIET) as browser,
    ):
        yield browser


@contextmanager
def browser_page(**context_options: Any) -> Iterator[Page]:
    """The options are those of Playwright's `new_context`."""
    with chromium() as browser:
        yield browser.new_context(**context_options).new_page()
