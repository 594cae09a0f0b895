import osmnx
import pytest

from greenview.errors import InputError, UnavailableError
from tests.geo.ground import HELSINKI, plan
from tests.standins.osm import TOWN, openstreetmap, ways


@pytest.fixture
def osm(monkeypatch, tmp_path):
    with openstreetmap(monkeypatch) as state:
        state.plan = lambda **options: plan(place="Lehto", cache=tmp_path / "cache", **options)
        yield state


def test_a_place_gives_its_boundary_and_streets_and_is_cached(osm):
    before = osmnx.settings.nominatim_url
    found = osm.plan()
    assert [(d.id, d.name) for d in found.districts] == [("relation/42", "Lehto")]
    assert {(street.id.split("_")[0], street.name) for street in found.streets} == {
        ("1", "Koivutie")
    }
    assert len(found.points) == 10
    assert "matched Lehto, Uusimaa, Finland" in found.notes[0]
    assert osm.plan().streets == found.streets
    assert len(osm.asked) == 2
    assert osmnx.settings.nominatim_url == before


def test_other_samplers_in_a_place(osm):
    assert len(osm.plan(network="walk").points) == 20
    assert len(osm.plan(grid=True).points) == 100


def test_what_is_asked_does_not_depend_on_the_homes(osm, tmp_path):
    for home in ((10, 110), (400, 90)):
        found = osm.plan(points=HELSINKI.save_points(tmp_path / "p.csv", home), buffer=100)
        assert len(found.points) == 4
    assert len(osm.asked) == 2


@pytest.mark.parametrize(
    "places", [[], [TOWN | {"geojson": {"type": "Point", "coordinates": [1, 2]}}]]
)
def test_no_such_area(osm, places):
    osm.places = places
    with pytest.raises(InputError, match='no area named "Lehto"'):
        osm.plan()


@pytest.mark.parametrize("streets", [ways(), ways((100, {"highway": "primary", "tunnel": "yes"}))])
def test_a_place_without_streets(osm, streets):
    osm.streets = streets
    with pytest.raises(InputError, match="no drive streets"):
        osm.plan()
    assert len(osm.plan(grid=True).points) == 100


@pytest.mark.parametrize(
    ("status", "extra"), [(429, {}), (504, {}), (200, {"remark": "timed out"})]
)
def test_a_busy_or_cut_answer_is_neither_used_nor_kept(osm, status, extra):
    whole = osm.streets
    osm.status, osm.streets = status, whole | extra
    with pytest.raises(UnavailableError, match="Overpass"):
        osm.plan()
    osm.status, osm.streets = 200, whole
    assert len(osm.plan().points) == 10


def test_a_busy_overpass_is_asked_again_and_gets_the_boundary_once(osm):
    osm.busy_for = 2
    assert len(osm.plan().points) == 10
    assert [query.count("poly:") for query in osm.asked[1:]] == [1, 1, 1]
    assert "|residential|" in osm.asked[-1]
