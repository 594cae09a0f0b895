"""The requests and bytes that it takes to find each point's capture in a dense city.

    python -m benchmarks.listing [--km 2] [--provider mapillary] [--against OTHER_CHECKOUT]

The stand-in has as many pictures to the km² as Strasbourg's densest 36 km² have on Panoramax,
along a grid of streets. Its items and tiles have the real servers' fields and sizes. With
`--gaps`, a few points in every square of the map have no picture that serves them.

Mapillary is asked for a link to each chosen picture, by every release. That is no part of listing,
but the details that come with a link are, so their bytes count. Pictures themselves never do.
"""

import argparse
import gzip
import json
import math
import os
import subprocess
import sys
import uuid
from bisect import bisect_left, bisect_right
from pathlib import Path

from tests.standins.mapillary import MapillaryStandIn
from tests.standins.panoramax import PanoramaxStandIn
from tests.standins.server import Response, json_response
from tests.standins.world import Site, World, draws

PICTURES_PER_KM2 = 234_472 / 36
ITEM_BYTES = 7_700
SOUTH, WEST = 48.56, 7.72
BLOCK_M, SPACING_M, RIDES = 100, 50, 3

# Release 0.1.0 has its clients in another package.
CLIENT = """
import importlib, json, os, sys, time
name = sys.argv[1]
package, suffix = ("sources", "Client") if os.path.isdir("greenview/sources") else ("imagery", "")
contract, module = (importlib.import_module(f"greenview.{package}.{m}") for m in ("contract", name))
Snap, Wanted = contract.Snap, contract.Wanted
def gate(): pass
gate.take_tile = lambda per_day: True
client = getattr(module, name.title() + suffix)(gate)
points, found = [tuple(point) for point in json.load(sys.stdin)], []
started = time.process_time()
for start in range(0, len(points), 256):
    found += client.locate(points[start : start + 256], Wanted())
cpu_s = time.process_time() - started
if name == "mapillary":
    for locator in {each.capture.shots[0].locator for each in found if isinstance(each, Snap)}:
        client.download(locator)
chosen = [each.capture.id if isinstance(each, Snap) else None for each in found]
print(json.dumps({"chosen": chosen, "cpu_s": cpu_s}))
"""


def degrees(east_m, north_m):
    return SOUTH + north_m / 111_195, WEST + east_m / 111_195 / math.cos(math.radians(SOUTH))


def along_streets(side_m, step_m, start_m=0.0):
    for street_m in range(0, side_m, BLOCK_M):
        for step in range(int(side_m / step_m)):
            yield street_m, start_m + step * step_m
            yield start_m + step * step_m, street_m


class City(World):
    def __init__(self, side_m, name_of, gaps):
        step_m = RIDES * 2 * 1000 * (1000 / BLOCK_M) / PICTURES_PER_KM2
        sites = []
        for ride in range(RIDES):
            for east_m, north_m in along_streets(side_m, step_m, ride * step_m / RIDES):
                east, north, name, heading, *_ = draws(ride, east_m, north_m)
                place = degrees(east_m + 6 * east - 3, north_m + 6 * north - 3)
                # Each street and ride is a sequence of its own.
                author = f"rider{ride}-{min(east_m, north_m, key=lambda m: m % BLOCK_M):04.0f}"
                about = f"202{ride}-06-15", ride > 0, 360 * heading, author
                if not (gaps and max(east_m % 1000, north_m % 1000) < 250):
                    site = Site(name_of(len(sites), name), *place, *about, pitch_deg=east)
                    sites.append(site)
        super().__init__(sites=sites)
        self.sites = sorted(sites, key=lambda site: site.latitude)
        self._latitudes = [site.latitude for site in self.sites]

    def within(self, box):
        west, south, east, north = box
        strip = slice(bisect_left(self._latitudes, south), bisect_right(self._latitudes, north))
        return (site for site in self.sites[strip] if west <= site.longitude <= east)


class Counting:
    sent = packed = 0

    def _reply(self, kind, request):
        response = super()._reply(kind, request)
        body = self._of_listing(kind, response.body)
        self.sent += len(body)
        # Panoramax's padding would pack far better than real tags do.
        if self.name == "mapillary":
            self.packed += min(len(gzip.compress(body, 6)), len(body))
        return response

    def _of_listing(self, kind, body):
        return body


class Panoramax(Counting, PanoramaxStandIn):
    @staticmethod
    def name_of(number, draw):
        return str(uuid.UUID(int=int(draw * 2**32) << 96 | number))

    def _item(self, site):
        item = super()._item(site)
        return item | {"exif": "x" * (ITEM_BYTES - len(json.dumps(item)))}

    def _listed(self, site):
        place, fields = super()._listed(site)
        sequence = self.name_of(int(site.longitude * 700), 0.5)
        fields["ts"] = f"{site.taken} 10:00:00.{int(site.id[:5], 16) % 10**6:06}+00"
        fields |= {"account_id": sequence, "model": "GoPro Max", "gps_accuracy": 4}
        fields |= {"h_pixel_density": 16, "sequences": f'["{sequence}"]'}
        return place, fields | {"first_sequence": sequence}


class Mapillary(Counting, MapillaryStandIn):
    @staticmethod
    def name_of(number, draw):
        return str(10**15 + int(draw * 1e9) * 10**6 + number)

    def _of_listing(self, kind, body):
        if kind != "lookup":
            return body
        details = {k: v for k, v in json.loads(body).items() if k != "id" and "thumb_" not in k}
        return json_response(details).body if details else b""

    def _file(self, request):
        return Response(404)


def measure(standin, points, checkout):
    standin.requests.clear()
    standin.sent = standin.packed = 0
    done = subprocess.run(
        [sys.executable, "-c", CLIENT, standin.name],
        input=json.dumps(points),
        env=os.environ | standin.environment | {"PYTHONPATH": str(checkout)},
        cwd=checkout,
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    )
    found = json.loads(done.stdout)
    links = standin.requests["image"]
    requests = standin.requests.total() - 2 * links
    packed = f" ({standin.packed / 1e6:,.1f} with gzip)" * bool(standin.packed)
    print(
        f"{checkout}: {requests:,} requests and {links:,} for links, "
        f"{standin.sent / 1e6:,.1f} MB{packed}, {found['cpu_s']:.1f} CPU s"
    )
    return requests, standin.sent, found["chosen"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--km", type=float, default=6, help="the side of the square city")
    parser.add_argument("--provider", choices=["panoramax", "mapillary"], default="panoramax")
    parser.add_argument("--gaps", action="store_true", help="leave a gap in every km²")
    parser.add_argument("--against", type=Path, help="another checkout of greenview")
    given = parser.parse_args()
    side_m, kind = int(given.km * 1000), Panoramax if given.provider == "panoramax" else Mapillary
    # In blocks of 800 m, as a job's points lie along a curve that fills the city.
    places = sorted(set(along_streets(side_m, SPACING_M, 25)), key=lambda p: (p[0] // 800, p[1]))
    points = [degrees(*place) for place in places]
    with kind(City(side_m, kind.name_of, given.gaps)) as standin:
        print(f"{len(standin.world.sites):,} pictures, {len(points):,} points")
        requests, sent, chosen = measure(standin, points, Path(__file__).parents[1])
        if given.against:
            their_requests, their_sent, theirs = measure(standin, points, given.against)
            same = sum(a == b for a, b in zip(chosen, theirs, strict=True))
            print(f"requests {requests / their_requests:.1%}, bytes {sent / their_sent:.1%}")
            print(f"{same:,} points chose the same capture")


if __name__ == "__main__":
    main()
