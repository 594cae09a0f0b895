"""Finding captures square by square, for providers that list what they have in an area.

A square of the web map is listed from its vector tile, which gives only each picture's id, place,
date and kind. Where there is no tile, the square is searched, in quarters if need be. Both ways
choose the same capture, and a point looks only at the squares around itself, so its answer cannot
depend on which other points are asked.
"""

import math
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import batched
from typing import Any, ClassVar, NamedTuple

import numpy as np
from cachetools import TTLCache, cached
from numpy.typing import NDArray

from greenview.errors import ThrottledError, UnavailableError
from greenview.imagery.tags import believable_date
from greenview.sources.contract import Capture, Snap, Wanted, choose, with_distances
from greenview.sources.http import TimedOutError
from greenview.sources.vector_tiles import Box, Square, rounding_m, squares_over
from greenview.states import Rejection

Point = tuple[float, float]

# About 3 m.
_SMALLEST_DEG = 1 / 32768
_SHORTEST_DEGREE_M = 110_500
# A provider may search by the position that the device recorded, and report a corrected one.
_CORRECTION_M = 10.0
# Imagery within this many times the job's distance is "too far"; beyond, there is "no imagery".
_TOO_FAR_FACTOR = 2
_REMEMBERED_BYTES = 100_000_000
_CAPTURE_BYTES, _LISTED_BYTES = 1000, 70
_REMEMBERED_DETAILS = 10_000
_REMEMBERED_S = 1800
# So many make an address of under 4,000 characters, which every server takes.
_IDS_PER_REQUEST = 100


class Page(NamedTuple):
    """A provider's answer for a box. A full page may have left captures out."""

    captures: list[Capture]
    full: bool


# The answer when a provider will not search a box that holds so much.
REFUSED = Page([], full=True)


class Listing(NamedTuple):
    """The pictures of a tile. A day is YYYY-MM-DD, or any other text."""

    ids: NDArray[Any]
    latitudes: NDArray[np.float64]
    longitudes: NDArray[np.float64]
    days: NDArray[Any]
    panoramas: NDArray[np.bool_]


class _Area(NamedTuple):
    """Captures from south to north."""

    latitudes: NDArray[np.float64]
    longitudes: NDArray[np.float64]
    capture: Callable[[int], Capture]
    size: int
    ids: NDArray[Any] | None = None

    def within(self, window: Box) -> Iterable[Capture]:
        first, last = self.latitudes.searchsorted((window.south, window.north))
        strip = self.longitudes[first:last]
        inside = np.flatnonzero((strip >= window.west) & (strip <= window.east))
        return map(self.capture, (first + inside).tolist())


