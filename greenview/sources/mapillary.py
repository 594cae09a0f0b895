"""Mapillary's Graph API, version 4."""

import logging
import math
import threading
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from urllib.parse import quote, urlencode

import numpy as np

from greenview.errors import BlockedError, UnavailableError
from greenview.imagery.pictures import Camera
from greenview.imagery.tags import believable_date
from greenview.sources.area_search import REFUSED, AreaClient, Listing, Page
from greenview.sources.contract import Capture, Credit, Details, Gate, Provider, Shot
from greenview.sources.http import (
    Reply,
    Web,
    base_address,
    heading_at,
    number_at,
    point_at,
    quotable,
    required_key,
    text_at,
    value_at,
)
from greenview.sources.vector_tiles import Box, Square, as_in_tile, read_points
from greenview.states import Rejection, State

log = logging.getLogger(__name__)

# A search asks for no more than a tile has. The rest comes with the link to a picture's file.
_LISTED = "id,geometry,computed_geometry,captured_at,is_pano"
_DETAILS = "creator,compass_angle,computed_compass_angle"
_POSE, _LENS = "computed_rotation", "camera_type,camera_parameters,width,height,exif_orientation"
_PAGE, _SMALLEST_PAGE = 2000, 125
# About 55 m. If so small a box is refused, the size of the page is to blame.
_SMALL_BOX_DEG = 0.0005
# Any answer can lack some of its images, so one that is nearly full may have been cut short.
_FULL_SHARE = 0.75
_MOST_SEARCHES = 5
_SEARCHES_TO_BELIEVE_EMPTY = 3
_FLAT, _PANORAMA = "1024", "2048"
# What to take where the size that serves is missing.
_OTHER_SIZES = {_FLAT: ("2048", "original"), _PANORAMA: ("original", "1024")}
_ANY_FLAT, _ANY_PANORAMA = Camera("flat"), Camera("panorama")

_GRAPH_URL, _TILES_URL = "https://graph.mapillary.com", "https://tiles.mapillary.com"
# Mapillary has blocked a network address after 5,000 tiles in a day, and none below 7,000 in two.
_TILES_PER_DAY = 1500

_TOKEN_REFUSED = (102, 190)
_NO_PERMISSION = (10, 200)
_THROTTLED = (4, 17, 32, 613)
_IMAGE_GONE = 33
_TOO_MUCH = ("reduce the amount of data", "area is too large")


class Mapillary(Provider):
    credit = Credit("Mapillary", "Mapillary (mapillary.com)")
    # Mapillary allows 166 searches.
    requests_per_s = 150.0
    parallel_requests = 32
    points_per_search = 256

    def connect(self, gate: Gate) -> "MapillaryClient":
        return MapillaryClient(gate)


