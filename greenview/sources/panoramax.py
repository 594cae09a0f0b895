"""Panoramax: the federation of all instances, or one instance."""

from collections.abc import Iterable, Mapping, Sequence
from urllib.parse import urlencode

from greenview.errors import BlockedError
from greenview.imagery.pictures import Camera, SphereCrop
from greenview.imagery.tags import believable_date
from greenview.sources.area_search import REFUSED, Listing, LookupClient, Page
from greenview.sources.contract import Capture, Credit, Gate, Provider, Shot
from greenview.sources.http import (
    TimedOutError,
    Web,
    base_address,
    heading_at,
    number_at,
    point_at,
    quotable,
    resolve_link,
    text_at,
    value_at,
)
from greenview.sources.vector_tiles import Box, Square, read_points
from greenview.states import Rejection, State

# Each item carries its whole EXIF, so this many make about 4 MB.
_PAGE = 500


class Panoramax(Provider):
    credit = Credit("Panoramax", "Panoramax (panoramax.fr)")
    stored_image_bytes = 400_000
    # No limit is documented, and volunteers run the servers.
    requests_per_s = 2.0
    parallel_requests = 8
    points_per_search = 256

    def connect(self, gate: Gate) -> "PanoramaxClient":
        return PanoramaxClient(gate)

    def host_of(self, locator: str) -> str:
        link = locator.partition(" ")[2]
        return "/".join(link.split("/")[:3]) + "/"


class PanoramaxClient(LookupClient):
    """Sends only `bbox`, `ids` and `limit`, which the federation and instances treat alike."""

    zoom = 15

    def __init__(self, gate: Gate) -> None:
        super().__init__()
        self._gate = gate
        self._base = base_address("GREENVIEW_PANORAMAX_URL", "https://api.panoramax.xyz/api")
        self._web = Web()

    def download(self, locator: str) -> bytes | Rejection:
        """A locator is an id and its link. Links last, so the API is asked only if one fails."""
        picture, _, link = locator.partition(" ")
        outcome = self._web.get_image(link)
        if isinstance(outcome, bytes):
            return outcome
        for item in self._items({"ids": picture, "limit": 1}) or []:
            if text_at(item, "id") == picture:
                new_link = self._link(item)
                return outcome if new_link in (None, link) else self._web.get_image(str(new_link))
        return Rejection(State.UNREADABLE, "Panoramax no longer has this picture")

    def _list(self, square: Square, uncorrected: bool) -> Listing | None:
        self._gate()
        reply = self._web.get(f"{self._base}/map/{square}.mvt")
        if reply.status == 429:
            raise reply.throttled()
        # A 404 may mean an empty square or a server without tiles, which a search tells apart.
        if (tile := read_points(reply, square, "pictures", ["id", "ts", "type"])) is None:
            return None
        panoramas = tile["type"] == "equirectangular"
        return Listing(tile["id"], tile["latitude"], tile["longitude"], tile["ts"], panoramas)

    def _describe(self, ids: Sequence[str]) -> Iterable[Capture]:
        # A picture that is in several sequences comes once for each.
        items = self._items({"ids": ",".join(ids), "limit": _PAGE})
        if items is None:
            raise TimedOutError("Panoramax's description of a picture is too large to fetch.")
        return filter(None, map(self._capture, items))

    def _search(self, box: Box) -> Page:
        items = self._items({"bbox": str(box), "limit": _PAGE})
        if items is None:
            return REFUSED
        return Page(list(filter(None, map(self._capture, items))), len(items) >= _PAGE)

    def _items(self, parameters: Mapping[str, object]) -> list[object] | None:
        """A search's items, or None if they are too large to take."""
        self._gate()
        reply = self._web.get(f"{self._base}/search?{urlencode(parameters, safe=',')}")
        if reply.oversized:
            return None
        answer = reply.json()
        items = value_at(answer, "features")
        if reply.status == 200 and isinstance(items, list):
            return items
        if reply.status in (301, 308, 400, 401, 404):
            complaint = quotable(text_at(answer, "message") or f"HTTP {reply.status}")
            raise BlockedError(
                f"{reply.host} does not accept the search: {complaint}. "
                "Check GREENVIEW_PANORAMAX_URL, which usually ends in /api."
            )
        raise reply.unavailable()

    def _link(self, item: object) -> str | None:
        # Never the thumbnail: a panorama's is a crop of its centre.
        link = text_at(item, "assets", "sd", "href") or text_at(item, "assets", "hd", "href")
        return link and resolve_link(f"{self._base}/search", link)

    def _capture(self, item: object) -> Capture | None:
        identifier, at, link = text_at(item, "id"), point_at(item, "geometry"), self._link(item)
        if identifier is None or at is None or link is None:
            return None
        properties = value_at(item, "properties")
        camera = _camera(properties)
        return Capture(
            id=identifier,
            latitude=at[0],
            longitude=at[1],
            taken=believable_date(text_at(properties, "datetime")),
            panorama=camera.projection == "panorama",
            author=_author(item),
            licence=text_at(properties, "license"),
            shots=(Shot(f"{identifier} {link}", camera),),
        )


