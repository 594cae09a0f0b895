"""The contract that every source follows, and the rule by which a point chooses its capture."""

import calendar
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from typing import ClassVar, NamedTuple, Protocol

from pyproj import Geod

from greenview.imagery.pictures import Camera
from greenview.states import Rejection, State

# Called before each request to a provider's API. It returns when the shared rate limit allows one.
Gate = Callable[[], None]


@dataclass(frozen=True, slots=True)
class Wanted:
    """Which captures a job accepts."""

    max_distance_m: float = 50.0
    months: tuple[int, ...] = ()
    since: date | None = None
    until: date | None = None
    panoramas_only: bool = False


class Shot(NamedTuple):
    """One image of a capture. Its locator names it for good at its provider, and holds no key."""

    locator: str
    camera: Camera


@dataclass(frozen=True, slots=True)
class Capture:
    """One camera position at one time. `taken` is YYYY-MM-DD or YYYY-MM."""

    id: str
    latitude: float
    longitude: float
    taken: str | None
    panorama: bool
    author: str | None
    licence: str | None
    shots: tuple[Shot, ...]


class Snap(NamedTuple):
    """The capture that a point chose."""

    capture: Capture
    distance_m: float


class Provider(Protocol):
    """A street-view service. Several threads may call one instance at once.

    Neither method retries. Both raise UnavailableError for throttling and outages and
    BlockedError for a refused key, and no message holds a key.
    """

    name: ClassVar[str]
    billed: ClassVar[bool]
    requests_per_s: ClassVar[float]
    parallel_requests: ClassVar[int]
    points_per_search: ClassVar[int]
    images_per_capture: ClassVar[int]
    typical_image_bytes: ClassVar[int]

    def __init__(self, gate: Gate) -> None:
        """Read keys and the base address from the environment."""

    def locate(
        self, points: Sequence[tuple[float, float]], wanted: Wanted
    ) -> list[Snap | Rejection]:
        """Choose a capture for each (latitude, longitude), whatever points come with it.

        Takes up to `points_per_search` points, which usually lie close together.
        """

    def download(self, locator: str) -> bytes | Rejection:
        """Fetch one image, with at most one billed request."""


# Positions are seldom better than this, so within such a band the date decides.
_BAND_M = 10.0
_EARTH = Geod(ellps="WGS84")


def measure(point: tuple[float, float], captures: Sequence[Capture]) -> list[Snap]:
    """Pair captures with their distance from a (latitude, longitude)."""
    _, _, distances_m = _EARTH.inv(
        [point[1]] * len(captures),
        [point[0]] * len(captures),
        [capture.longitude for capture in captures],
        [capture.latitude for capture in captures],
    )
    return list(map(Snap, captures, distances_m))


def choose(offered: Sequence[Snap], wanted: Wanted) -> Snap | Rejection:
    """Of the wanted captures in reach: a panorama, then the nearest band, then the newest."""
    if not offered:
        return Rejection(State.NO_IMAGERY, "the provider has no imagery here")
    nearest = min(offered, key=lambda snap: (snap.distance_m, snap.capture.id))
    if nearest.distance_m > wanted.max_distance_m:
        return Rejection(State.TOO_FAR, f"the nearest capture is {nearest.distance_m:,.0f} m away")
    accepted = [
        snap
        for snap in offered
        if snap.distance_m <= wanted.max_distance_m
        and not why_unwanted(snap.capture.taken, snap.capture.panorama, wanted)
    ]
    if accepted:
        return min(accepted, key=_rank)
    reason = why_unwanted(nearest.capture.taken, nearest.capture.panorama, wanted)
    return Rejection(State.FILTERED, f"no capture in reach is wanted; the nearest is {reason}")


@lru_cache(maxsize=1 << 14)
def why_unwanted(taken: str | None, panorama: bool, wanted: Wanted) -> str | None:
    """Why a job's filters refuse a capture, or None. Only a date that surely fits passes."""
    if wanted.panoramas_only and not panorama:
        return "not a panorama"
    if not (wanted.months or wanted.since or wanted.until):
        return None
    if taken is None:
        return "undated"
    first, last = _days(taken)
    if wanted.months and first.month not in wanted.months:
        return f"from {taken}, outside --months"
    if wanted.since and first < wanted.since:
        return f"from {taken}, before --since"
    if wanted.until and last > wanted.until:
        return f"from {taken}, after --until"
    return None


def _days(taken: str) -> tuple[date, date]:
    """The first and the last day that a date or a month can mean."""
    if len(taken) > len("YYYY-MM"):
        return date.fromisoformat(taken), date.fromisoformat(taken)
    first = date.fromisoformat(f"{taken}-01")
    return first, first.replace(day=calendar.monthrange(first.year, first.month)[1])


def _rank(snap: Snap) -> tuple[bool, float, int, float, str]:
    capture = snap.capture
    recency = int((capture.taken or "").replace("-", "").ljust(8, "0"))
    return not capture.panorama, snap.distance_m // _BAND_M, -recency, snap.distance_m, capture.id
