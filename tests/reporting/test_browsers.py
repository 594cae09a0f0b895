"""The same few checks of each kind of page, in Chromium and in a stock Firefox."""

import shutil
import time
from pathlib import Path

import pytest
from marionette_driver.marionette import Marionette

import greenview
from tests.jobs import EAST, METRE, NORTH, run, write_boxes
from tests.photos import save_photo, street_photo

# Marionette's own profile already stops updates and telemetry.
QUIET = {
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    # No name is looked up, which stops any other call to Mozilla's servers.
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.trr.mode": 5,
}


class Firefox:
    """The few methods of a Playwright page that these checks use. Playwright needs a patched
    Firefox, or a newer one than Debian's."""

    def __init__(self, driver):
        self.driver = driver

    def click(self, selector):
        self.driver.find_element("css selector", selector).click()

    def press(self, selector, key):
        self.driver.find_element("css selector", selector).send_keys(key)

    def evaluate(self, expression):
        return self.driver.execute_script(f"return {expression}")


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    if program is None:
        pytest.skip("Firefox is not installed. On Debian: apt-get install firefox-esr")
    folder = tmp_path_factory.mktemp("firefox")
    saving = {"browser.download.folderList": 2, "browser.download.dir": str(folder)}
    driver = Marionette(
        bin=program,
        port=0,
        headless=True,
        prefs=QUIET | saving,
        workspace=str(folder),
        gecko_log=str(folder / "log"),
    )
    try:
        driver.start_session()
        driver.set_window_rect(width=1200, height=700)
        yield Firefox(driver), folder
    finally:
        driver.cleanup()


@pytest.fixture(params=["chromium", "firefox"])
def visit(request):
    """Opens a file, and gives the page and the folder that its downloads go to."""

    def in_chromium(path):
        page = request.getfixturevalue("show")(path, viewport={"width": 1200, "height": 700})
        page.on("download", lambda download: download.save_as(download.suggested_filename))
        return page, Path()

    def in_firefox(path):
        page, downloads = request.getfixturevalue("firefox")
        page.driver.navigate(path.resolve().as_uri())
        return page, downloads

    return in_chromium if request.param == "chromium" else in_firefox


def until(page, expression, done=bool):
    deadline = time.monotonic() + 60
    while not done(found := page.evaluate(expression)):
        assert time.monotonic() < deadline, f"{expression} is {found!r}"
        time.sleep(0.1)


def one(selector):
    return f"document.querySelector({selector!r})"


def in_view(selector):
    box = f"{one(selector)}?.getBoundingClientRect()"
    return f"{box}.top > -1 && {box}.bottom < innerHeight + 1"


@pytest.fixture
def job():
    for number, size in enumerate([(1024, 512)] * 2 + [(320, 240)]):
        position = NORTH + 50 * number * METRE, EAST
        save_photo(Path(f"photos/{number}.jpg"), street_photo(number, size), *position)
    west = EAST - 0.001
    boxes = {f"d{n}": (west + n / 500, 35.03, west + (n + 1) / 500, 35.04) for n in range(60)}
    run(source="photos", districts=write_boxes("a.json", boxes), model="colour")
    return "job"


def test_the_report(job, visit):
    page, _ = visit(greenview.report(job, "report.html"))
    scale = f"{one('.leaflet-control-scale-line')}.outerHTML"
    whole = page.evaluate(scale)
    page.click("#more-rows")
    page.press("#district-table tbody tr:nth-child(50) button", " ")
    until(page, in_view("#chosen h3"))
    assert page.evaluate(f"{one('tr.chosen button')} === document.activeElement")
    assert page.evaluate(scale) != whole
    page.press(".whole-area", " ")
    until(page, scale, lambda found: found == whole)
    page.click("#go-back")
    until(page, f"{in_view('tr.chosen')} && {in_view('#district-table thead th')}")
    page.click(".where-taken")
    until(page, in_view(".photo-number.marked"))
    page.press("#search", "x")
    assert page.evaluate(f"{one('#row-count')}.textContent") == "No district matches."


def test_a_rating_page(job, visit):
    folder = greenview.survey(job, "survey", images=2, raters=1, ratings_per_image=1)
    page, downloads = visit(folder / "pages/rater-01.html")
    for key in "41":
        until(page, f"!{one('#answers button')}.disabled")
        assert page.evaluate(f"{one('#stage :is(canvas, img)')}.offsetHeight") > 300
        page.press("#save" if key == "1" else "#next", key)
    page.click("#finish")
    saved = downloads / "rater-01.csv"
    until(page, in_view("#saved"), lambda shown: shown and saved.exists() and saved.stat().st_size)
    assert [line.split(",")[2] for line in saved.read_text().splitlines()] == ["score", "4", "1"]