def _author(item: object) -> str | None:
    """Everyone credited, such as the account and the photographer, each once."""
    providers = value_at(item, "providers")
    names = [text_at(each, "name") for each in providers] if isinstance(providers, list) else []
    names.append(text_at(item, "properties", "geovisio:producer"))
    distinct: dict[str, str] = {}
    for name in filter(None, names):
        distinct.setdefault(name.casefold(), name)
    return ", ".join(distinct.values()) or None


def _camera(properties: object) -> Camera:
    heading = heading_at(properties, "view:azimuth")
    optics = value_at(properties, "pers:interior_orientation")
    fov = number_at(optics, "field_of_view")
    # They have the meaning of GPano's pose.
    pitch, roll = (number_at(properties, f"pers:{name}") or 0.0 for name in ("pitch", "roll"))
    if fov == 360:
        crop = _crop(optics)
        heading = _centre_bearing(properties, heading, levelled=bool(pitch and roll))
        if crop and heading is not None:
            # The bearing is that of the full sphere's centre, and a camera's that of the picture's.
            heading = (heading + 360 * (crop.left + crop.width / 2 - 0.5)) % 360
        return Camera("panorama", heading, None, crop, pitch, roll)
    device = text_at(optics, "camera_model")
    if fov is None:
        return Camera("flat", heading, None, None, pitch, roll, guessed=True, device=device)
    return Camera("flat", heading, fov if 0 < fov < 180 else None, device=device)


def _centre_bearing(properties: object, azimuth: float | None, *, levelled: bool) -> float | None:
    """`pers:yaw` is a copy of the file's own bearing, or a turn that somebody gave the sphere."""
    if not (yaw := number_at(properties, "pers:yaw")):
        return azimuth
    if yaw == number_at(properties, "exif", "Xmp.GPano.PoseHeadingDegrees"):
        # The server never reads its azimuth from this tag, and may have taken the way of travel.
        return yaw % 360
    # Panoramax's viewer shows the column at this angle as the azimuth, but only if it levels too.
    return (azimuth - yaw) % 360 if levelled and azimuth is not None else azimuth


def _crop(optics: object) -> SphereCrop | None:
    """`visible_area` holds the margins, in pixels, that a partial panorama lacks."""
    width, height = (number_at(optics, "sensor_array_dimensions", n) or 0 for n in range(2))
    left, top, right, bottom = margins = [
        number_at(optics, "visible_area", n) or 0 for n in range(4)
    ]
    if not any(margins) or min(margins) < 0 or left + right >= width or top + bottom >= height:
        return None
    return SphereCrop(
        left / width, top / height, 1 - (left + right) / width, 1 - (top + bottom) / height
    )
