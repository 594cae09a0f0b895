import geopandas
import numpy as np
import pandas
import pyogrio
import pytest
from arro3.io import read_parquet
from PIL import Image

import greenview
from greenview.errors import InputError, JobError
from tests.jobs import cli, write_boxes, write_csv
from tests.scored_jobs import Shot, at, scored_job, town_districts, town_job


def street(east_m, gvi, **facts):
    return [Shot(f"{east_m}-{n}", *at(50 + 100 * n, east_m), gvi + n, **facts) for n in range(10)]


def test_change_is_over_the_places_that_both_saw_alike(caplog):
    before = [*street(100, 30), *street(200, 80), *street(400, 40), *street(700, 40)]
    after = [*street(105, 26), *street(20, 0), *street(400, 10, taken="2025-01-10")]
    after += street(700, 10, heading=0.0)
    scored_job("2024", before, **town_districts())
    scored_job("2025", after, months="1-12")

    found = greenview.compare("2024", "2025")
    assert found.crs == "EPSG:4326"
    assert found["district"].tolist() == ["007", "010", "=1+1"]
    figures = found.loc[0, ["gvi_before", "gvi_after", "change"]].tolist()
    assert figures == pytest.approx([34.5, 30.5, -4], abs=0.01)
    assert found["change"][1:].isna().all()
    counts = found[["pairs", "unmatched", "other_season", "other_camera"]].to_numpy().tolist()
    assert counts == [[10, 10, 0, 0], [0, 0, 10, 0], [0, 0, 0, 10]]
    assert found.attrs["city"]["change"] == figures[2]
    assert "10 of the 40 captures" in caplog.text
    assert "10 seen in another season" in caplog.text

    backwards = greenview.compare("2025", "2024")
    assert backwards["district"].equals(found["district"]), "districts go before hexagons"
    assert backwards["change"][0] == -figures[2]


@pytest.mark.parametrize(
    ("other", "message"),
    [
        ({"definition": "all vegetation"}, "greenery .green plants and all vegetation"),
        ({"model_hash": "b" * 64}, "models"),
        ({"views": "sphere"}, "schemes"),
        ({"projection": "flat"}, "--projection"),
    ],
)
def test_another_model_or_view_scheme_is_refused(other, message):
    scored_job("a", street(100, 30))
    scored_job("b", street(100, 30), **other)
    with pytest.raises(JobError, match=message):
        greenview.compare("a", "b")


def test_what_cannot_be_checked_is_said(caplog):
    scored_job("a", street(100, 30, taken=None))
    scored_job("b", street(100, 31, taken=None), runtime="torch")
    assert greenview.compare("a", "b").attrs["city"]["undated"] == 10
    assert "Pairs without dates: 10" in caplog.text
    assert "different runtimes (onnx, torch)" in caplog.text


def test_a_job_with_nothing_scored_gives_no_change():
    scored_job("a", [Shot("a", *at(0), None, state="dark")])
    scored_job("b", street(100, 30))
    assert greenview.compare("a", "b").empty
    assert greenview.compare("b", "a")["change"].isna().all()


def fixed_points(name, order, *, felled=0, **options):
    """Each point is photographed in four directions, which differ far more than the years do."""
    sites = {"a": (100, 100), "b": (400, 100), "c": (700, 400)}
    rows = [
        dict(zip(("id", "lat", "lon"), (key, *at(*site)), strict=True))
        for key, site in sites.items()
    ]
    rows.append({"id": "lost", "lat": "", "lon": ""})
    shots = [
        Shot(
            f"{key}{rank}",
            *at(north + 5 + rank, east),
            gvi - felled * (key == "b"),
            heading=gvi * 4.5,
        )
        for key, (north, east) in sites.items()
        for rank, gvi in enumerate(order)
    ]
    shots.append(Shot("down the road", *at(130, 100), 99.0, heading=0.0))
    return scored_job(name, shots, points=write_csv("points.csv", rows), **options)


@pytest.mark.parametrize("options", [{}, {"spacing": 20}])
def test_a_point_has_the_mean_of_its_standpoint(options):
    fixed_points("survey", (20, 40, 60, 80), **options)
    found = greenview.results("survey", level="point").set_index("point")
    assert (
        found.loc[["a", "b", "c"], ["gvi", "tree", "captures"]].to_numpy().tolist()
        == [[50, 37.5, 4]] * 3
    )
    assert found.loc["a", "distance_m"] == pytest.approx(5, abs=0.1)
    assert found["reason"].isna().tolist() == [True, True, True, False]


