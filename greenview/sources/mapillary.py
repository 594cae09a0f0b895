"""Mapillary's Graph API, version 4."""

import math
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from urllib.parse import quote, urlencode

from greenview.errors import BlockedError
from greenview.imagery.pictures import Camera
from greenview.imagery.tags import believable_date
from greenview.sources.area_search import REFUSED, AreaSearch, Box, Page
from greenview.sources.contract import Capture, Credit, Gate, Provider, Shot, Snap, Wanted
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
from greenview.states import Rejection, State

_FIELDS = (
    "id,geometry,computed_geometry,compass_angle,computed_compass_angle,captured_at,is_pano,"
    "camera_type,camera_parameters,width,height,exif_orientation,creator,computed_rotation"
)
_PAGE, _SMALLEST_PAGE = 2000, 125
# About 55 m. If so small a box is refused, the size of the page is to blame.
_SMALL_BOX_DEG = 0.0005
# Any answer can lack some of its images, so one that is nearly full may have been cut short.
_FULL_SHARE = 0.75
_MOST_SEARCHES = 5
_SEARCHES_TO_BELIEVE_EMPTY = 3
# The size that serves, then what to take where it is missing.
_SIZES = {"1024": ("1024", "2048", "original"), "2048": ("2048", "original", "1024")}

_TOKEN_REFUSED = (102, 190)
_THROTTLED = (4, 17, 32, 613)
_BAD_REQUEST = 100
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


class MapillaryClient:
    def __init__(self, gate: Gate) -> None:
        self._gate = gate
        self._token = required_key("GREENVIEW_MAPILLARY_TOKEN", "a Mapillary client token (free)")
        self._base = base_address("GREENVIEW_MAPILLARY_URL", "https://graph.mapillary.com")
        self._web = Web()
        self._page = _PAGE
        self._areas = AreaSearch(self._search)

    def locate(
        self, points: Sequence[tuple[float, float]], wanted: Wanted
    ) -> list[Snap | Rejection]:
        return self._areas.locate(points, wanted)

    def download(self, locator: str) -> bytes | Rejection:
        image, _, size = locator.rpartition("/")
        outcome = self._download_by_new_link(image, size)
        # Even a new link can be refused as expired, if the API had kept it.
        if isinstance(outcome, Rejection) and outcome.state is State.FAILED:
            return self._download_by_new_link(image, size)
        return outcome

    def _download_by_new_link(self, image: str, size: str) -> bytes | Rejection:
        """Links expire, so a locator holds the image's id and the link is asked for each time."""
        fields = [f"thumb_{each}_url" for each in _SIZES[size]]
        reply, answer = self._get(quote(image, safe=""), {"fields": ",".join(fields)})
        if number_at(answer, "error", "error_subcode") == _IMAGE_GONE:
            return Rejection(State.UNREADABLE, "Mapillary no longer has this image")
        if number_at(answer, "error", "code") == _BAD_REQUEST:
            return Rejection(State.FAILED, f"Mapillary says: {self._complaint(answer)}")
        if text_at(answer, "id") is None:
            raise reply.unavailable()
        for field in fields:
            if link := text_at(answer, field):
                return self._web.get_image(link)
        return Rejection(State.FAILED, "Mapillary has no file for this image yet")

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
        reply, answer = self._get("images", {"bbox": str(box), "fields": _FIELDS, "limit": page})
        images = value_at(answer, "data")
        if reply.status == 200 and isinstance(images, list) and not value_at(answer, "error"):
            return Page(
                list(filter(None, map(_capture, images))), len(images) >= _FULL_SHARE * page
            )
        complaint = self._complaint(answer)
        if reply.oversized or any(words in complaint for words in _TOO_MUCH):
            if box.north - box.south > _SMALL_BOX_DEG or page <= _SMALLEST_PAGE:
                return REFUSED
            self._page = page // 2
            return self._search_once(box)
        if reply.status in (400, 404):
            raise BlockedError(
                f"{reply.host} does not accept the search: {complaint}. "
                "Check GREENVIEW_MAPILLARY_URL and the token's permission to read."
            )
        raise reply.unavailable()

    def _get(self, path: str, parameters: Mapping[str, object]) -> tuple[Reply, object]:
        """Errors come with any HTTP status, 200 included, so the body decides."""
        self._gate()
        reply = self._web.get(
            f"{self._base}/{path}?{urlencode(parameters)}",
            {"Authorization": f"OAuth {self._token}"},
        )
        answer = reply.json()
        code = number_at(answer, "error", "code")
        if code in _THROTTLED:
            raise reply.throttled()
        if code in _TOKEN_REFUSED or reply.status == 401:
            raise BlockedError(
                f"Mapillary refused the token: {self._complaint(answer)}. "
                "Check GREENVIEW_MAPILLARY_TOKEN."
            )
        return reply, answer

    def _complaint(self, answer: object) -> str:
        return quotable(text_at(answer, "error", "message") or "no reason given", self._token)


def _capture(image: object) -> Capture | None:
    identifier = text_at(image, "id")
    at = point_at(image, "computed_geometry") or point_at(image, "geometry")
    if identifier is None or at is None:
        return None
    panorama = value_at(image, "is_pano")
    if not isinstance(panorama, bool):
        panorama = text_at(image, "camera_type") in ("spherical", "equirectangular")
    heading = heading_at(image, "computed_compass_angle")
    if heading is None:
        heading = heading_at(image, "compass_angle")
    if panorama:
        shot = Shot(f"{identifier}/2048", Camera("panorama", heading, None, None, *tilt_of(image)))
    else:
        shot = Shot(f"{identifier}/1024", Camera("flat", heading, lens_of(image)))
    return Capture(
        id=identifier,
        latitude=at[0],
        longitude=at[1],
        taken=_taken(number_at(image, "captured_at")),
        panorama=panorama,
        author=text_at(image, "creator", "username"),
        licence="CC-BY-SA-4.0",
        shots=(shot,),
    )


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
