from contextlib import chdir
from unittest import mock

import pytest

import greenview
from tests.browser import browser_page
from tests.jobs import EAST, METRE, NORTH, run, write_boxes, write_csv
from tests.photos import save_photo, street_photo

MARKUP = "</script><script>window.hacked=1</script><img src=x onerror='window.hacked=1'>"
# Name, share of foliage and number of photos, from south to north.
DISTRICTS = (("Émile Park", 0.45, 10), (MARKUP, 0.04, 10), ("もみじ町", 0.7, 1), ("Moor", 0, 0))


def survey_town(folder):
    photos, boxes = [], {}
    for number, (_, green, count) in enumerate(DISTRICTS):
        south = NORTH + number * 1500 * METRE
        boxes[f"0{number}"] = (EAST - 0.01, south, EAST + 0.01, south + 1500 * METRE)
        for step in range(count):
            picture = street_photo(len(photos), green=green + step / 100)
            photos.append(
                {
                    "path": save_photo(folder / f"photos/{len(photos)}.jpg", picture),
                    "latitude": south + (70 + 140 * step) * METRE,
                    "longitude": EAST + 0.005,
                    "taken": "2024-06-15" if step % 2 else "2023-10-02",
                    "author": MARKUP,
                    "licence": "CC-BY-4.0",
                }
            )
    photos.append(photos[0] | {"path": folder / "photos/lost.jpg"})
    names = [name for name, *_ in DISTRICTS]
    run(
        "town",
        source=write_csv(folder / "photos.csv", photos),
        districts=write_boxes(folder / "wards.json", boxes, name=names, ward=[MARKUP, *"AAB"]),
        group_field="ward",
    )
    return greenview.report("town", folder / "town.html", title=MARKUP), greenview.districts("town")


@pytest.fixture(scope="session")
def town(tmp_path_factory):
    """A report's path, and the districts' figures by id."""
    folder = tmp_path_factory.mktemp("town")
    database = {"GREENVIEW_DATABASE_URL": f"sqlite:///{folder / 'town.db'}"}
    with chdir(folder), mock.patch.dict("os.environ", database):
        path, districts = survey_town(folder)
    return path, districts.set_index("district")


@pytest.fixture(scope="module")
def _page():
    # Offline, so that not even a broken page reaches a tile server.
    with browser_page(offline=True) as page:
        yield page


@pytest.fixture
def show(_page):
    """Opens a report. Any request, script error or injected script then fails the test."""
    page, faults = _page.context.new_page(), []
    page.set_default_timeout(20_000)
    page.on("pageerror", faults.append)
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("request", lambda request: request.is_navigation_request() or faults.append(request))

    def opened(path, width=1200):
        page.set_viewport_size({"width": width, "height": 900})
        page.goto(path.as_uri())
        return page

    yield opened
    assert not page.evaluate("window.hacked")
    page.close()
    assert not faults
