import subprocess
import sys
import tracemalloc
from collections import Counter

import numpy as np
import pytest
import shapely
from scipy.spatial import KDTree

from greenview.errors import InputError
from greenview.geo.shapes import districts_of
from tests.geo.ground import HELSINKI, plan

TOWN = shapely.box(-1000, -1000, 1000, 1000)


def positions(points):
    return set(zip(points.latitude.round(8), points.longitude.round(8), strict=True))


@pytest.fixture
def files(tmp_path):
    return {
        "districts": HELSINKI.save(tmp_path / "d.gpkg", [TOWN]),
        "streets": HELSINKI.save(tmp_path / "s.gpkg", [shapely.LineString([(-900, 0), (900, 0)])]),
        "points": HELSINKI.save_points(tmp_path / "p.csv", [(0, 20), (5000, 0)]),
        "buildings": HELSINKI.save(tmp_path / "b.gpkg", [shapely.box(0, 0, 10, 20)]),
    }


def test_a_grid_fills_overlapping_and_holed_districts_once(site, tmp_path):
    shapes = [TOWN - shapely.Point(0, 0).buffer(400), shapely.box(500, 500, 1500, 1500)]
    found = plan(districts=site.save(tmp_path / "d.gpkg", shapes), spacing=20)
    metres, area = site.metres(found.points), shapely.union_all(shapes)
    assert len(metres) == pytest.approx(area.area / 400, rel=0.015)
    assert shapely.intersects_xy(area.buffer(0.5), metres).all()
    assert KDTree(metres).query(metres, [2])[0] == pytest.approx(20, abs=0.01)


def test_a_slice_of_the_points_is_compact(files):
    metres = HELSINKI.metres(plan(districts=files["districts"], spacing=20).points)
    assert np.median(np.ptp(metres[:9000].reshape(-1, 100, 2), axis=1).max(axis=1)) < 350


def test_every_district_gets_a_point(site, tmp_path, random):
    shapes = shapely.buffer(shapely.points(random.uniform(-900, 900, (40, 2))), 15)
    found = plan(districts=site.save(tmp_path / "d.gpkg", shapes), spacing=200)
    point, district = districts_of(found.points.latitude, found.points.longitude, found.districts)
    assert set(district) == set(range(40))
    assert set(point) == set(range(len(found.points)))


def test_a_seeded_fraction_of_each_group(tmp_path):
    boxes = np.array([shapely.box(100 * n, 0, 100 * n + 90, 90) for n in range(63)])
    ward, code = np.array(["a"] * 40 + ["b"] * 20 + ["c"] * 3), np.arange(63)

    def drawn(order=code, **options):
        path = HELSINKI.save(tmp_path / "d.gpkg", boxes[order], code=code[order], ward=ward[order])
        return plan(districts=path, group_field="ward", **options).districts

    tenth = drawn(fraction=0.1)
    assert Counter(district.group for district in tenth) == {"a": 4, "b": 2, "c": 1}
    assert tenth == drawn(code[::-1], fraction=0.1) != drawn(fraction=0.1, seed=1)
    assert set(tenth) < set(drawn(fraction=0.5))


def test_building_centres(site, tmp_path):
    houses = [shapely.box(-10, 0, 20, 10), shapely.box(30, 0, 40, 10), shapely.box(3e3, 0, 4e3, 9)]
    options = {
        "buildings": site.save(tmp_path / "b.gpkg", [*houses, houses[0], None]),
        "districts": site.save(tmp_path / "d.gpkg", [TOWN]),
    }
    assert sorted(site.metres(plan(**options).points).round().tolist()) == [[5, 5], [35, 5]]
    assert len(plan(**options, spacing=40).points) == 1


def test_a_users_points_keep_their_ids(files):
    points = plan(points=files["points"], districts=files["districts"]).points
    assert dict(zip(points.ids, points.outside, strict=True)) == {"000": False, "001": True}
    assert HELSINKI.metres(points)[points.ids.index("001")] == pytest.approx([5000, 0], abs=0.01)


def test_points_from_a_vector_file_or_a_spreadsheet(tmp_path):
    shapes = [shapely.Point(0, 0), None]
    layer = HELSINKI.save(tmp_path / "p.gpkg", shapes, person=["07", "08"])
    table = tmp_path / "p.csv"
    table.write_text("Homes\nPerson;Lat;LNG\n07;60,17;24,94\n08;0;0\n", encoding="utf-8-sig")
    for path in (layer, table):
        found = plan(points=path, point_id_field="person")
        assert (found.points.ids, positions(found.points)) == (["07"], {(60.17, 24.94)})
        assert found.unplaced == ["08"]
        assert "no position for 1 point: 08" in found.notes[-1]


