"""Nominatim and Overpass on loopback, which know one small town."""

import json
import socket
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread
from types import SimpleNamespace
from urllib.parse import unquote_plus

import shapely

from tests.geo.ground import HELSINKI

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


@contextmanager
def openstreetmap(monkeypatch):
    state = SimpleNamespace(asked=[], status=200, busy_for=0, places=[TOWN])
    state.streets = ways(
        (100, {"highway": "residential", "name": "Koivutie"}),
        (200, {"highway": "primary", "tunnel": "yes"}),
        (300, {"highway": "footway"}),
    )

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.answer(self.path, 200, state.places)

        def do_POST(self):
            query = self.rfile.read(int(self.headers["Content-Length"])).decode()
            state.busy_for -= 1
            status = 504 if state.busy_for >= 0 else state.status
            self.answer(unquote_plus(query), status, state.streets)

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
        monkeypatch.setattr("greenview.retrying.WAITS_S", (0, 0, 0))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr("osmnx._nominatim.time", SimpleNamespace(sleep=lambda _: None))
        # OSMnx replaces this function; naming it here has it put back.
        monkeypatch.setattr(socket, "getaddrinfo", socket.getaddrinfo)
        yield state
        server.shutdown()