class MapillaryClient(AreaClient):
    zoom = 14
    lists_uncorrected_apart = True

    def __init__(self, gate: Gate) -> None:
        super().__init__()
        self._gate = gate
        self._token = required_key("GREENVIEW_MAPILLARY_TOKEN", "a Mapillary client token (free)")
        self._base = base_address("GREENVIEW_MAPILLARY_URL", _GRAPH_URL)
        # A token that is meant for another address goes nowhere else.
        self._tiles = _TILES_URL if self._base == _GRAPH_URL else self._base
        self._one_tile, self._warned = threading.Lock(), False
        self._last = threading.local()
        self._web = Web()
        self._page = _PAGE

    def download(self, locator: str) -> bytes | Rejection:
        outcome = self._download_by_new_link(locator)
        # Even a new link can be refused as expired, if the API had kept it.
        if isinstance(outcome, Rejection) and outcome.state is State.FAILED:
            return self._download_by_new_link(locator)
        return outcome

    def describe(self, locator: str) -> Details | Rejection:
        last, answer = getattr(self._last, "entity", (None, None))
        if last != locator and isinstance(answer := self._entity(locator, ()), Rejection):
            return answer
        return _details(answer, panorama=locator.endswith(_PANORAMA))

    def _download_by_new_link(self, locator: str) -> bytes | Rejection:
        """Links expire, so a locator holds the image's id and the link is asked for each time."""
        size = locator.rpartition("/")[2]
        for sizes in ((size,), _OTHER_SIZES[size]):
            links = [f"thumb_{each}_url" for each in sizes]
            if isinstance(answer := self._entity(locator, links), Rejection):
                return answer
            for field in links:
                if link := text_at(answer, field):
                    return self._web.get_image(link)
        return Rejection(State.FAILED, "Mapillary has no file for this image yet")

    def _entity(self, locator: str, links: Sequence[str]) -> object:
        image, _, size = locator.rpartition("/")
        fields = ",".join([*links, _DETAILS, _POSE if size == _PANORAMA else _LENS])
        reply, answer = self._get(quote(image, safe=""), {"fields": fields})
        if _is_gone(answer):
            return Rejection(State.UNREADABLE, "Mapillary no longer has this image")
        if text_at(answer, "id") is None:
            raise self._unavailable(reply, answer)
        self._last.entity = locator, answer
        return answer

    def _list(self, square: Square, uncorrected: bool) -> Listing | None:
        reply = self._get_tile("mly1_public" if uncorrected else "mly1_computed_public", square)
        tile = reply and read_points(reply, square, "image", ["id", "captured_at", "is_pano"])
        if tile is None:
            return None
        epoch_ms = np.nan_to_num(tile["captured_at"].astype(float)).astype(np.int64)
        days = np.datetime_as_string(epoch_ms.astype("datetime64[ms]"), unit="D")
        place = as_in_tile(self.zoom, tile["latitude"], tile["longitude"])
        return Listing(tile["id"], *place, days, tile["is_pano"] == 1)

    def _listed(self, capture: Capture) -> Capture:
        size, camera = (_PANORAMA, _ANY_PANORAMA) if capture.panorama else (_FLAT, _ANY_FLAT)
        shot = Shot(f"{capture.id}/{size}", camera)
        return replace(capture, licence="CC-BY-SA-4.0", shots=(shot,))

    def _get_tile(self, tile_set: str, square: Square) -> Reply | None:
        """One at a time, and none for a day after a block: asking again may lengthen it."""
        with self._one_tile:
            if not self._gate.take_tile(_TILES_PER_DAY):
                if not self._warned:
                    log.warning(
                        "Mapillary allows no more tiles for now, so it is searched instead."
                    )
                self._warned = True
                return None
            token = urlencode({"access_token": self._token})
            reply = self._web.get(f"{self._tiles}/maps/vtp/{tile_set}/2/{square}?{token}")
            # A block is a redirect to the login page. A refused token must not cost a day.
            if 300 <= reply.status < 400 or reply.status == 429:
                self._gate.stop_tiles()
        return reply

    def _search(self, box: Box) -> Page:
        """The same search gives different images each time, so repeat it until it adds none."""
        found: dict[str, Capture] = {}
        for searches in range(1, _MOST_SEARCHES + 1):
            page = self._search_once(box)
            if page.full:
                return page
            known = len(found)
            found.update((capture.id, capture) for capture in page.captures)
            if page.captures and len(found) == known:
                break
            if not found and searches == _SEARCHES_TO_BELIEVE_EMPTY:
                break
        return Page(list(found.values()), full=False)

    def _search_once(self, box: Box) -> Page:
        page = self._page
        reply, answer = self._get("images", {"bbox": str(box), "fields": _LISTED, "limit": page})
        images = value_at(answer, "data")
        if reply.status == 200 and isinstance(images, list) and not value_at(answer, "error"):
            found = map(self._listed, filter(None, map(_capture, images)))
            return Page(list(found), len(images) >= _FULL_SHARE * page)
        if reply.oversized or any(words in self._complaint(answer) for words in _TOO_MUCH):
            if box.north - box.south > _SMALL_BOX_DEG or page <= _SMALLEST_PAGE:
                return REFUSED
            self._page = page // 2
            return self._search_once(box)
        if reply.status == 404 or _is_gone(answer):
            raise BlockedError(
                f"{reply.host} does not accept the search: {self._complaint(answer)}. "
                "Check GREENVIEW_MAPILLARY_URL."
            )
        raise self._unavailable(reply, answer)

    def _unavailable(self, reply: Reply, answer: object) -> UnavailableError:
        """Good requests get a 400 now and then, and only some of those say that they will pass."""
        says = f"says: {self._complaint(answer)}" if reply.status == 400 else None
        return reply.unavailable(says)

    def _get(self, path: str, parameters: Mapping[str, object]) -> tuple[Reply, object]:
        """Errors come with any HTTP status, 200 included, so the body decides."""
        self._gate()
        reply = self._web.get(
            f"{self._base}/{path}?{urlencode(parameters, safe=',')}",
            {"Authorization": f"OAuth {self._token}"},
        )
        answer = reply.json()
        code = number_at(answer, "error", "code")
        if code in _THROTTLED:
            raise reply.throttled()
        if code in (*_TOKEN_REFUSED, *_NO_PERMISSION) or reply.status == 401:
            raise BlockedError(
                f"Mapillary refused the token: {self._complaint(answer)}. "
                "Check GREENVIEW_MAPILLARY_TOKEN."
            )
        return reply, answer

    def _complaint(self, answer: object) -> str:
        return quotable(text_at(answer, "error", "message") or "no reason given", self._token)


