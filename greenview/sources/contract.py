"""The contract that every source of pictures follows, and how a point chooses its capture.

A source either lists what it has (`OwnPhotos`) or finds a capture for each point (`Provider`).
Code outside this package may depend on that difference, and on nothing else about a source.
"""

import calendar
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from datetime import date
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Protocol, Self, runtime_checkable

from pyproj import Geod

from greenview.errors import InputError, UnreadableImageError
from greenview.imagery.pictures import Camera, Projection, SphereCrop
from greenview.imagery.tags import Tags
from greenview.options import flag
from greenview.season import in_leaf
from greenview.settings import FILE_OPTIONS, JobSettings
from greenview.states import Rejection, State

# The words that users' and other tools' tables have for a projection.
PROJECTIONS: dict[str, Projection] = {
    "flat": "flat",
    "panorama": "panorama",
    "perspective": "flat",
    "equirectangular": "panorama",
    "spherical": "panorama",
}
# Positions are seldom better than this, so within such a band the date decides.
_BAND_M = 10.0
_EARTH = Geod(ellps="WGS84")


class Credit(NamedTuple):
    """A source's name as messages and maps give it, and in full for a report's credits."""

    short: str
    full: str


class PriceTier(NamedTuple):
    """The price of a month's images from the `first` to the `last`."""

    first: int
    last: float
    usd_per_1000: float


@dataclass(frozen=True, slots=True)
class Wanted:
    """Which captures a job accepts. With `leaf_on`, a point takes none from the leaf-off season.

    `lost` has the ids of captures that gave no picture, which a point takes only as a last resort.
    """

    max_distance_m: float = 50.0
    months: tuple[int, ...] = ()
    since: date | None = None
    until: date | None = None
    panoramas_only: bool = False
    leaf_on: bool = False
    lost: frozenset[str] = frozenset()

    @classmethod
    def by(cls, job: JobSettings) -> Self:
        # Every month is no filter at all, so it keeps undated captures too.
        months = job.months if len(job.months) < 12 else ()
        filters = months, job.since, job.until, job.panoramas_only
        return cls(job.max_distance, *filters, leaf_on=not job.months)


class Shot(NamedTuple):
    """One image of a capture. Its locator names it for good at its provider, and holds no key."""

    locator: str
    camera: Camera


@dataclass(frozen=True, slots=True)
class Capture:
    """One camera position at one time. `taken` is YYYY-MM-DD or YYYY-MM.

    A `corrected` one has had its position and pose worked out from the pictures around it.
    """

    id: str
    latitude: float
    longitude: float
    taken: str | None
    panorama: bool
    author: str | None
    licence: str | None
    shots: tuple[Shot, ...]
    corrected: bool = False


class Details(NamedTuple):
    """What a provider's listing left out of a capture of one image."""

    author: str | None
    camera: Camera

    def as_json(self) -> dict[str, Any]:
        return {"author": self.author, "camera": asdict(self.camera)}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        camera = Camera(**stored["camera"])
        return cls(stored["author"], replace(camera, crop=camera.crop and SphereCrop(*camera.crop)))


class Snap(NamedTuple):
    """The capture that a point chose."""

    capture: Capture
    distance_m: float


class ListedPhoto(NamedTuple):
    """One picture of the user's own, as its source lists it.

    `locator` is what the source needs to read it again, and its name in the results.
    """

    locator: str
    capture: str
    line: int | None = None
    latitude: float | None = None
    longitude: float | None = None
    heading_deg: float | None = None
    fov_deg: float | None = None
    projection: Projection | None = None
    taken: str | None = None
    author: str | None = None
    licence: str | None = None
    pitch_deg: float | None = None
    roll_deg: float | None = None


class Placing(NamedTuple):
    """The options that place pictures along a track."""

    gpx: Path | None = None
    offset_s: float | None = None
    spacing_m: float | None = None


class Gate(Protocol):
    """A provider's limits, which hold over all processes and jobs."""

    def __call__(self) -> None:
        """Return when one more request to its API is allowed."""

    def take_tile(self, per_day: int) -> bool:
        """Say whether one more tile is allowed, and if so return when it may be asked for."""

    def stop_tiles(self) -> None:
        """Allow no tile for a day."""


class UnplacedError(UnreadableImageError):
    """A file gives no picture, because nothing says where it was taken."""


