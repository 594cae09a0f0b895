"""A stand-in for Panoramax's search API and tiles, and an image host."""

from itertools import islice
from typing import Any

from tests.standins.server import Request, Response, json_response
from tests.standins.standin import Fault, StandIn
from tests.standins.tiles import box_of, tile
from tests.standins.world import Site


def _error(status: int, message: str) -> Response:
    return json_response({"message": message, "status_code": status}, status)


class PanoramaxStandIn(StandIn):
    """Images are named by their id.

    As the `federation` it ignores `datetime` and links straight to the image host. As an instance
    it applies `datetime`, refuses `filter`, and gives links to itself that redirect.
    """

    name = "panoramax"
    federation = True
    _shelf = 1

    @property
    def environment(self) -> dict[str, str]:
        return {"GREENVIEW_PANORAMAX_URL": f"{self.api.url}/api"}

    def expire_links(self) -> None:
        """Move every file, so that the links that were given so far lead nowhere."""
        self._shelf += 1

    def _kind(self, request: Request) -> str:
        if request.path.endswith(".jpg"):
            return "image"
        if request.path.startswith("/api/map/"):
            return "tile"
        return "lookup" if "ids" in request.query else "search"

    def _reply(self, kind: str, request: Request) -> Response:
        if kind == "image":
            return self._file(request.path)
        if kind == "tile":
            square = [*map(int, request.path.removesuffix(".mvt").split("/")[3:])]
            sites = self.world.within(box_of(*square)) if square[0] == 15 else ()
            return tile(*square, pictures=map(self._listed, sites))
        query = request.query
        limit = int(query.get("limit", 10))
        if request.path != "/api/search":
            return _error(404, "Not found")
        if not 1 <= limit <= 10_000 or ("filter" in query and not self.federation):
            return _error(400, "Unsupported parameter")
        if kind == "lookup":
            ids = [each for each in query["ids"].split(",") if each not in self.gone]
            sites = filter(None, map(self.world.site, ids))
        else:
            sites = self.world.within(tuple(map(float, query["bbox"].split(","))))
        if "datetime" in query and not self.federation:
            start, end = (edge[:10].strip(".") for edge in query["datetime"].split("/"))
            sites = (site for site in sites if start <= (site.taken or "") <= (end or "9999"))
        found = {"features": [self._item(site) for site in islice(sites, limit)], "links": []}
        return json_response(found)._replace(kind="application/geo+json")

    def _complain(self, kind: str, fault: Fault) -> Response:
        if fault == "throttle":
            return Response(429, b"Too many requests", headers={"Retry-After": "1"})
        if fault == "outage":
            return Response(502, b"<html>Bad gateway</html>", "text/html")
        return _error(401, "This instance is private")

    def _listed(self, site: Site) -> tuple[list[tuple[float, float]], dict[str, Any]]:
        taken = "1970-01-01" if site.sparse else site.taken or "0026-01-01"
        properties = {
            "id": site.id,
            "ts": f"{taken} 10:00:00.25+00",
            "heading": int(site.heading_deg),
            "type": "equirectangular" if site.panorama else "flat",
            "first_sequence": site.author,
        }
        return [(site.latitude, site.longitude)], properties

    def _item(self, site: Site) -> dict[str, Any]:
        folder = f"{self.assets.url}/{self._shelf}" if self.federation else "/api/pictures"
        properties: dict[str, Any] = {}
        item = {
            "id": site.id,
            "type": "Feature",
            "geometry": {"type": "Point", "coordinates": [site.longitude, site.latitude]},
            "properties": properties,
            "assets": {
                size: {"href": f"{folder}/{site.id}/{size}.jpg", "type": "image/jpeg"}
                for size in (("hd",) if site.sparse else ("hd", "sd", "thumb"))
            },
        }
        if site.panorama or not site.sparse:
            optics = {"field_of_view": 360 if site.panorama else 90}
            properties["pers:interior_orientation"] = optics
        if not site.sparse:
            item["providers"] = [{"name": site.author}, {"name": site.author.upper()}]
            properties |= {
                "datetime": f"{site.taken or '0026-01-01'}T12:00:00.250000+02:00",
                "view:azimuth": int(site.heading_deg),
                "pers:pitch": site.pitch_deg,
                "pers:roll": site.roll_deg,
                "license": "etalab-2.0",
                "geovisio:producer": site.author,
            }
        return item

    def _file(self, path: str) -> Response:
        *_, shelf, identifier, name = path.split("/")
        if shelf == "pictures":
            link = f"{self.assets.url}/{self._shelf}/{identifier}/{name}"
            return Response(302, b"Found", headers={"Location": link})
        site = self.world.site(identifier)
        if site is None or site.id in self.gone or shelf != str(self._shelf):
            return Response(404, b"No such file")
        return self._image(site.id, site)
