import json
from dataclasses import asdict, replace

import numpy as np
import pytest
from shapely import Point, box

from greenview.geo.features import Points, SnappedPoints
from greenview.geo.summary import summarise
from tests.geo.ground import HELSINKI, study

WEST, EAST, FAR = box(-500, -500, 0, 500), box(0, -500, 500, 500), box(2000, 0, 2100, 100)


def row(table, index=0):
    return {name: column[index] for name, column in table.items()}


def snapped(site, metres, captures):
    return SnappedPoints(*site.degrees(metres), np.array(captures, int))


def test_every_figure_of_a_district(site):
    captures = site.captures(
        [(-100, 0), (-200, 0), (-300, 0), (5000, 0)],
        [0, 30, 60, 99],
        views=np.array([4, 1, 1, 4]),
        panorama=np.array([True, False, False, True]),
        taken=np.array(["2021-12-31", "NaT", "1969-02-01", "2024-01-01"], "datetime64[D]"),
        others={
            "building": np.array([10, np.nan, 20, 0]),
            "street_width": np.array([5, 7, np.nan, 1]),
        },
    )
    summary = summarise(study(captures, [site.district(WEST)]))
    assert row(summary.districts) == {
        "gvi": 30,
        "gvi_low": None,
        "gvi_high": None,
        "gvi_cells": 15,
        "sky": 70,
        "building": 15,
        "street_width": 6,
        "gvi_street": None,
        "gvi_panorama": 0,
        "gvi_flat": 45,
        "captures": 3,
        "views": 6,
        "blocks": pytest.approx(3, abs=1),
        "points": 0,
        "coverage": pytest.approx(3 * np.pi * 50**2 / WEST.area, abs=0.005),
        "panorama_share": pytest.approx(1 / 3),
        "first_taken": "1969-02-01",
        "last_taken": "2021-12-31",
        "months": [0, 1, *[0] * 9, 1],
        "sufficient": False,
    }
    assert row(summary.city) == row(summary.districts) | {"coverage": summary.city["coverage"][0]}


@pytest.mark.parametrize(
    "points", [None, snapped(HELSINKI, [(-9, 0)], [-1]), snapped(HELSINKI, [], [])]
)
def test_nothing_scored_is_null_and_never_zero(points):
    districts = [HELSINKI.district(WEST, group="a", weight=1.0)]
    homes, streets = Points.at(*HELSINKI.degrees([-9, 0])), [HELSINKI.street((-90, 0), (0, 0))]
    summary = summarise(study(HELSINKI.captures([], []), districts, streets, homes, [100], points))
    for table in asdict(summary).values():
        assert (table["gvi"], table["captures"]) == ([None], [0])
    assert row(summary.districts)["first_taken"] is None
    json.dumps(asdict(summary), allow_nan=False)


def test_without_districts_the_city_is_every_capture():
    summary = summarise(study(HELSINKI.captures([(0, 0), (9e5, 0)], [10, 20])))
    assert (summary.city["gvi"], summary.districts["gvi"], summary.groups["id"]) == ([15], [], [])


@pytest.mark.parametrize(("count", "views", "enough"), [(5, 2, True), (4, 4, False), (9, 1, False)])
def test_sufficient(count, views, enough):
    captures = HELSINKI.captures([(-9, 0)] * count, [9] * count, views=np.full(count, views))
    assert summarise(study(captures, [HELSINKI.district(WEST)])).city["sufficient"] == [enough]


def test_a_capture_counts_once_in_each_district_that_snapped_to_it(site):
    districts = [site.district(shape, group="ward") for shape in (WEST, EAST, FAR)]
    captures = site.captures([(5, 0), (-200, 0), (200, 0)], [10, 40, 70])
    metres = [(-10, 0), (-20, 0), (-30, 0), (-200, 0), (20, 0), (200, 0), (300, 0), (400, 0)]
    points = snapped(site, metres, [0, 0, 0, 1, 0, 2, -1, -1])
    summary = summarise(study(captures, districts, points=points))
    assert summary.districts["gvi"] == [25, 40, None]
    assert summary.districts["coverage"] == [1, 0.5, None]
    for total in (summary.groups, summary.city):
        assert [total[name] for name in ("gvi", "captures", "coverage")] == [[40], [3], [0.75]]