class Source(ABC):
    """Where a job's pictures come from. Creating one needs no key, file or network."""

    credit: ClassVar[Credit | None] = None
    # A source with a price is billed, and its jobs need a cap.
    price: ClassVar[tuple[PriceTier, ...]] = ()
    # Whether its terms let its pictures be copied into a report or a page for raters.
    may_be_shown: ClassVar[bool] = True
    # Above 0, each picture is fetched once into the image store, where it typically takes this
    # much. That suits any picture that is costly to get again, such as a download or a frame.
    stored_image_bytes: ClassVar[int] = 0

    @abstractmethod
    def check_options(self, settings: JobSettings) -> None:
        """Raise InputError for options that this source cannot honour."""

    @abstractmethod
    def count_images(self, points: int) -> int:
        """The most images that a job with so many points can have."""

    def is_stored(self, locator: str) -> bool:
        """Whether later stages find this picture in the image store."""
        return self.stored_image_bytes > 0

    def stored_bytes(self, images: int) -> int:
        """About how much of the store a job with so many images takes."""
        return images * self.stored_image_bytes

    def check_start(self, settings: JobSettings) -> None:
        """Raise InputError for what a job needs before it starts, and an estimate does not."""
        if self.price and settings.max_images is None:
            raise InputError(
                f"{self._title} bills every image, so set a cap with --max-images. "
                "`greenview estimate` gives the count and the cost."
            )

    def cost_usd(self, images: int, usd_per_1000: float | None = None) -> float:
        """The list price of a month's images, or their cost at one agreed price."""
        if self.price and usd_per_1000 is not None:
            return images * usd_per_1000 / 1000
        return sum(max(min(images, last) - first, 0) * usd for first, last, usd in self.price) / 1e3

    def withheld_by(self, author: str | None = None, licence: str | None = None) -> str | None:
        """Whose terms forbid showing this source's pictures, or one so credited; else None."""
        if not self.may_be_shown:
            return self._title
        # Google's pictures can also come as the user's own files.
        return "Google" if "google" in f"{author} {licence}".lower() else None

    @property
    def _title(self) -> str:
        return self.credit.short if self.credit else "The source"


class OwnPhotos(Source):
    """Pictures that the user has at a path. A picture may be a file, or a part of one."""

    def __init__(self, path: Path, placing: Placing | None = None) -> None:
        self.path = path
        self.placing = placing or Placing()

    @classmethod
    @abstractmethod
    def takes(cls, path: Path, *, is_folder: bool) -> bool:
        """Whether a path is this kind of source, without looking: a worker may not see it."""

    @property
    def root(self) -> Path:
        """The folder that locators count from."""
        return self.path.parent

    @abstractmethod
    def list_photos(self) -> Iterator[ListedPhoto]:
        """List every picture, readable or not, without decoding any."""

    @abstractmethod
    def check_listed(self, locators: Iterable[str], count: int) -> None:
        """Raise InputError if nothing that was listed can be a picture."""

    @abstractmethod
    def stamp(self, locator: str) -> str | None:
        """Cheap text that changes when the picture does, or None if it is not there."""

    @abstractmethod
    def read(self, locator: str, listed_stamp: str | None) -> tuple[bytes, str]:
        """Give a picture as a JPEG, PNG or WebP file's bytes, and its stamp.

        Raises UnreadableImageError for the picture's own fault, and BlockedError if it was listed
        with a stamp and this machine cannot see the source.
        """

    @abstractmethod
    def position(
        self, listed: tuple[float, float] | None, tags: Tags
    ) -> tuple[float, float] | Rejection:
        """A capture's (latitude, longitude), from its listing and its first picture's tags."""

    def check_options(self, settings: JobSettings) -> None:
        for option in ("grid", "buildings", "max_images"):
            if getattr(settings, option):
                raise InputError(f"{flag(option)} is for a provider; your own photos all count")

    def count_images(self, points: int) -> int:
        return len(self._locators)

    def stored_bytes(self, images: int) -> int:
        return sum(map(self.is_stored, self._locators)) * self.stored_image_bytes

    @cached_property
    def _locators(self) -> list[str]:
        locators = [photo.locator for photo in self.list_photos()]
        self.check_listed(locators, len(locators))
        return locators


