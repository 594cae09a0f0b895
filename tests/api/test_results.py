import pytest

import greenview
from tests.jobs import photo_street, write_boxes
from tests.standins.panoramax import PanoramaxStandIn
from tests.standins.world import KYOTO, World


def test_run_gives_the_districts_of_real_pictures():
    photos = photo_street("photos", 4, taken="2024-06-01")
    found = greenview.run(name="mine", source=photos, progress=False)
    captures = greenview.results("mine", level="capture")
    assert found.equals(greenview.districts("mine"))
    assert found.crs == captures.crs == "EPSG:4326"
    assert captures.within(found.union_all()).all()
    mean = (found["gvi"] * found["captures"]).sum() / 4
    assert mean == pytest.approx(captures["gvi"].mean(), abs=1e-3)


def test_a_providers_job_has_points_and_compares_by_its_own_membership(monkeypatch):
    west, south, *_ = KYOTO
    boxes = {
        key: (west + 0.001 * n, south, west + 0.001 * (n + 1), south + 0.001)
        for n, key in enumerate("ab")
    }
    options = {"districts": write_boxes("two.geojson", boxes), "grid": True, "spacing": 30}
    with PanoramaxStandIn(World(KYOTO, spacing_m=60, panoramas=0)) as standin:
        for name, value in standin.environment.items():
            monkeypatch.setenv(name, value)
        found = greenview.run(name="city", source="panoramax", progress=False, **options)

    points = greenview.results("city", level="point")
    assert points["point"].tolist() == [str(n) for n in range(found["points"].sum())]
    assert points["distance_m"].max() <= 50
    same = greenview.compare("city", "city")
    assert same["pairs"].tolist() == found["captures"].tolist()
    assert same["pairs"].sum() > same.attrs["city"]["pairs"], "a capture serves both districts"
    assert same["gvi_before"].tolist() == found["gvi"].tolist()
    assert (same["change"] == 0).all()
