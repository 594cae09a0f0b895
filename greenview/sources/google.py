"""Google's Street View Static API, used as Kameoka et al. (2022) used it."""

import base64
import hmac
import math
from collections.abc import Mapping, Sequence
from urllib.parse import urlencode, urlsplit

from greenview.errors import BlockedError, InputError
from greenview.imagery.pictures import Camera
from greenview.imagery.tags import believable_date
from greenview.settings import JobSettings
from greenview.sources.contract import (
    Capture,
    Credit,
    Gate,
    PriceTier,
    Provider,
    Shot,
    Snap,
    Wanted,
    choose,
    with_distances,
)
from greenview.sources.http import (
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


class Google(Provider):
    credit = Credit("Google", "Google Street View")
    # From the price list of June 2026. A month's first 10,000 images are free.
    price = (
        PriceTier(10_000, 100_000, 7.00),
        PriceTier(100_000, 500_000, 5.60),
        PriceTier(500_000, math.inf, 4.20),
    )
    may_be_shown = False
    stored_image_bytes = 70_000
    # Google allows 500.
    requests_per_s = 400.0
    parallel_requests = 64
    images_per_capture = len(_HEADINGS_DEG)

    def connect(self, gate: Gate) -> "GoogleClient":
        return GoogleClient(gate)

    def check_options(self, settings: JobSettings) -> None:
        super().check_options(settings)
        if settings.views != "compass":
            raise InputError("Google gives four views, not the whole sphere; leave out --views")
        if settings.projection == "panorama":
            raise InputError("Google gives flat views; leave out --projection")

    def check_start(self, settings: JobSettings) -> None:
        if not settings.have_google_licence:
            raise InputError(
                "Google's standard terms forbid downloading Street View images and deriving an "
                "index from them, also for research. If you have a contract with Google that "
                "allows it, add --have-google-licence. Otherwise use panoramax or mapillary."
            )
        super().check_start(settings)


class GoogleClient:
    def __init__(self, gate: Gate) -> None:
        self._gate = gate
        self._key = required_key("GREENVIEW_GOOGLE_KEY", "a Street View Static API key")
        self._secret = _signing_secret()
        base = urlsplit(
            base_address("GREENVIEW_GOOGLE_URL", "https://maps.googleapis.com/maps/api")
        )
        self._origin, self._path = f"{base.scheme}://{base.netloc}", f"{base.path}/streetview"
        self._web = Web()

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
                return choose(with_distances(point, [capture]), wanted)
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


def signature(path_and_query: str, secret: bytes) -> str:
    return base64.urlsafe_b64encode(hmac.digest(secret, path_and_query.encode(), "sha1")).decode()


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
