"""Headless browsers from the system's packages, for tests of what people see."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from playwright.sync_api import Browser, Page, Playwright, sync_playwright
from pypdfium2 import PdfDocument

from tests.servers import wait_until

PHONE = {"viewport": {"width": 360, "height": 640}, "is_mobile": True, "has_touch": True}
PHONE_SIDEWAYS = PHONE | {"viewport": {"width": 740, "height": 340}}

# Left to itself, each browser calls its maker's servers at every start.
_QUIET_CHROMIUM = (
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
)
_QUIET_FIREFOX = {
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    # No name is looked up, which stops any other call.
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.trr.mode": 5,
}
# A process for each page would take longer to start than most tests take to run.
_ONE_PROCESS = {
    "dom.ipc.keepProcessesAlive.file": 1,
    "dom.ipc.keepProcessesAlive.web": 1,
    "dom.ipc.processCount": 1,
    "dom.ipc.processPrelaunch.enabled": False,
    "fission.autostart": False,
}
_DOWNLOADS = TemporaryDirectory()


def program_of(browser: str) -> str | None:
    names = {"chromium": ("chromium", "chromium-browser"), "firefox": ("firefox-esr",)}[browser]
    return next(filter(None, map(shutil.which, names)), None)


def launch(playwright: Playwright, browser: str) -> Browser:
    program = program_of(browser)
    if program is None:
        raise FileNotFoundError(f"Browser tests need {browser} on PATH. Run: make programs")
    if browser == "chromium":
        return playwright.chromium.launch(executable_path=program, args=_QUIET_CHROMIUM)
    # This channel drives an unpatched Firefox, through WebDriver BiDi.
    return playwright.firefox.launch(
        channel="moz-firefox",
        executable_path=program,
        downloads_path=_DOWNLOADS.name,
        firefox_user_prefs=_QUIET_FIREFOX | _ONE_PROCESS,
    )


@contextmanager
def browser_page(**context_options: Any) -> Iterator[Page]:
    """A page in Chromium. The options are those of Playwright's `new_context`."""
    with sync_playwright() as playwright, launch(playwright, "chromium") as browser:
        yield browser.new_context(**context_options).new_page()


# What Playwright does not do alike in both browsers.


def _in_firefox(page: Page) -> bool:
    return page.context.browser.browser_type.name == "firefox"


def tap(page: Page, selector: str, **options: Any) -> None:
    """Firefox gets a click. Headless, it cannot hover, as a phone cannot, and its pointer stays
    where it pressed, as a finger's does."""
    (page.click if _in_firefox(page) else page.tap)(selector, **options)


def printed(page: Page) -> PdfDocument:
    """On A4 paper. Firefox is sent the size in inches, and takes it for centimetres."""
    unit = "in" if _in_firefox(page) else "cm"
    sheets = PdfDocument(page.pdf(width=f"21{unit}", height=f"29.7{unit}"))
    assert round(sheets[0].get_width() / 72 * 2.54) == 21
    return sheets


def saved(page: Page, button: str, folder: Path) -> Path:
    """Press a button, and move the file that it saves into a folder."""
    if _in_firefox(page):
        # Playwright is not told of a download that a script made.
        page.click(button)
        [file] = wait_until(_saved_by_firefox, "a saved file")
        return Path(shutil.move(file, folder / file.name))
    with page.expect_download() as download:
        page.click(button)
    download.value.save_as(path := folder / download.value.suggested_filename)
    return path


def _saved_by_firefox() -> list[Path]:
    # It makes an empty file first, and then renames the finished one over it.
    return [file for file in Path(_DOWNLOADS.name).glob("*.csv") if file.stat().st_size]