def test_weights_pass_over_districts_without_a_number():
    shapes = [
        (WEST, "a", 3.0),
        (EAST, "a", 1.0),
        (FAR, "a", 50.0),
        (box(0, 900, 99, 999), "b", None),
    ]
    districts = [HELSINKI.district(shape, "", group, weight) for shape, group, weight in shapes]
    captures = HELSINKI.captures([(-9, 0), (9, 0), (90, 0), (50, 950)], [10, 40, 60, 90])
    summary = summarise(study(captures, districts))
    assert (summary.groups["id"], summary.groups["gvi"]) == (["a", "b"], [20, None])
    assert [summary.city[name] for name in ("gvi", "sky", "captures")] == [[20], [80], [4]]


def test_captures_without_weight_make_no_group_sufficient():
    districts = [HELSINKI.district(WEST, "", "park", 0.0), HELSINKI.district(EAST, "", "town", 9.0)]
    places = [(-20 * n, 0) for n in range(1, 13)] + [(50, 0)]
    summary = summarise(study(HELSINKI.captures(places, [*range(60, 72), 5]), districts))
    assert summary.districts["sufficient"] == [True, False]
    assert (summary.groups["gvi"], summary.groups["sufficient"]) == ([None, 5], [False, False])
    assert (summary.city["gvi"], summary.city["sufficient"]) == ([5], [False])


def test_the_standardised_index_weights_by_nearest_street_inside_the_district(site):
    # The last capture is nearest to the street's east end, but stands in the next district.
    captures = site.captures([(-400, 0), (-400, 0), (-350, 0), (10, 0)], [0, 20, 50, 100])
    districts = [site.district(WEST), site.district(EAST)]
    summary = summarise(study(captures, districts, [site.street((-500, 0), (100, 0))]))
    west = (125 * 10 + 375 * 50) / 500
    assert summary.districts["gvi_street"] == pytest.approx([west, 100], abs=0.2)
    assert summary.city["gvi_street"] == pytest.approx([(5 * west + 100) / 6], abs=0.2)
    assert summary.districts["coverage"] == pytest.approx([150 / 500, 60 / 100], abs=0.01)


def test_a_capture_belongs_to_its_nearest_street(site):
    corners = [((-99, 0), (99, 0)), ((0, 0), (0, 200)), ((0, 900), (30, 940))]
    captures = site.captures([(0.3, 0.1), (60, 20), (0, 0.4), (0, 300)], [10, 20, 70, 99])
    streets = summarise(study(captures, streets=[site.street(*c) for c in corners])).streets
    assert (streets["gvi"], streets["captures"]) == ([15, 70, None], [2, 1, 0])
    assert streets["length_m"] == pytest.approx([198, 200, 50], abs=0.01)


def test_buffers_agree_with_brute_force_and_with_a_round_district(site, random):
    metres, gvi = random.uniform(-600, 600, (400, 2)), random.uniform(0, 60, 400)
    homes = np.array([(0, 0), (9000, 0), (300, -200)])
    points = snapped(site, np.vstack([metres, metres[:100]]), [*range(400), *[-1] * 100])
    circle = site.district(Point(0, 0).buffer(400, 256))
    at = Points.at(*site.degrees(homes))
    summary = summarise(study(site.captures(metres, gvi), [circle], [], at, (100, 400), points))
    assert summary.buffers["home"] == [0, 0, 1, 1, 2, 2]
    for found in (row(summary.buffers, index) for index in range(6)):
        near = np.linalg.norm(metres - homes[found["home"]], axis=1) <= found["radius_m"]
        assert found["captures"] == near.sum()
        if near.any():
            assert found["gvi"] == pytest.approx(gvi[near].mean())
            assert found["coverage"] == near.sum() / (near.sum() + near[:100].sum())
        else:
            assert (found["gvi"], found["coverage"]) == (None, None)
    assert summary.buffers["gvi_low"][1] == pytest.approx(summary.districts["gvi_low"][0], abs=0.2)


def test_a_buffers_coverage_by_own_photos(site):
    homes = Points.at(*site.degrees([(0, 0), (0, 2000)]))
    captures, street = site.captures([(0, 0), (0, 2000)], [1, 2]), site.street((-300, 0), (300, 0))
    buffers = summarise(study(captures, [], [street], homes, [100])).buffers
    assert buffers["coverage"] == pytest.approx([1 / 2, 1 / 4], abs=0.04)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("sampled", [True, False])
