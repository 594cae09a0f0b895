"""Streets, targets and change in a report."""

import json
import re
from contextlib import chdir
from itertools import permutations, product
from pathlib import Path
from unittest import mock

import pytest
from playwright.sync_api import expect

import greenview
from greenview.errors import InputError
from tests.jobs import cli, write_boxes, write_csv
from tests.reporting.report.conftest import MARKUP, colours_on_map, legend_colour
from tests.scored_jobs import Shot, at, scored_job

# Name, length in metres, greenery, number of captures and later gain, 300 m apart from the west.
STREETS = (
    ("Lime Walk", 200, 40, 8, -10),
    (MARKUP, 100, 10, 6, 0),
    ("Mill Lane", 100, 20, 6, 4),
    ("Back Alley", 200, 1, 1, 0),
)


def survey_twice():
    lines, boxes, before, after = [], {}, [], []
    for number, (name, length_m, gvi, count, gain) in enumerate(STREETS):
        east = 300 * number
        line = {"type": "LineString", "coordinates": [at(0, east)[::-1], at(length_m, east)[::-1]]}
        lines.append({"type": "Feature", "properties": {"name": name}, "geometry": line})
        boxes[f"Ward{number}"] = (*at(-200, east - 150)[::-1], *at(400, east + 150)[::-1])
        for step in range(count):
            place = at(length_m * (step + 0.5) / count, east)
            before.append(Shot(f"{number}-{step}", *place, gvi + step % 2))
            after.append(before[-1]._replace(gvi=gvi + gain + (step + 1) % 2))
    Path("streets.json").write_text(json.dumps({"type": "FeatureCollection", "features": lines}))
    maps = {"districts": write_boxes("wards.json", boxes), "streets": "streets.json"}
    homes = [
        {"id": f"Tanaka{n}", "lat": before[n].latitude, "lon": before[n].longitude} for n in (0, 15)
    ]
    scored_job("before", before, **maps)
    scored_job("after", after, **maps)
    scored_job("homes", after, **maps, points=write_csv("homes.csv", homes))


@pytest.fixture(scope="module")
def _database(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plans")
    database = {"GREENVIEW_DATABASE_URL": f"sqlite:///{folder / 'jobs.db'}"}
    with chdir(folder), mock.patch.dict("os.environ", database):
        survey_twice()
    return database["GREENVIEW_DATABASE_URL"]


@pytest.fixture(autouse=True)
def _jobs(_own_folder_and_environment, _database, monkeypatch):
    monkeypatch.setenv("GREENVIEW_DATABASE_URL", _database)


def column(page, table, number):
    return page.locator(f"{table} tbody tr > :nth-child({number})").all_inner_texts()


def test_the_least_green_streets_with_enough_photos_are_listed_and_mapped(show):
    page = show(greenview.report("before", "report.html"))
    assert column(page, "#street-table", 1) == [MARKUP, "Mill Lane", "Lime Walk"]
    assert column(page, "#street-table", 2) == ["10.5", "20.5", "40.5"]
    assert column(page, "#street-table", 4) == ["Ward1", "Ward2", "Ward0"]
    page.get_by_role("button", name="Lime Walk").click()
    expect(page.locator("#measure :checked")).to_have_text("Greenery, street by street")
    assert page.inner_text("#chosen h3") == "Lime Walk"
    assert legend_colour(page, 40.5) in colours_on_map(page)
    page.locator("#map").hover()
    assert page.inner_text(".leaflet-tooltip-top") == "Lime Walk: 40.5%"


def test_a_target_is_judged_by_area_and_by_street_length(show):
    cli("report", "before", "report.html", "--target", 20.4)
    page = show(Path("report.html"))
    verdicts = ["Clearly reached", "Probably reached", "Clearly below", "–"]
    assert column(page, "#district-table", 4) == verdicts
    assert "2 of 3 districts" in page.inner_text("#target-districts")
    assert "75.0% of street length" in page.inner_text("#target-streets")
    assert re.findall(r"[\d.]+%", page.inner_text("#target-length"))[:3] == [
        "50.0%",
        "16.7%",
        "33.3%",
    ]
    page.select_option("#measure", "Target of 20.4%")
    page.get_by_role("button", name="Ward1").click()
    assert colours_on_map(page, 40) == {legend_colour(page, "Clearly below")}
    private = show(greenview.report("homes", "homes.html", target=25))
    assert "1 of 2 points" in private.inner_text("#target")
    assert "Ward" not in private.content()
    with pytest.raises(InputError, match="percentage"):
        greenview.report("before", "report.html", target=250)


def test_the_methods_are_one_paragraph_with_all_that_a_paper_needs(show):
    page = show(greenview.report("before", "report.html"))
    for said in (
        "84 views from 21 camera positions",
        "in June 2024",
        "see all round",
        "four level 90° views",
        "season was leaf-on",
        "trees, shrubs and grass in leaf",
        "95% interval",
        f"greenview {greenview.__version__}",
    ):
        assert said in page.inner_text("p#citable")
    city = greenview.results("before", level="group").iloc[-1]
    shares = [f"{city[name]:.1f}%" for name in ("tree", "grass", "dormant")]
    assert re.findall(r"[\d.]+%", page.inner_text("#definition")) == shares


def test_a_comparison_maps_its_change(show):
    rows = greenview.compare("before", "after", level="street", out="change.html")
    page = show(Path("change.html"))
    assert f"−{-rows.attrs['city']['change']:.1f} points" in page.inner_text("#headline")
    assert column(page, "#streets", 1) == ["Lime Walk", MARKUP, "Mill Lane"]
    expect(page.locator("#measure :checked")).to_have_text("Change, street by street")
    assert column(page, "#district-table", 2) == ["+4.0", "+0.0", "−10.0", "+1.0"]
    page.get_by_role("button", name="Change (points)").click()
    assert column(page, "#district-table", 2)[:3] == ["−10.0", "+0.0", "+4.0"]
    page.get_by_role("button", name="Ward0").click()
    for layer, label in (("Change", "−10 to −6"), ("Clear changes", "A clear loss")):
        page.select_option("#measure", layer)
        assert colours_on_map(page, 40) == {legend_colour(page, label)}


def test_a_comparison_is_private_if_either_job_has_points(show):
    for pair, level in product(permutations(["before", "homes"]), ["district", "street", "point"]):
        greenview.compare(*pair, level=level, out="change.html")
        source = Path("change.html").read_text(encoding="utf-8")
        assert not re.search(r"Tanaka|Ward|Lane|wards|streets\.json|35\.03|135\.7|map-data", source)
    assert "At 2 points" in show(Path("change.html")).inner_text("#exposure")


def test_a_comparison_of_public_points_maps_them(show):
    cli("compare", "before", "homes", "--level", "point", "--out", "change.html", "--show-points")
    page = show(Path("change.html"))
    assert column(page, "#points", 1) == ["Tanaka0", "Tanaka15"]
    page.get_by_role("button", name="Tanaka0").click()
    page.locator("#map").hover()
    assert page.inner_text(".leaflet-tooltip-top") == "Tanaka0: −9.0"