@pytest.mark.parametrize(
    ("rows", "message"),
    [("a,1,2\na,3,4", "one id: a"), ("a,1,2\n,3,4", "row 2 has no id"), ("a,,", "no point with")],
)
def test_bad_points(tmp_path, rows, message):
    (tmp_path / "p.csv").write_text("id,lat,lon\n" + rows)
    with pytest.raises(InputError, match=message):
        plan(points=tmp_path / "p.csv", point_id_field="id")


@pytest.mark.parametrize("suffix", [".csv", ".geojson"])
@pytest.mark.parametrize("names", [[None, "Cafe"], ["Cafe", "Cafe"]])
def test_a_guessed_id_is_full_and_unique(tmp_path, suffix, names):
    path = tmp_path / f"p{suffix}"
    if suffix == ".csv":
        path.write_text(f"name,osm_id,lat,lon\n{names[0] or ''},11,1,2\n{names[1]},12,3,4")
    else:
        HELSINKI.save(path, [shapely.Point(0, 0)] * 2, name=names, osm_id=["11", "12"])
    assert sorted(plan(points=path).points.ids) == ["11", "12"]


def test_homes_only_select_from_a_grid_that_they_do_not_shape(site, tmp_path, random):
    grid = plan(districts=site.save(tmp_path / "d.gpkg", [TOWN])).points
    homes = random.uniform(-600, 600, (6, 2))
    homes[-1] = site.metres(grid)[np.abs(site.metres(grid)).sum(axis=1).argmin()]
    found = plan(points=site.save_points(tmp_path / "p.csv", homes), buffer="100,290")
    away_m = KDTree(homes).query(site.metres(grid))[0]
    expected = site.metres(grid)[(away_m <= 290) & (away_m > 1)]
    assert len(found.points) == len(expected)
    assert KDTree(expected).query(site.metres(found.points))[0].max() < 0.01
    assert (found.points.ids, len(found.homes.ids)) == (None, 6)


def test_homes_select_from_the_street_points(files):
    found = plan(points=files["points"], streets=files["streets"], buffer=100)
    assert sorted(HELSINKI.metres(found.points)[:, 0].round()) == [-75, -25, 25, 75]
    assert positions(found.points) < positions(plan(streets=files["streets"]).points)
    assert found.notes[-1] == "No point lies within 100 m of 1 home."


def test_own_photos_sample_nothing(files):
    del files["buildings"]
    found = plan("./photos", **files, buffer=100, spacing=10)
    assert list(map(len, (found.districts, found.points, found.streets, found.homes))) == [
        1,
        0,
        8,
        2,
    ]
    assert len(plan("./photos", points=files["points"]).points) == 2
    assert not len(plan("./photos", districts=files["districts"]).points)


@pytest.mark.parametrize(
    ("option", "more"), [("districts", {}), ("streets", {}), ("points", {"buffer": 500})]
)
def test_a_mistaken_spacing_is_refused_with_the_count_before_memory_is_spent(files, option, more):
    plan(**{option: files[option]}, **more)
    tracemalloc.start()
    with pytest.raises(InputError, match=r"about [\d,]{10,} points, over the limit of 20,000,000"):
        plan(**{option: files[option]}, **more, spacing=1e-5)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 10e6


@pytest.mark.parametrize(
    ("given", "options", "message"),
    [
        (["points", "buildings"], {}, "--points and --buildings each choose"),
        (["streets"], {"grid": True}, "--grid needs an area"),
        (["points"], {"spacing": 10}, "--spacing has no effect"),
        (["points"], {"buffer": range(1, 52)}, "51 radii; 50 is the limit"),
        (["districts"], {"network": "walk"}, "--network needs"),
        (["districts", "streets"], {"place": "Anywhere"}, "--place has no effect"),
    ],
)
def test_options_without_effect_are_refused(files, given, options, message):
    with pytest.raises(InputError, match=message):
        plan(**{option: files[option] for option in given}, **options)


@pytest.mark.parametrize("option", ["streets", "points", "buildings"])
def test_files_of_different_cities_are_refused(files, tmp_path, option):
    elsewhere = HELSINKI.save(tmp_path / "far.gpkg", [shapely.box(9e4, 0, 9.1e4, 100)])
    with pytest.raises(InputError, match="same city"):
        plan(districts=elsewhere, **{option: files[option]})


def test_a_job_without_vector_files_loads_nothing_heavy(files):
    program = (
        "import sys, greenview.geo.hexagons, greenview.geo.summary, greenview.geo.plan as p;"
        "p.plan_job(p.JobSettings(source='panoramax', points=sys.argv[1], buffer=99), None);"
        "assert not {'geopandas', 'pandas', 'scipy.stats'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", program, files["points"]], check=True)
