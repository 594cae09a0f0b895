"""A stand-in for Mapillary's Graph API, its tiles and its image host."""

from collections import defaultdict
from datetime import datetime
from itertools import islice
from typing import Any

from scipy.spatial.transform import Rotation

from tests.standins.server import Request, Response, json_response
from tests.standins.standin import Fault, StandIn
from tests.standins.tiles import box_of, tile
from tests.standins.world import Site, draws

TOKEN = "MLY|1234|stand-in-token"
_CREATOR = 100_000_000_000_077


def _error(status: int, code: int, message: str, **more: object) -> Response:
    error = {"message": message, "type": "MLYApiException", "code": code, "fbtrace_id": "A1b2"}
    return json_response({"error": error | more}, status)


def _rotation(site: Site) -> list[float]:
    """From east, north and up to the camera's right, down and ahead."""
    pose = Rotation.from_euler("ZXY", [-site.heading_deg, site.pitch_deg, site.roll_deg], True)
    turn = (pose * Rotation.from_euler("x", -90, degrees=True)).inv().as_rotvec()
    return [round(part, 13) for part in turn.tolist()]


class MapillaryStandIn(StandIn):
    """Images are named by their id. Replies and tiles have the real fields, with as many digits.

    A sparse site was never reconstructed, so the tiles of computed positions lack it.

    A box with more than `refuses_over` images is refused, as is a `limit` over `largest_limit`.
    A search leaves out each image with the
    chance `instability`, and the next `empty_answers` searches find nothing. The next
    `stale_links` links have expired when they are given. A bad token gets `refusal_status`.
    """

    name = "mapillary"
    refuses_over = 3000
    largest_limit = 2000
    instability = 0.0
    empty_answers = 0
    stale_links = 0
    refusal_status = 500
    _day = 1

    @property
    def environment(self) -> dict[str, str]:
        return {"GREENVIEW_MAPILLARY_URL": self.api.url, "GREENVIEW_MAPILLARY_TOKEN": TOKEN}

    def expire_links(self) -> None:
        """Let every link that was given so far expire."""
        self._day += 1

    def _kind(self, request: Request) -> str:
        if request.path.startswith("/cdn/"):
            return "image"
        if request.path.startswith("/maps/vtp/"):
            return "tile"
        return "search" if "bbox" in request.query else "lookup"

    def _reply(self, kind: str, request: Request) -> Response:
        if kind == "image":
            return self._file(request)
        if kind == "tile":
            return self._tile(request)
        if request.headers.get("authorization") != f"OAuth {TOKEN}":
            return self._complain(kind, "refused key")
        fields = {"id", *request.query.get("fields", "").split(",")}
        if request.path == "/images":
            return self._search(request.query, fields)
        site = self.world.site(request.path[1:])
        if site is None or site.id in self.gone:
            return _error(400, 100, "Unsupported get request.", error_subcode=33)
        return json_response(self._describe(site, fields))

    def _complain(self, kind: str, fault: Fault) -> Response:
        if kind == "image":
            return Response(429 if fault == "throttle" else 503)
        if fault == "throttle":
            return _error(403, 4, "Application request limit reached", is_transient=True)
        if fault == "outage":
            return _error(500, 2, "Service temporarily unavailable", is_transient=True)
        return _error(self.refusal_status, 190, f"Invalid OAuth 2.0 Access Token {TOKEN}")

    def _search(self, query: dict[str, str], fields: set[str]) -> Response:
        west, south, east, north = map(float, query["bbox"].split(","))
        if (east - west) * (north - south) > 0.01:
            return _error(500, 1, "Bounding box area is too large")
        sites = list(islice(self.world.within((west, south, east, north)), self.refuses_over + 1))
        if len(sites) > self.refuses_over or int(query.get("limit", 2000)) > self.largest_limit:
            return _error(500, 1, "Please reduce the amount of data you're asking for")
        with self._lock:
            sites = sites[: int(query.get("limit", 2000))]
            sites = [site for site in sites if self._random.random() >= self.instability]
            if self.empty_answers:
                self.empty_answers, sites = self.empty_answers - 1, []
        return json_response({"data": [self._describe(site, fields) for site in sites]})

    def _tile(self, request: Request) -> Response:
        if request.query.get("access_token") != TOKEN:
            return self._complain("tile", "refused key")
        name, _, *place = request.path.split("/")[3:]
        square, images, sequences = [*map(int, place)], [], defaultdict(list)
        position = "computed_geometry" if name == "mly1_computed_public" else "geometry"
        for site in self.world.within(box_of(*square)) if square[0] == 14 else ():
            image = self._entity(site)
            if position in image:
                properties = {
                    "id": int(site.id),
                    "captured_at": image.get("captured_at", 0),
                    "compass_angle": float(site.heading_deg),
                    "is_pano": site.panorama,
                    "sequence_id": f"{site.author}{site.taken}".encode().hex()[-22:],
                    "creator_id": _CREATOR,
                    "organization_id": _CREATOR + 1,
                    "quality_score": draws(site.id)[1],
                    "foot": False,
                }
                images.append(([image[position]["coordinates"][::-1]], properties))
                sequences[properties["sequence_id"]].append(images[-1])
        lines = [
            ([at for (at,), _ in its], its[0][1] | {"id": key, "image_id": its[0][1]["id"]})
            for key, its in sequences.items()
            if len(its) > 1
        ]
        return tile(*square, numbered=True, sequence=lines, image=images)

    def _describe(self, site: Site, fields: set[str]) -> dict[str, Any]:
        image = self._entity(site)
        if "computed_rotation" in fields and not site.sparse:
            image["computed_rotation"] = _rotation(site)
        if any(field.startswith("thumb_") for field in fields):
            image |= self._links(site)
        return {field: value for field, value in image.items() if field in fields}

    def _entity(self, site: Site) -> dict[str, Any]:
        def point(north_deg: float) -> dict[str, Any]:
            at = [round(site.longitude, 12), round(site.latitude + north_deg, 12)]
            return {"type": "Point", "coordinates": at}

        image: dict[str, Any] = {"id": site.id, "geometry": point(0), "is_pano": site.panorama}
        if site.sparse:
            return image
        taken = datetime.fromisoformat(f"{site.taken or '1970-01-01'}T12:00+00:00")
        if not site.panorama:
            image["camera_parameters"] = [0.5, -6.6499673206348e-05, -3.8067681992196e-05]
        return image | {
            "geometry": point(0.00003),
            "computed_geometry": point(0),
            "compass_angle": round((site.heading_deg + 20) % 360, 11),
            "computed_compass_angle": round(site.heading_deg, 11),
            "captured_at": int(taken.timestamp() * 1000) + int(site.id) % 3_600_000,
            "camera_type": "spherical" if site.panorama else "perspective",
            "width": 4000,
            "height": 2000 if site.panorama else 3000,
            "exif_orientation": 1,
            "creator": {"username": site.author, "id": str(_CREATOR)},
        }

    def _links(self, site: Site) -> dict[str, str]:
        with self._lock:
            day = 0 if self.stale_links else self._day
            self.stale_links = max(self.stale_links - 1, 0)
        sizes = ("original",) if site.sparse else ("256", "1024", "2048", "original")
        return {
            f"thumb_{size}_url": f"{self.assets.url}/cdn/{site.id}/{size}.jpg?oe={day:X}"
            for size in sizes
        }

    def _file(self, request: Request) -> Response:
        if int(request.query["oe"], 16) < self._day:
            return Response(403, b"URL signature expired")
        site = self.world.site(request.path.split("/")[2])
        return self._image(site.id, site) if site else Response(404)
