"""Finding captures box by box, for providers that are searched by area.

The boxes are the tiles of one fixed quadtree over the globe, and a point looks only at the tiles
around itself. So its answer cannot depend on which other points are asked about.
"""

import math
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from cachetools import TTLCache, cached
from numpy.typing import NDArray

from greenview.errors import UnavailableError
from greenview.sources.contract import Capture, Snap, Wanted, choose, with_distances
from greenview.states import Rejection

# About 870 m. A power of two keeps the edges of all tiles exact.
_ROOT_DEG = 1 / 128
_SMALLEST_DEG = _ROOT_DEG / 256
_SHORTEST_DEGREE_M = 110_500
# A provider may search by the position that the device recorded, and report a corrected one.
_CORRECTION_M = 10.0
# Imagery within this many times the job's distance is "too far"; beyond, there is "no imagery".
_TOO_FAR_FACTOR = 2
_REMEMBERED_CAPTURES = 60_000
_REMEMBERED_S = 1800


class Box(NamedTuple):
    west: float
    south: float
    east: float
    north: float

    def __str__(self) -> str:
        return ",".join(f"{edge:.8f}" for edge in self)

    def overlaps(self, other: "Box") -> bool:
        return (
            self.west <= other.east
            and other.west <= self.east
            and self.south <= other.north
            and other.south <= self.north
        )

    def quarters(self) -> list["Box"]:
        longitude, latitude = (self.west + self.east) / 2, (self.south + self.north) / 2
        return [
            Box(west, south, east, north)
            for west, east in ((self.west, longitude), (longitude, self.east))
            for south, north in ((self.south, latitude), (latitude, self.north))
        ]


class Page(NamedTuple):
    """A provider's answer for a box. A full page may have left captures out."""

    captures: list[Capture]
    full: bool


# The answer when a provider will not search a box that holds so much.
REFUSED = Page([], full=True)


class _Tile(NamedTuple):
    captures: list[Capture]
    latitudes: NDArray[np.float64]


class AreaSearch:
    """Locates points through `search`, which asks a provider for everything in a box.

    Filters are never sent: some servers ignore or refuse them, and only the whole answer tells
    "filtered" from "no imagery".
    """

    def __init__(self, search: Callable[[Box], Page]) -> None:
        self._search = search
        # Neighbouring batches share tiles, and a batch that met an outage resumes where it was.
        remembered: TTLCache[object, _Tile | None] = TTLCache(
            _REMEMBERED_CAPTURES,
            _REMEMBERED_S,
            getsizeof=lambda tile: 1 + (len(tile.captures) if tile else 0),
        )
        self._tile = cached(remembered, condition=threading.Condition())(self._fetch_tile)

    def locate(
        self, points: Sequence[tuple[float, float]], wanted: Wanted
    ) -> list[Snap | Rejection]:
        # In this order, a tile is finished with before it can be forgotten.
        in_order = sorted(set(points), key=lambda p: (p[0] // _ROOT_DEG, p[1] // _ROOT_DEG, p))
        answers = {point: self._locate_one(point, wanted) for point in in_order}
        return [answers[point] for point in points]

    def _locate_one(self, point: tuple[float, float], wanted: Wanted) -> Snap | Rejection:
        reach_m = wanted.max_distance_m
        offered = self._around(point, reach_m) or self._around(point, _TOO_FAR_FACTOR * reach_m)
        return choose(offered, wanted)

    def _around(self, point: tuple[float, float], radius_m: float) -> list[Snap]:
        captures = [
            tile.captures[index]
            for window in _windows(point, radius_m + _CORRECTION_M)
            for root in _roots(window)
            for tile in self._leaves(root, window)
            for index in range(*tile.latitudes.searchsorted((window.south, window.north)))
        ]
        return [snap for snap in with_distances(point, captures) if snap.distance_m <= radius_m]

    def _leaves(self, box: Box, window: Box) -> Iterator[_Tile]:
        if (tile := self._tile(box)) is not None:
            yield tile
            return
        for quarter in box.quarters():
            if quarter.overlaps(window):
                yield from self._leaves(quarter, window)

    def _fetch_tile(self, box: Box) -> _Tile | None:
        """A box's captures from south to north, or None if it has to be split."""
        page = self._search(box)
        if page.full and box.north - box.south > _SMALLEST_DEG:
            return None
        # A full page from three metres of street is a parked camera, and any of it will do.
        if page == REFUSED:
            raise UnavailableError("The provider refuses to search even a few metres of street.")
        captures = sorted(page.captures, key=lambda capture: capture.latitude)
        return _Tile(captures, np.array([capture.latitude for capture in captures]))


def _windows(point: tuple[float, float], radius_m: float) -> Iterator[Box]:
    """The box around a circle, or its two parts across the antimeridian."""
    latitude, longitude = point
    height = radius_m / _SHORTEST_DEGREE_M
    width = height / max(math.cos(math.radians(latitude)), 0.01)
    for turn in (0, -360, 360):
        west, east = max(longitude + turn - width, -180), min(longitude + turn + width, 180)
        if west < east:
            yield Box(west, max(latitude - height, -90), east, min(latitude + height, 90))


def _roots(window: Box) -> Iterator[Box]:
    for x in range(math.floor(window.west / _ROOT_DEG), math.ceil(window.east / _ROOT_DEG)):
        for y in range(math.floor(window.south / _ROOT_DEG), math.ceil(window.north / _ROOT_DEG)):
            yield Box(x * _ROOT_DEG, y * _ROOT_DEG, (x + 1) * _ROOT_DEG, (y + 1) * _ROOT_DEG)