def test_order_changes_not_one_bit(seed, sampled):
    random = np.random.default_rng(seed)
    metres = random.integers(-20, 20, (600, 2)) * 24.0 + 3
    captures = HELSINKI.captures(metres, random.uniform(0, 80, 600))
    districts = [HELSINKI.district(WEST, "", "a", 2.0), HELSINKI.district(EAST, "", "a", 7.0)]
    homes, streets = (
        Points.at(*HELSINKI.degrees(metres[:9])),
        [HELSINKI.street((-400, 0), (400, 9))],
    )
    points = snapped(HELSINKI, metres, range(600)) if sampled else None
    before = study(captures, districts, streets, homes, (100, 300), points)
    order = random.permutation(600)
    points = snapped(HELSINKI, metres[::-1], np.argsort(order)[::-1]) if sampled else None
    summary = summarise(before)
    assert summary == summarise(replace(before, captures=captures.take(order), points=points))
    assert summary.city["gvi_low"] < summary.city["gvi"] < summary.city["gvi_high"]


def test_one_capture_in_a_vast_district_covers_more_than_nothing():
    district = HELSINKI.district(box(0, 0, 20_000, 20_000))
    found = summarise(study(HELSINKI.captures([(7003, 9001)], [20]), [district]))
    assert found.districts["coverage"][0] == pytest.approx(np.pi * 50**2 / 20_000**2, rel=0.01)


def test_a_street_has_its_district_and_is_sufficient_with_three_captures(site):
    corners = [((-200, 0), (50, 0)), ((-20, 200), (200, 200)), ((900, 900), (990, 900))]
    metres = [(-150, 0), (-50, 0), (40, 0), (0, 200), (100, 200)]
    districts = [site.district(WEST, "west"), site.district(EAST, "east")]
    captures = site.captures(metres, [10, 20, 30, 40, 60])
    streets = summarise(study(captures, districts, [site.street(*c) for c in corners])).streets
    assert streets["district_key"] == ["west", "east", None]
    assert streets["sufficient"] == [True, False, False]
    assert streets["gvi_low"][0] < 20 < streets["gvi_high"][0]
    assert streets["gvi_low"][2] is None


def test_a_buffer_has_its_own_captures_range_of_dates(site):
    taken = np.array(["2019-06-01", "2023-07-15", "NaT", "2024-05-02"], "datetime64[D]")
    captures = site.captures([(0, 0), (50, 0), (60, 0), (200, 0)], [1, 2, 3, 4], taken=taken)
    homes = Points.at(*site.degrees([(0, 0), (9000, 0)]))
    buffers = summarise(study(captures, homes=homes, radii_m=[100, 300])).buffers
    assert buffers["first_taken"] == ["2019-06-01", "2019-06-01", None, None]
    assert buffers["last_taken"] == ["2023-07-15", "2024-05-02", None, None]


@pytest.mark.parametrize("streets", [[], [HELSINKI.street((-260, 0), (-240, 0))]])
def test_a_home_does_not_cover_its_whole_district(streets):
    captures, points = HELSINKI.captures([(-250, 0)], [9]), snapped(HELSINKI, [(-250, 0)], [0])
    home = Points.at(*captures.positions)
    around = study(captures, [HELSINKI.district(WEST)], streets, home, [30], points)
    summary = summarise(replace(around, chosen=True))
    for table in (summary.districts, summary.city):
        assert table["coverage"] == pytest.approx([np.pi * 50**2 / WEST.area], abs=0.003)
    assert summary.buffers["coverage"] == [1]


@pytest.mark.parametrize(("step_m", "share"), [(10, 1), (400, 0.25)])
def test_a_rides_coverage_is_of_its_route(site, step_m, share):
    metres = [(-250, north) for north in range(-400, 401, step_m)] * 2
    ride = study(site.captures(metres, [9] * len(metres)), [site.district(WEST)])
    summary = summarise(replace(ride, drawn=True))
    assert summary.districts["coverage"] == pytest.approx([share], abs=0.01)
    assert summary.city["coverage"] == pytest.approx([share], abs=0.01)
