"""A job against the real Panoramax server. One test has it all, so that it starts only once."""

import pytest

import greenview
from greenview.imagery.pictures import Camera
from greenview.sources.contract import Wanted
from greenview.sources.panoramax import PanoramaxClient
from tests.jobs import METRE, by, rows, run, view_gvis, write_csv
from tests.panoramax import instance
from tests.photos import street_photo, tilted
from tests.standins.standin import drawn_photo, jpeg

NORTH, EAST = 44.745, -1.1
LEVEL = street_photo(4, (1024, 512), green=0.4)
SPHERE = {"Xmp.GPano.ProjectionType": "equirectangular", "Exif.GPSInfo.GPSImgDirection": "40/1"}
# From these the server takes its azimuth from the way of travel, and keeps the bearing as the yaw.
TILTED = {
    "Xmp.GPano.ProjectionType": "equirectangular",
    "Xmp.GPano.PoseHeadingDegrees": 40,
    "Xmp.GPano.PosePitchDegrees": 25,
    "Xmp.GPano.PoseRollDegrees": -50,
}
# By name: metres north, the day, and its tags.
PICTURES = {
    "summer": (3, "2024-06-15", TILTED),
    "winter": (0, "2025-01-10", SPHERE),
    "flat": (200, "2023-07-01", {}),
    "lost": (400, "2024-06-15", SPHERE),
    "beside": (404, "2024-06-15", SPHERE),
    "only winter": (600, "2025-01-10", SPHERE),
}
POINTS = [(NORTH + metres * METRE, EAST) for metres in (0, 200, 400, 600, 3000)]


@pytest.mark.usefixtures("serve")
def test_listing_choosing_and_losing_pictures(postgresql_url, tmp_path, monkeypatch):
    street = {"summer": jpeg(tilted(LEVEL, 25, -50)), "beside": jpeg(LEVEL)}
    with instance(postgresql_url, tmp_path) as panoramax:
        ids = {
            name: panoramax.upload(
                street.get(name) or drawn_photo(name, (1024, 512) if tags else (480, 360)),
                NORTH + metres * METRE,
                EAST,
                f"{day}T12:00:00Z",
                **tags,
            )
            for name, (metres, day, tags) in PICTURES.items()
        }
        monkeypatch.setenv("GREENVIEW_PANORAMAX_URL", panoramax.url)
        table = [{"id": n, "lat": lat, "lon": lon} for n, (lat, lon) in enumerate(POINTS)]
        options = {"source": "panoramax", "points": write_csv("points.csv", table)}

        check_tiles_agree_with_searches()
        check_inventory(greenview.inventory(**options))
        panoramax.lose_file(ids["lost"])
        assert run(**options).captures == {"scored": 3, "failed": 1}

    points = by("point", rows("job", "point_gvi"))
    assert [points[n]["capture"] for n in "012"] == [ids[n] for n in ("summer", "flat", "beside")]
    assert [points[n]["status"] for n in "34"] == ["out of season", "no imagery"]
    captures = by("capture", rows("job", "capture_gvi"))
    summer = captures[ids["summer"]]
    assert (summer["taken"], summer["licence"]) == ("2024-06-15", "etalab-2.0")
    assert "HTTP 500" in captures[ids["lost"]]["reason"]
    levelled, upright = (view_gvis("job", ids[name]) for name in street)
    assert len(upright) == 4
    assert levelled == pytest.approx(upright, abs=3)


def check_tiles_agree_with_searches():
    by_tiles, by_search = PanoramaxClient(lambda: None), PanoramaxClient(lambda: None)
    by_tiles._search = lambda _: pytest.fail("a tile was not understood")
    by_search._list = lambda *_: None
    found = by_tiles.locate(POINTS, Wanted(leaf_on=True))
    assert found == by_search.locate(POINTS, Wanted(leaf_on=True))
    assert found[0].capture.shots[0].camera == Camera("panorama", 40, None, None, 25, -50)


def check_inventory(found):
    assert (found.points, found.in_reach, found.served, found.served_by_panoramas) == (5, 4, 3, 2)
    assert [(m.year, m.month, m.camera, m.pictures, m.points) for m in found.months] == [
        (2025, 1, "panorama", 2, 2),
        (2024, 6, "panorama", 3, 2),
        (2023, 7, "flat", 1, 1),
    ]
