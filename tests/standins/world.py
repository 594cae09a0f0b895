"""A seeded, made-up city of captures for the stand-in providers to serve."""

import hashlib
import math
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

# West, south, east, north, in degrees.
Box = tuple[float, float, float, float]
KYOTO: Box = (135.750, 35.030, 135.760, 35.040)
_DEGREE_M = 111_195


class Site(NamedTuple):
    """One capture. A `sparse` one is served without any optional field."""

    id: str
    latitude: float
    longitude: float
    taken: str | None = "2024-06-15"
    panorama: bool = True
    heading_deg: float = 0.0
    author: str = "ada"
    sparse: bool = False
    pitch_deg: float = 0.0
    roll_deg: float = 0.0


def draws(*words: object) -> list[float]:
    """Sixteen numbers in [0, 1) that depend only on the words."""
    digest = hashlib.blake2b(repr(words).encode()).digest()
    return [int.from_bytes(digest[start : start + 4]) / 2**32 for start in range(0, 64, 4)]


class World:
    """At most one site in each square of a grid over `box`, and any `sites` placed by hand.

    Sites are worked out when asked for, so a whole city takes no memory. `coverage` is the share
    of squares with a site. Of the sites, `panoramas` is the share that are panoramas, and `quirks`
    the share with an impossible date or without optional fields. Dates fall in `months`.
    """

    def __init__(
        self,
        box: Box | None = None,
        *,
        seed: int = 0,
        spacing_m: float = 25,
        coverage: float = 1.0,
        panoramas: float = 0.5,
        quirks: float = 0.05,
        months: Sequence[int] = range(5, 11),
        sites: Iterable[Site] = (),
    ) -> None:
        self.box, self._seed, self._months = box, seed, months
        self._coverage, self._panoramas, self._quirks = coverage, panoramas, quirks
        self._placed = {site.id: site for site in sites}
        self._west, self._south, east, north = box or (0, 0, 0, 0)
        self._step_north = spacing_m / _DEGREE_M
        self._step_east = self._step_north / math.cos(math.radians(self._south))
        self._columns = int((east - self._west) / self._step_east)
        self._rows = int((north - self._south) / self._step_north)
        self._spacing_m = spacing_m
        self._site_in = lru_cache(maxsize=1 << 16)(self._draw_site)

    def within(self, box: Box = (-180, -90, 180, 90)) -> Iterator[Site]:
        west, south, east, north = box
        columns = _squares(west - self._west, east - self._west, self._step_east, self._columns)
        rows = _squares(south - self._south, north - self._south, self._step_north, self._rows)
        drawn = (self._site_in(column, row) for column in columns for row in rows)
        for sites in (self._placed.values(), filter(None, drawn)):
            for site in sites:
                if west <= site.longitude <= east and south <= site.latitude <= north:
                    yield site

    def nearest(self, latitude: float, longitude: float, radius_m: float) -> Site | None:
        squeeze = math.cos(math.radians(latitude))

        def distance_m(site: Site) -> float:
            east, north = (site.longitude - longitude) * squeeze, site.latitude - latitude
            return math.hypot(east, north) * _DEGREE_M

        for reach_m in (min(self._spacing_m, radius_m), radius_m):
            height = reach_m / _DEGREE_M
            width = height / squeeze
            box = (longitude - width, latitude - height, longitude + width, latitude + height)
            site = min(self.within(box), key=distance_m, default=None)
            if site and distance_m(site) <= reach_m:
                return site
        return None

    def site(self, identifier: str) -> Site | None:
        if identifier in self._placed or not (identifier.isdecimal() and len(identifier) == 15):
            return self._placed.get(identifier)
        column, row = int(identifier[1:8]), int(identifier[8:])
        return self._site_in(column, row) if column < self._columns and row < self._rows else None

    def _draw_site(self, column: int, row: int) -> Site | None:
        there, east, north, year, month, day, kind, heading, author, quirk, *_ = draws(
            self._seed, column, row
        )
        if there >= self._coverage:
            return None
        month = self._months[int(month * len(self._months))]
        taken = f"{2018 + int(year * 8)}-{month:02}-{1 + int(day * 28):02}"
        return Site(
            id=f"1{column:07}{row:07}",
            latitude=self._south + (row + 0.1 + 0.8 * north) * self._step_north,
            longitude=self._west + (column + 0.1 + 0.8 * east) * self._step_east,
            taken="2611-03-09" if quirk < self._quirks / 2 else taken,
            panorama=kind < self._panoramas,
            heading_deg=float(int(heading * 360)),
            author=("ada", "Émile", "さくら")[int(author * 3)],
            sparse=self._quirks / 2 <= quirk < self._quirks,
        )


def _squares(start: float, end: float, step: float, count: int) -> range:
    return range(max(math.floor(start / step), 0), min(math.floor(end / step) + 1, count))
