"""A stand-in for the Street View Static API.

`python -m tests.standins.google` runs it as its own process. That prints its environment as one
line of JSON, serves until its standard input closes, and then prints its counters as another.
"""

import argparse
import base64
import hashlib
import hmac
import json
import sys
import threading
from functools import cache
from pathlib import Path

from PIL import Image

from tests.standins.server import Request, Response, json_response
from tests.standins.standin import Fault, StandIn, drawn_photo, jpeg
from tests.standins.world import KYOTO, Site, World, draws

KEY = "stand-in-google-key"
SECRET = base64.urlsafe_b64encode(b"\xfb\xff stand-in secret").decode()
_ANOTHER_CONTINENT = Site("far-away", -33.9249, 18.4241)
# Drawing every view would take longer than scoring it. Four of these still tell captures apart.
_DRAWN_VIEWS = 24
_DRAWING = threading.Lock()
_REJECTED = "The Google Maps Platform server rejected your request. "


@cache
def grey_picture() -> bytes:
    return jpeg(Image.new("RGB", (640, 640), (228, 227, 223)))


class GoogleStandIn(StandIn):
    """Like the real one, it looks twice as far as the radius asked for.

    `strays` is the share of locations answered from another continent. Panoramas in `grey` give
    the "no imagery" picture with HTTP 200, whatever was asked. Images are named `ID/HEADING`.
    """

    name = "google"
    strays = 0.0
    grey: frozenset[str] = frozenset()

    @property
    def environment(self) -> dict[str, str]:
        return {
            "GREENVIEW_GOOGLE_URL": f"{self.api.url}/maps/api",
            "GREENVIEW_GOOGLE_KEY": KEY,
            "GREENVIEW_GOOGLE_SECRET": SECRET,
        }

    def _kind(self, request: Request) -> str:
        return "search" if request.path.endswith("/metadata") else "image"

    def _reply(self, kind: str, request: Request) -> Response:
        if request.path.removesuffix("/metadata") != "/maps/api/streetview":
            return Response(404, b"<html>Not found</html>", "text/html")
        if request.query.get("key") != KEY or _is_badly_signed(request):
            return self._complain(kind, "refused key")
        return self._metadata(request.query) if kind == "search" else self._view(request.query)

    def _complain(self, kind: str, fault: Fault) -> Response:
        refusal = f"The provided API key is invalid: {KEY}"
        if kind == "search":
            status = {"throttle": "OVER_QUERY_LIMIT", "outage": "UNKNOWN_ERROR"}.get(fault)
            denied = {"status": "REQUEST_DENIED", "error_message": refusal}
            return json_response({"status": status} if status else denied)
        if fault == "throttle":
            return Response(403, grey_picture(), "image/jpeg")
        if fault == "outage":
            return Response(503, b"<html>Try again</html>", "text/html")
        return Response(403, (_REJECTED + refusal).encode())

    def _metadata(self, query: dict[str, str]) -> Response:
        if "location" not in query or not query.get("radius", "50").isdecimal():
            return json_response({"status": "INVALID_REQUEST"})
        latitude, longitude = map(float, query["location"].split(","))
        site = self.world.nearest(latitude, longitude, 2 * int(query.get("radius", 50)))
        if self.strays and draws(query["location"])[0] < self.strays:
            site = _ANOTHER_CONTINENT
        if site is None:
            return json_response({"status": "ZERO_RESULTS"})
        metadata = {
            "status": "OK",
            "pano_id": site.id,
            "location": {"lat": site.latitude, "lng": site.longitude},
        }
        if not site.sparse:
            metadata["copyright"] = "© Google"
            metadata |= {"date": site.taken[:7]} if site.taken else {}
        return json_response(metadata)

    def _view(self, query: dict[str, str]) -> Response:
        if "size" not in query:
            return Response(400, (_REJECTED + "Missing the 'size' parameter.").encode())
        site = self.world.site(query.get("pano", ""))
        if site and site.id not in self.gone and site.id not in self.grey:
            return self._image(f"{site.id}/{query.get('heading')}", site)
        if query.get("return_error_code") == "true" and query.get("pano") not in self.grey:
            return Response(404)
        return Response(200, grey_picture(), "image/jpeg")

    def _photo(self, name: str, site: Site) -> bytes:
        # The first requests arrive together, and each would draw the same views.
        with _DRAWING:
            return drawn_photo(f"view {int(draws(name)[0] * _DRAWN_VIEWS)}", (640, 640))


def _is_badly_signed(request: Request) -> bool:
    signed, _, signature = request.target.partition("&signature=")
    digest = hmac.new(base64.urlsafe_b64decode(SECRET), signed.encode(), hashlib.sha1).digest()
    return bool(signature) and signature != base64.urlsafe_b64encode(digest).decode()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--box", type=float, nargs=4, default=KYOTO, metavar=tuple("WSEN"))
    parser.add_argument("--spacing-m", type=float, default=25)
    parser.add_argument("--coverage", type=float, default=1.0)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--delay-s", type=float, default=0.1)
    parser.add_argument("--flakiness", type=float, default=0.0)
    parser.add_argument("--strays", type=float, default=0.0)
    parser.add_argument("--photos", type=Path, help="a folder of JPEG files to serve")
    given = parser.parse_args()
    files = sorted(given.photos.rglob("*.jpg")) if given.photos else []
    with GoogleStandIn(
        World(given.box, seed=given.seed, spacing_m=given.spacing_m, coverage=given.coverage),
        photos=[file.read_bytes() for file in files],
        delay_s=given.delay_s,
        flakiness=given.flakiness,
        seed=given.seed,
    ) as google:
        google.strays = given.strays
        print(json.dumps(google.environment), flush=True)
        sys.stdin.read()
    images, downloads = len(google.downloads), google.downloads.total()
    print(json.dumps({"requests": google.requests, "images": images, "downloads": downloads}))


if __name__ == "__main__":
    main()