class Provider(Source):
    """A street-view service, which is asked for the capture nearest to each point."""

    stored_image_bytes: ClassVar[int] = 250_000
    # Over all workers.
    requests_per_s: ClassVar[float]
    parallel_requests: ClassVar[int]
    points_per_search: ClassVar[int] = 1
    images_per_capture: ClassVar[int] = 1

    @abstractmethod
    def connect(self, gate: Gate) -> "Client":
        """Read keys and the address from the environment. A missing key is a BlockedError.

        Keep the client for the life of the process, and make it after any fork: it holds
        connections and recent searches.
        """

    def host_of(self, locator: str) -> str:
        """The part of a locator that names its server, where a provider has several."""
        return ""

    def check_options(self, settings: JobSettings) -> None:
        if not any(getattr(settings, option) for option in (*FILE_OPTIONS, "place")):
            raise InputError("say where to look: --place, --districts, --streets or --points")
        if settings.gpx:
            raise InputError("--gpx is for your own videos and photos")

    def count_images(self, points: int) -> int:
        return points * self.images_per_capture


class Client(Protocol):
    """Makes a provider's requests. Several threads may call one client at once.

    Neither method retries. Both raise UnavailableError for throttling and outages and
    BlockedError for a refused key, and no message holds a key.
    """

    def locate(
        self, points: Sequence[tuple[float, float]], wanted: Wanted
    ) -> list[Snap | Rejection]:
        """Choose a capture for each (latitude, longitude), whatever points come with it.

        Takes up to `points_per_search` points, which usually lie close together.
        """

    def download(self, locator: str) -> bytes | Rejection:
        """Fetch one image, with at most one billed request."""


@runtime_checkable
class Describer(Protocol):
    """A client whose captures have no author and only a projection, until they are described."""

    def describe(self, locator: str) -> Details | Rejection:
        """This takes no request straight after the same thread has downloaded the image."""


def known_position(
    latitude: float | None, longitude: float | None
) -> tuple[float | None, float | None]:
    """Both or neither. Cameras without a GPS fix write (0, 0)."""
    if latitude is None or longitude is None or latitude == longitude == 0:
        return None, None
    return latitude, longitude


def with_distances(point: tuple[float, float], captures: Sequence[Capture]) -> list[Snap]:
    """Pair captures with their distance from a (latitude, longitude)."""
    _, _, distances_m = _EARTH.inv(
        [point[1]] * len(captures),
        [point[0]] * len(captures),
        [capture.longitude for capture in captures],
        [capture.latitude for capture in captures],
    )
    return list(map(Snap, captures, distances_m))


def choose(offered: Sequence[Snap], wanted: Wanted) -> Snap | Rejection:
    """Of the wanted captures in reach: corrected, a panorama, the nearest band, the newest."""
    if not offered:
        return Rejection(State.NO_IMAGERY, "the provider has no imagery here")
    # The filters' verdicts are remembered, and what is lost plays no part in them.
    filters = replace(wanted, lost=frozenset()) if wanted.lost else wanted
    nearest = min(offered, key=lambda snap: (snap.distance_m, snap.capture.id))
    if nearest.distance_m > wanted.max_distance_m:
        return Rejection(State.TOO_FAR, f"the nearest capture is {nearest.distance_m:,.0f} m away")
    accepted = [
        snap
        for snap in offered
        if snap.distance_m <= wanted.max_distance_m
        and not why_unwanted(snap.capture.taken, snap.capture.panorama, filters)
    ]
    if in_season := [snap for snap in accepted if not (wanted.leaf_on and _leafless(snap.capture))]:
        return min(in_season, key=lambda snap: (snap.capture.id in wanted.lost, _rank(snap)))
    if accepted:
        taken = min(accepted, key=_rank).capture.taken
        return Rejection(State.OUT_OF_SEASON, f"it has only leaf-off imagery, as from {taken}")
    reason = why_unwanted(nearest.capture.taken, nearest.capture.panorama, filters)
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


def _leafless(capture: Capture) -> bool:
    return capture.taken is not None and not in_leaf(int(capture.taken[5:7]), capture.latitude)


def _days(taken: str) -> tuple[date, date]:
    """The first and the last day that a date or a month can mean."""
    if len(taken) > len("YYYY-MM"):
        return date.fromisoformat(taken), date.fromisoformat(taken)
    first = date.fromisoformat(f"{taken}-01")
    return first, first.replace(day=calendar.monthrange(first.year, first.month)[1])


def _rank(snap: Snap) -> tuple[bool, bool, float, int, float, str]:
    capture = snap.capture
    recency = int((capture.taken or "").replace("-", "").ljust(8, "0"))
    kind = not capture.corrected, not capture.panorama
    return *kind, snap.distance_m // _BAND_M, -recency, snap.distance_m, capture.id