def _is_gone(answer: object) -> bool:
    passing = value_at(answer, "error", "is_transient") is True
    return number_at(answer, "error", "error_subcode") == _IMAGE_GONE and not passing


def _capture(image: object) -> Capture | None:
    identifier, corrected = text_at(image, "id"), point_at(image, "computed_geometry")
    if identifier is None or (at := corrected or point_at(image, "geometry")) is None:
        return None
    latitude, longitude = map(float, as_in_tile(MapillaryClient.zoom, *at))
    kind = _taken(number_at(image, "captured_at")), value_at(image, "is_pano") is True
    return Capture(identifier, latitude, longitude, *kind, None, None, (), bool(corrected))


def _details(image: object, *, panorama: bool) -> Details:
    heading = heading_at(image, "computed_compass_angle")
    if heading is None:
        heading = heading_at(image, "compass_angle")
    if panorama:
        camera = Camera("panorama", heading, None, None, *tilt_of(image))
    else:
        camera = Camera("flat", heading, lens_of(image))
    return Details(text_at(image, "creator", "username"), camera)


def tilt_of(image: object) -> tuple[float, float]:
    """Give the pitch and the roll, from the rotation that Mapillary worked out for a picture.

    That is a vector along an axis, as long as the angle about it. It takes east, north and up to
    the camera's right, down and ahead.
    """
    x, y, z = (number_at(image, "computed_rotation", n) or 0.0 for n in range(3))
    if not (angle := math.hypot(x, y, z)):
        return 0.0, 0.0
    x, y, z, sin, cos = x / angle, y / angle, z / angle, math.sin(angle), math.cos(angle)
    # Where the world's up lies, for the camera.
    right, down, ahead = (z * (1 - cos) * a + b for a, b in ((x, y * sin), (y, -x * sin), (z, cos)))
    pitch, roll = math.atan2(ahead, math.hypot(right, down)), math.atan2(-right, -down)
    return round(math.degrees(pitch), 2), round(math.degrees(roll), 2)


def _taken(epoch_ms: float | None) -> str | None:
    try:
        moment = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(milliseconds=epoch_ms or 0)
    except OverflowError:
        return None
    return believable_date(moment.date().isoformat())


def lens_of(image: object) -> float | None:
    """Horizontal field of view. The focal length is given as a fraction of the longer side."""
    focal = number_at(image, "camera_parameters", 0) or 0
    width, height = number_at(image, "width") or 0, number_at(image, "height") or 0
    # The sizes of a photo that is stored on its side may be from before or after turning it.
    on_its_side = (number_at(image, "exif_orientation") or 1) > 4
    if min(focal, width, height) <= 0 or on_its_side:
        return None
    if text_at(image, "camera_type") == "fisheye":
        # It grows with the angle and not its tangent. This lens agrees with it 30° from the axis.
        focal *= math.radians(30) / math.tan(math.radians(30))
    return math.degrees(2 * math.atan(0.5 * width / max(width, height) / focal))