def test_fixed_points_show_only_real_change():
    fixed_points("2020", (20, 40, 60, 80))
    fixed_points("2024", (80, 20, 40, 60), felled=6)
    found = greenview.compare("2020", "2024", level="point").set_index("point")
    assert found["change"].dropna().to_dict() == {"a": 0, "b": -6, "c": 0}
    assert found["pairs"].tolist() == [4, 4, 4, 0]
    assert found.attrs["city"]["change"] == -2
    assert found.loc["b", "change_high"] < 0 <= found.loc["a", "change_high"]
    assert "all points" in cli("compare", "2020", "2024", "--level", "point").stdout


def test_a_long_street_is_compared_stretch_by_stretch():
    town_job("before")
    after = [Shot(f"{n}", *at(50 + 100 * n, 150), 20.0 + n - 9 * (n < 2)) for n in range(12)]
    scored_job("after", after)
    for first, second, sign in (("before", "after", 1), ("after", "before", -1)):
        found = greenview.compare(first, second, level="street")
        assert found["change"].tolist() == [-9 * sign, 0, 0, 0, 0]
        assert found[["street", "district"]][:2].to_numpy().tolist() == [
            ["01_1", "007"],
            ["01_2", "007"],
        ]
    with pytest.raises(JobError, match="has no streets"):
        greenview.compare("after", "after", level="street")
    with pytest.raises(InputError, match="Choose district, street, point"):
        greenview.compare("after", "after", level="view")


@pytest.mark.parametrize("level", ["district", "street", "point"])
def test_a_comparison_is_written_in_every_format(level):
    town_job("before")
    scored_job("after", [Shot(f"{n}", *at(50 + 100 * n, 150), 15.0 + n) for n in range(12)])
    greenview.export("before", "out.gpkg", level=level)
    readers = {
        "csv": pandas.read_csv,
        "xlsx": pandas.read_excel,
        "geojson": geopandas.read_file,
        "parquet": lambda file: pandas.DataFrame(
            {"change": read_parquet(file).read_all()["change"].to_pylist()}
        ),
        "gpkg": lambda file: geopandas.read_file(file, layer=f"{level}_change"),
    }
    for suffix, read in readers.items():
        greenview.compare("before", "after", level=level, out=f"out.{suffix}")
        assert set(read(f"out.{suffix}")["change"].dropna()) == {-5}
    assert level in pyogrio.list_layers("out.gpkg")[:, 0]
    greenview.compare("before", "after", level=level, out="out.png")
    red, green, _ = np.asarray(Image.open("out.png").convert("RGB"), int)[:, :2000].T
    assert (red - green > 25).sum() > 500, "a loss is brown"


def test_a_point_beside_the_districts_changes_none_of_them():
    shots = [Shot("b inside", *at(100, 5), 10.0), Shot("c", *at(600, 100), 38.0)]
    shots.append(Shot("a outside", *at(100, -5), 70.0))
    points = write_csv(
        "points.csv", [dict(zip(("id", "lat", "lon"), ("p", *at(100, -30)), strict=True))]
    )
    scored_job("plain", shots, **town_districts(), spacing=30)
    scored_job("homes", shots, **town_districts(), spacing=30, points=points)
    assert greenview.districts("plain")["gvi"][0] == greenview.districts("homes")["gvi"][0] == 24
    assert greenview.results("homes", level="point")["status"].tolist() == ["scored"]


def test_a_point_s_change_is_of_all_its_directions_whatever_the_spacing():
    latitude, longitude = at(50, 150)
    points = write_csv("points.csv", [{"id": "p", "latitude": latitude, "longitude": longitude}])
    for name, shares in (("2024", (10.0, 20.0, 30.0, 40.0)), ("2025", (10.0, 40.0, 50.0, 60.0))):
        shots = [Shot(str(n), *at(50, 150), gvi, heading=90.0 * n) for n, gvi in enumerate(shares)]
        scored_job(name, shots, points=points, spacing=20)
    found = greenview.compare("2024", "2025", level="point")
    assert found.loc[0, ["gvi_before", "gvi_after", "pairs"]].tolist() == [25, 40, 4]
    assert greenview.compare("2024", "2025").attrs["city"]["pairs"] == 1


def test_the_citys_change_is_weighted_as_its_figure_is():
    boxes = {
        key: (*at(0, east)[::-1], *at(1200, east + 300)[::-1])
        for key, east in (("a", 0), ("b", 300))
    }
    options = {
        "districts": write_boxes("d.geojson", boxes, people=[9, 1]),
        "weight_field": "people",
    }
    scored_job("before", [*street(100, 20), *street(400, 20)], **options)
    scored_job("after", [*street(100, 20)[:5], *street(400, 30)], **options)
    city = greenview.compare("before", "after").attrs["city"]
    assert (city["change"], city["pairs"], city["unmatched"]) == (1, 15, 5)
    assert city["change_low"] <= 1 <= city["change_high"]
