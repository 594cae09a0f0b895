import json
import socket
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread
from types import SimpleNamespace
from urllib.parse import unquote_plus

import osmnx
import pytest
import shapely

from greenview.errors import InputError, UnavailableError
from tests.geo.ground import HELSINKI, plan

TOWN = {
    "osm_type": "relation",
    "osm_id": 42,
    "name": "Lehto",
    "display_name": "Lehto, Uusimaa, Finland",
    "importance": 0.5,
    "lat": "60.17",
    "lon": "24.94",
    "boundingbox": ["60.1", "60.2", "24.9", "25.0"],
    "geojson": HELSINKI.shape(shapely.box(0, 0, 500, 500)).__geo_interface__,
}


def ways(*described):
    elements = []
    for way, (north, tags) in enumerate(described, 1):
        nodes = [way * 10, way * 10 + 1]
        ends = zip(nodes, *HELSINKI.degrees([(-200, north), (700, north)]), strict=True)
        elements += [{"type": "node", "id": node, "lat": y, "lon": x} for node, y, x in ends]
        elements.append({"type": "way", "id": way, "nodes": nodes, "tags": tags})
    return {"elements": elements}


@pytest.fixture
def osm(monkeypatch, tmp_path):
    """Nominatim and Overpass on loopback."""
    state = SimpleNamespace(asked=[], status=200, places=[TOWN])
    state.streets = ways(
        (100, {"highway": "residential", "name": "Koivutie"}),
        (200, {"highway": "primary", "tunnel": "yes"}),
        (300, {"highway": "footway"}),
    )
    state.plan = lambda **options: plan(place="Lehto", cache=tmp_path / "cache", **options)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.answer(self.path, 200, state.places)

        def do_POST(self):
            query = self.rfile.read(int(self.headers["Content-Length"])).decode()
            self.answer(unquote_plus(query), state.status, state.streets)

        def answer(self, question, status, body):
            state.asked.append(question)
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        for service in ("NOMINATIM", "OVERPASS"):
            monkeypatch.setenv(f"GREENVIEW_{service}_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr("osmnx._nominatim.time", SimpleNamespace(sleep=lambda _: None))
        # OSMnx replaces this function; naming it here has it put back.
        monkeypatch.setattr(socket, "getaddrinfo", socket.getaddrinfo)
        yield state
        server.shutdown()


def test_a_place_gives_its_boundary_and_streets_and_is_cached(osm):
    before = osmnx.settings.nominatim_url
    found = osm.plan()
    assert [(d.id, d.name) for d in found.districts] == [("relation/42", "Lehto")]
    assert [(street.id, street.name) for street in found.streets] == [("1", "Koivutie")]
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
