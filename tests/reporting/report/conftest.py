import io
import re
from contextlib import chdir
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest
from PIL import Image

import greenview
from tests.jobs import EAST, METRE, NORTH, run, write_boxes, write_csv
from tests.photos import save_photo, street_photo

MARKUP = "</script><script>window.hacked=1</script><img src=x onerror='window.hacked=1'>"
# Name, share of foliage and number of photos, from south to north.
DISTRICTS = (("Émile Park", 0.45, 10), (MARKUP, 0.04, 10), ("もみじ町", 0.7, 1), ("Moor", 0, 0))


def colours_on_map(page, aside=0):
    """The colours of a small square this many pixels right of and below the map's centre."""
    picture = np.asarray(Image.open(io.BytesIO(page.locator("#map").screenshot())).convert("RGB"))
    y, x = (side // 2 + aside for side in picture.shape[:2])
    return {*map(tuple, picture[y - 8 : y + 8, x - 8 : x + 8].reshape(-1, 3).tolist())}


def legend_colour(page, wanted):
    """The colour of the class that holds a figure, or that has a label."""
    for entry in page.locator(".legend:not([hidden]) li").all():
        label = entry.inner_text()
        least = float((re.match(r"[\d.]+", label) or "0")[0])
        if label == wanted or (not isinstance(wanted, str) and wanted >= least):
            colour = entry.locator("i").evaluate("(swatch) => swatch.style.backgroundColor")
            return tuple(map(int, re.findall(r"\d+", colour)))
    raise AssertionError(f"no class holds {wanted}")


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
    options = {
        "source": write_csv(folder / "elm-street.csv", photos),
        "districts": write_boxes(folder / "wards.json", boxes, name=names, ward=[MARKUP, *"AAB"]),
        "group_field": "ward",
    }
    run("town", **options)
    # Two homes stand at photos of the greenest district, and one far from any.
    homes = [
        {"id": name, "latitude": photos[at]["latitude"], "longitude": EAST + east}
        for name, at, east in (("Ms Tanaka", 2, 0.005), (MARKUP, 7, 0.005), ("far", 5, -0.009))
    ]
    run("homes", **options, points=write_csv(folder / "patients.csv", homes), buffer=200)
    return SimpleNamespace(
        report=greenview.report("town", folder / "town.html", title=MARKUP),
        districts=greenview.districts("town").set_index("district"),
        private=greenview.report("homes", folder / "private.html"),
        public=greenview.report("homes", folder / "public.html", show_points=True),
        homes=greenview.results("homes", level="point").set_index("point"),
    )


@pytest.fixture(scope="session")
def town(tmp_path_factory):
    """The paths of three reports, and the figures of their districts and homes by id."""
    folder = tmp_path_factory.mktemp("town")
    database = {"GREENVIEW_DATABASE_URL": f"sqlite:///{folder / 'town.db'}"}
    with chdir(folder), mock.patch.dict("os.environ", database):
        return survey_town(folder)
