import json

import numpy as np
import pytest
import shapely
from shapely import LineString

from greenview.geo.earth import length_m
from greenview.geo.features import geometries_of
from tests.geo.ground import HELSINKI, plan

WAYS = {
    "Main": {"highway": "residential"},
    "Path": {"highway": "footway"},
    "Tunnel": {"highway": "primary", "tunnel": "yes"},
    "Surface": {"highway": "primary", "tunnel": "no", "foot": "no"},
    "Motorway": {"highway": "motorway"},
    "Private": {"highway": "residential", "access": "private"},
    "Stream": {"waterway": "stream"},
}


def lengths(found):
    return length_m(geometries_of(found.streets)).round().tolist()


def test_even_steps_along_a_street(site, tmp_path):
    found = plan(streets=site.save(tmp_path / "s.gpkg", [LineString([(-500, 0), (500, 0)])]))
    east, north = site.metres(found.points).T
    assert np.sort(east) == pytest.approx(np.arange(-475, 500, 50), abs=0.01)
    assert np.abs(north).max() < 0.1


def test_two_way_streets_and_shared_stretches_count_once(tmp_path):
    way = LineString([(0, 0), (200, 0), (400, 0)])
    lines = [way, way.reverse(), LineString([(200, 0), (400, 0), (400, 100)])]
    found = plan(streets=HELSINKI.save(tmp_path / "s.gpkg", lines))
    assert lengths(found) == [200, 200, 100]
    assert len(found.points) == 10


def test_short_and_multi_part_lines_are_not_lost(tmp_path):
    parts = shapely.MultiLineString([[(0, 200), (100, 200)], [(0, 400), (8, 400)]])
    found = plan(streets=HELSINKI.save(tmp_path / "s.gpkg", [LineString([(0, 0), (4, 0)]), parts]))
    assert lengths(found) == [4, 108]
    assert sorted(HELSINKI.metres(found.points).round().tolist()) == [
        [2, 0],
        [4, 400],
        [25, 200],
        [75, 200],
    ]


def test_how_a_street_is_drawn_does_not_crowd_it(tmp_path):
    stubs = [LineString([(x, 0), (x + 5, 0)]) for x in range(0, 500, 5)]
    assert len(plan(streets=HELSINKI.save(tmp_path / "a.gpkg", stubs)).points) == 10
    comb = stubs + [LineString([(x, 0), (x, 3)]) for x in range(5, 500, 5)]
    assert 10 <= len(plan(streets=HELSINKI.save(tmp_path / "b.gpkg", comb)).points) <= 20


def test_streets_are_clipped_and_a_small_district_gets_a_point_on_its_street(tmp_path):
    lines = [LineString([(0, 0), (1000, 0)]), LineString([(0, 900), (100, 900)])]
    boxes = [shapely.box(0, -50, 300, 50), shapely.box(500, -5, 510, 200)]
    found = plan(
        streets=HELSINKI.save(tmp_path / "s.gpkg", lines),
        districts=HELSINKI.save(tmp_path / "d.gpkg", boxes),
    )
    assert lengths(found) == [150, 150, 10]
    assert sorted(HELSINKI.metres(found.points).round().tolist()) == [
        [x, 0] for x in (25, 75, 125, 175, 225, 275, 505)
    ]


@pytest.mark.parametrize(
    ("network", "names"), [("drive", ["Main", "Surface"]), ("walk", ["Main", "Path"])]
)
def test_networks_of_an_openstreetmap_extract(tmp_path, network, names):
    nodes = ways = ""
    for way, (name, tags) in enumerate(WAYS.items(), 1):
        nodes += "".join(f'<node id="{way}{n}" lat="60.{way}" lon="24.00{n}"/>' for n in (1, 2))
        ways += f'<way id="{way}"><nd ref="{way}1"/><nd ref="{way}2"/><tag k="name" v="{name}"/>'
        ways += "".join(f'<tag k="{key}" v="{value}"/>' for key, value in tags.items()) + "</way>"
    path = tmp_path / "town.osm"
    path.write_text(f'<?xml version="1.0"?><osm version="0.6">{nodes}{ways}</osm>')
    assert [street.name for street in plan(streets=path, network=network).streets] == names


def test_ways_are_cut_at_junctions(tmp_path):
    lines = [LineString([(0, 0), (100, 0), (300, 0)]), LineString([(100, 0), (100, 50)])]
    path = HELSINKI.save(tmp_path / "s.gpkg", lines, osm_id=[7, 8], highway=["primary"] * 2)
    found = plan(streets=path)
    assert [street.id for street in found.streets] == ["7/1", "7/2", "8"]
    assert lengths(found) == [100, 200, 50]


def test_the_order_of_rows_changes_nothing(tmp_path, random):
    corners = random.integers(0, 8, (80, 3, 2)) * 45.0
    lines, ids = shapely.linestrings(corners), np.arange(80)
    first, second = (
        plan(streets=HELSINKI.save(tmp_path / f"{name}.gpkg", lines[order], id=ids[order]))
        for name, order in (("a", ids), ("b", random.permutation(80)))
    )
    assert first.streets == second.streets
    assert first.points.latitude.tolist() == second.points.latitude.tolist()


@pytest.mark.parametrize("joined", [["service", "unclassified"], "['service', 'unclassified']"])
def test_a_list_of_highways_keeps_the_filter_on(tmp_path, joined):
    ways = {"Road": "residential", "Footway": "footway", "Joined": joined}
    features = [
        {
            "type": "Feature",
            "properties": {"name": name, "highway": kind, "tunnel": ["no"]},
            "geometry": {"type": "LineString", "coordinates": [[at, 0], [at, 0.001]]},
        }
        for at, (name, kind) in enumerate(ways.items())
    ]
    path = tmp_path / "edges.geojson"
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    assert {street.name for street in plan("photos", streets=path).streets} == {"Road", "Joined"}


def test_a_long_street_is_cut_into_equal_stretches(site, tmp_path):
    lines = [LineString([(0, 0), (300, 0), (300, 600)]), LineString([(0, 900), (240, 900)])]
    found = plan(streets=site.save(tmp_path / "s.gpkg", lines, id=["a", "b"], name=["A", "B"]))
    assert lengths(found) == pytest.approx([225, 225, 225, 225, 240], abs=0.1)
    assert [(each.id, each.name) for each in found.streets[3:]] == [("a_4", "A"), ("b", "B")]