class AreaClient(ABC):
    """Locates points for a provider that says how to list and search.

    Filters are never sent: some servers ignore or refuse them, and only the whole answer tells
    "filtered" from "no imagery".
    """

    zoom: ClassVar[int]
    # Whether uncorrected pictures are in tiles of their own, which repeat all the others.
    lists_uncorrected_apart: ClassVar[bool] = False

    def __init__(self) -> None:
        # Neighbouring batches share areas, and a batch that met an outage resumes where it was.
        # However large they are, the eight tiles around a point must fit.
        areas: TTLCache[object, _Area | None] = TTLCache(
            _REMEMBERED_BYTES,
            _REMEMBERED_S,
            getsizeof=lambda area: min(1000 + (area.size if area else 0), _REMEMBERED_BYTES // 8),
        )
        remembered = cached(areas, condition=threading.Condition())
        self._tile, self._box = remembered(self._fetch_tile), remembered(self._fetch_box)

    @abstractmethod
    def _list(self, square: Square, uncorrected: bool) -> Listing | None:
        """Read a square's tile, or give None if it has to be searched."""

    @abstractmethod
    def _search(self, box: Box) -> Page: ...

    def _listed(self, capture: Capture) -> Capture:
        """Add to what a tile says of a capture all that follows from it."""
        return capture

    def locate(self, points: Sequence[Point], wanted: Wanted) -> list[Snap | Rejection]:
        answers = {point: self._answer(point, wanted) for point in self.in_order(set(points))}
        return [answers[point] for point in points]

    def in_order(self, points: Iterable[Point]) -> list[Point]:
        """In this order, a square is finished with before it can be forgotten."""
        side_deg = 360 / 2**self.zoom
        return sorted(points, key=lambda p: (p[1] // side_deg, p[0]))

    def around(self, point: Point, radius_m: float, *, everything: bool = True) -> list[Snap]:
        """What may lie within a radius. A capture without shots has the least distance it can."""
        captures = self._near(point, radius_m + _CORRECTION_M, False)
        if everything and self.lists_uncorrected_apart:
            corrected = {capture.id for capture in captures}
            others = self._near(point, radius_m + _CORRECTION_M, True)
            captures += [capture for capture in others if capture.id not in corrected]
        slack_m = rounding_m(self.zoom, point[0])
        nearest = (
            Snap(capture, metres if capture.shots else max(metres - slack_m, 0))
            for capture, metres in with_distances(point, captures)
        )
        return [snap for snap in nearest if snap.distance_m <= radius_m]

    def _answer(self, point: Point, wanted: Wanted) -> Snap | Rejection:
        # A corrected picture beats any other, so most points need only the first tiles.
        best = choose(self.around(point, wanted.max_distance_m, everything=False), wanted)
        if isinstance(best, Snap) and best.capture.corrected and best.capture.id not in wanted.lost:
            return best
        return choose(self._offered(point, wanted), wanted)

    def _offered(self, point: Point, wanted: Wanted) -> list[Snap]:
        reach_m = wanted.max_distance_m
        return self.around(point, reach_m) or self.around(point, _TOO_FAR_FACTOR * reach_m)

    def _near(self, point: Point, radius_m: float, uncorrected: bool) -> list[Capture]:
        return [
            capture
            for window in _windows(point, radius_m)
            for square in squares_over(window, self.zoom)
            for area in self._areas_in(square, uncorrected, window)
            for capture in area.within(window)
        ]

    def _areas_in(self, square: Square, uncorrected: bool, window: Box) -> Iterable[_Area]:
        tile = self._tile(square, uncorrected)
        return self._boxes_in(square.box, window) if tile is None else [tile]

    def _boxes_in(self, box: Box, window: Box) -> Iterator[_Area]:
        if (area := self._box(box)) is not None:
            yield area
            return
        for quarter in box.quarters():
            if quarter.overlaps(window):
                yield from self._boxes_in(quarter, window)

    def _fetch_tile(self, square: Square, uncorrected: bool) -> _Area | None:
        """None says that it has to be searched, which finds the pictures of both its tiles."""
        first = self._tile(square, False) if uncorrected else None
        if uncorrected and first is None:
            return None
        try:
            listing = self._list(square, uncorrected)
        except ThrottledError:
            raise
        except UnavailableError:
            # A server can fail for good on a dense tile. In an outage the search fails too.
            return None
        if listing is None:
            return None
        listing = listing._replace(ids=np.char.encode(listing.ids.astype(str)))
        order = np.argsort(listing.latitudes)
        if first and first.ids is not None:
            order = order[~np.isin(listing.ids[order], first.ids)]
        ids, days, panoramas = listing.ids[order], listing.days[order], listing.panoramas[order]
        latitudes, longitudes = listing.latitudes[order], listing.longitudes[order]
        distinct, day_of = np.unique(days.astype("U10"), return_inverse=True)
        dates = [believable_date(day) for day in distinct.tolist()]
        corrected = self.lists_uncorrected_apart and not uncorrected

        def capture(n: int) -> Capture:
            facts = float(latitudes[n]), float(longitudes[n]), dates[day_of[n]], bool(panoramas[n])
            return self._listed(Capture(ids[n].decode(), *facts, None, None, (), corrected))

        return _Area(latitudes, longitudes, capture, len(ids) * _LISTED_BYTES, ids)

    def _fetch_box(self, box: Box) -> _Area | None:
        """None says that it has to be split."""
        if box.north - box.south <= _SMALLEST_DEG:
            # A full page from three metres of street is a parked camera, and any of it will do.
            if (page := self._search(box)) == REFUSED:
                raise UnavailableError(
                    "The provider refuses to search even a few metres of street."
                )
            return _searched(page.captures)
        with suppress(TimedOutError):
            if not (page := self._search(box)).full:
                return _searched(page.captures)
        return None


class LookupClient(AreaClient):
    """Fetches the details of the few listed pictures that a point may choose, many to a request."""

    def __init__(self) -> None:
        super().__init__()
        self._details: TTLCache[str, Capture | None] = TTLCache(_REMEMBERED_DETAILS, _REMEMBERED_S)
        self._details_lock = threading.Lock()

    @abstractmethod
    def _describe(self, ids: Sequence[str]) -> Iterable[Capture]:
        """The captures with these ids, but for those that have been removed."""

    def locate(self, points: Sequence[Point], wanted: Wanted) -> list[Snap | Rejection]:
        undecided = {point: self._offered(point, wanted) for point in self.in_order(set(points))}
        answers: dict[Point, Snap | Rejection] = {}
        details: dict[str, Capture | None] = {}
        while undecided:
            needed: set[str] = set()
            for point, offered in list(undecided.items()):
                answers[point], contenders = self._choose(point, offered, wanted, details)
                needed |= contenders
                if not contenders:
                    del undecided[point]
            details |= self._details_of(needed)
        return [answers[point] for point in points]

    def _choose(
        self,
        point: Point,
        offered: list[Snap],
        wanted: Wanted,
        details: Mapping[str, Capture | None],
    ) -> tuple[Snap | Rejection, set[str]]:
        """The choice, which holds only if there are no contenders whose details are lacking."""
        contenders: set[str] = set()
        while True:
            answer = choose(offered, wanted)
            best = answer if isinstance(answer, Snap) else _behind_rejection(offered, wanted)
            if best is None or best.capture.shots or (key := best.capture.id) in contenders:
                return answer, contenders
            offered = [snap for snap in offered if snap.capture.id != key]
            if key not in details:
                # Whatever could beat it at its farthest is asked for in the same request.
                contenders.add(key)
                farthest_m = best.distance_m + 2 * rounding_m(self.zoom, point[0])
                offered.append(Snap(best.capture, farthest_m))
            elif capture := details[key]:
                (exact,) = with_distances(point, [capture])
                if exact.distance_m <= _TOO_FAR_FACTOR * wanted.max_distance_m:
                    offered.append(exact)

    def _details_of(self, ids: set[str]) -> dict[str, Capture | None]:
        with self._details_lock:
            known = {key: self._details.get(key, False) for key in ids}
        details = {key: each for key, each in known.items() if not isinstance(each, bool)}
        for some in batched(sorted(ids - details.keys()), _IDS_PER_REQUEST):
            found = {capture.id: capture for capture in self._describe_patiently(some)}
            new = {key: found.get(key) for key in some}
            details |= new
            with self._details_lock:
                self._details.update(new)
        return details

    def _describe_patiently(self, ids: Sequence[str]) -> list[Capture]:
        try:
            return list(self._describe(ids))
        except TimedOutError:
            if not (half := len(ids) // 2):
                raise
        return self._describe_patiently(ids[:half]) + self._describe_patiently(ids[half:])


def _behind_rejection(offered: Sequence[Snap], wanted: Wanted) -> Snap | None:
    """The capture whose date or distance a point's reason gives."""
    if isinstance(leafless := choose(offered, replace(wanted, leaf_on=False)), Snap):
        return leafless
    return min(offered, key=lambda snap: (snap.distance_m, snap.capture.id), default=None)


def _searched(found: list[Capture]) -> _Area:
    captures = sorted(found, key=lambda capture: capture.latitude)
    latitudes, longitudes = np.reshape([(c.latitude, c.longitude) for c in captures], (-1, 2)).T
    return _Area(latitudes, longitudes, captures.__getitem__, len(captures) * _CAPTURE_BYTES)


def _windows(point: Point, radius_m: float) -> Iterator[Box]:
    """The box around a circle, or its two parts across the antimeridian."""
    latitude, longitude = point
    height = radius_m / _SHORTEST_DEGREE_M
    width = height / max(math.cos(math.radians(latitude)), 0.01)
    for turn in (0, -360, 360):
        west, east = max(longitude + turn - width, -180), min(longitude + turn + width, 180)
        if west < east:
            yield Box(west, max(latitude - height, -90), east, min(latitude + height, 90))
