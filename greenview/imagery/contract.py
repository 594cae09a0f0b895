"""The contract that every imagery provider follows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from typing import ClassVar, NamedTuple, Protocol

from greenview.imagery.pictures import Camera
from greenview.states import Rejection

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
