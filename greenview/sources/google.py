"""Google's Street View Static API, used as Kameoka et al. (2022) used it."""

import base64
import hmac
import math
from collections.abc import Mapping, Sequence
from typing import ClassVar
from urllib.parse import urlencode, urlsplit

from greenview.errors import BlockedError
from greenview.imagery.pictures import Camera
from greenview.imagery.tags import believable_date
from greenview.sources.contract import Capture, Gate, Shot, Snap, Wanted, choose, measure
from greenview.sources.http import (
    DEFAULT_LIMITS,
    Limits,
    Reply,
    Web,
    base_address,
    number_at,
    optional_key,
    position,
    quotable,
    required_key,
    text_at,
)
from greenview.states import Rejection, State

_HEADINGS_DEG = (0, 90, 180, 270)
_FOV_DEG = 90
_REFUSAL = b"The Google Maps Platform server rejected your request."
# (first image of the month, last image, US dollars per 1,000), from the price list of June 2026.
_PRICE_TIERS = ((10_000, 100_000, 7.00), (100_000, 500_000, 5.60), (500_000, math.inf, 4.20))


def cost_usd(images: int, price_per_1000: float | None = None) -> float:
    """The list price of a month's images, the first 10,000 free, or all at one agreed price."""
    if price_per_1000 is not None:
        return images * price_per_1000 / 1000
    return sum(max(min(images, last) - first, 0) * usd / 1000 for first, last, usd in _PRICE_TIERS)


def signature(path_and_query: str, secret: bytes) -> str:
    return base64.urlsafe_b64encode(hmac.digest(secret, path_and_query.encode(), "sha1")).decode()


class Google:
    name: ClassVar[str] = "google"
    billed: ClassVar[bool] = True
    # Google allows 500.
    requests_per_s: ClassVar[float] = 400.0
    parallel_requests: ClassVar[int] = 64
    points_per_search: ClassVar[int] = 1
    images_per_capture: ClassVar[int] = len(_HEADINGS_DEG)
    typical_image_bytes: ClassVar[int] = 70_000

    def __init__(self, gate: Gate, limits: Limits = DEFAULT_LIMITS) -> None:
        self._gate = gate
        self._key = required_key("GREENVIEW_GOOGLE_KEY", "a Street View Static API key")
        self._secret = _signing_secret()
        base = urlsplit(
            base_address("GREENVIEW_GOOGLE_URL", "https://maps.googleapis.com/maps/api")
        )
        self._origin, self._path = f"{base.scheme}://{base.netloc}", f"{base.path}/streetview"
        self._web = Web(limits)

    def locate(
        self, points: Sequence[tuple[float, float]], wanted: Wanted
    ) -> list[Snap | Rejection]:
        return [self._locate_one(point, wanted) for point in points]

    def download(self, locator: str) -> bytes | Rejection:
        panorama, _, heading = locator.rpartition("/")
        view = {"size": "640x640", "heading": heading, "fov": _FOV_DEG, "pitch": 0}
        reply = self._get("", {"pano": panorama, **view, "return_error_code": "true"})
        if reply.status == 403:
            raise reply.throttled("says that the key's quota is used up")
        return reply.image()

    def _locate_one(self, point: tuple[float, float], wanted: Wanted) -> Snap | Rejection:
        location = f"{point[0]:.7f},{point[1]:.7f}"
        radius = math.ceil(wanted.max_distance_m)
        reply = self._get("/metadata", {"location": location, "radius": radius})
        metadata = reply.json()
        match text_at(metadata, "status"):
            case "OK":
                capture = _capture(metadata)
                if capture is None:
                    return Rejection(State.FAILED, "Google gave a panorama no id or no position")
                # Google does not keep to the radius.
                return choose(measure(point, [capture]), wanted)
            case "ZERO_RESULTS" | "NOT_FOUND":
                return choose([], wanted)
            case "INVALID_REQUEST":
                return Rejection(State.FAILED, "Google calls the request for this point invalid")
            case "REQUEST_DENIED":
                raise self._refused(text_at(metadata, "error_message") or "no reason given")
            case "OVER_QUERY_LIMIT":
                raise reply.throttled("says that the key's quota is used up")
        if reply.status == 404:
            raise BlockedError(f"{reply.host} has no Street View API; check GREENVIEW_GOOGLE_URL.")
        raise reply.unavailable()

    def _get(self, endpoint: str, parameters: Mapping[str, object]) -> Reply:
        query = urlencode({**parameters, "source": "outdoor", "key": self._key})
        target = f"{self._path}{endpoint}?{query}"
        if self._secret:
            target += f"&signature={signature(target, self._secret)}"
        self._gate()
        reply = self._web.get(self._origin + target)
        rejected = reply.status == 403 and reply.body.startswith(_REFUSAL)
        if reply.status == 401 or (rejected and b"quota" not in reply.body.lower()):
            raise self._refused(reply.body.removeprefix(_REFUSAL).decode(errors="replace"))
        return reply

    def _refused(self, reason: str) -> BlockedError:
        return BlockedError(
            f"Google refused the key: {quotable(reason, self._key)}. Check GREENVIEW_GOOGLE_KEY "
            "and GREENVIEW_GOOGLE_SECRET, and that the key's project has billing and the "
            "Street View Static API enabled."
        )


def _signing_secret() -> bytes | None:
    secret = optional_key("GREENVIEW_GOOGLE_SECRET")
    if secret is None:
        return None
    try:
        padded = secret.rstrip("=") + "=" * (-len(secret.rstrip("=")) % 4)
        return base64.b64decode(padded, altchars="-_", validate=True)
    except ValueError:
        raise BlockedError(
            "GREENVIEW_GOOGLE_SECRET is not a URL signing secret; copy it again from Google."
        ) from None


def _capture(metadata: object) -> Capture | None:
    panorama = text_at(metadata, "pano_id")
    at = position(number_at(metadata, "location", "lat"), number_at(metadata, "location", "lng"))
    if panorama is None or at is None:
        return None
    return Capture(
        id=panorama,
        latitude=at[0],
        longitude=at[1],
        taken=believable_date(text_at(metadata, "date")),
        panorama=True,
        author=text_at(metadata, "copyright"),
        licence="Google Maps Platform terms",
        shots=tuple(
            Shot(f"{panorama}/{heading}", Camera("flat", float(heading), float(_FOV_DEG)))
            for heading in _HEADINGS_DEG
        ),
    )
