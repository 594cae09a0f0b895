"""The squares of the web map, and the points in a provider's Mapbox vector tile of one."""

import math
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from greenview.sources.http import Reply

_RADIUS_M = 6_378_137
_STEPS_ACROSS = 4096
# A tile starts with its first layer, unless it is packed with gzip.
_TILE_STARTS = (b"\x1a", b"\x1f\x8b")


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


class Square(NamedTuple):
    """Counted from the map's north-west corner."""

    zoom: int
    x: int
    y: int

    def __str__(self) -> str:
        return f"{self.zoom}/{self.x}/{self.y}"

    @property
    def box(self) -> Box:
        count = 2**self.zoom
        west, east = (360 * x / count - 180 for x in (self.x, self.x + 1))
        north, south = (_latitude(math.pi * (1 - 2 * y / count)) for y in (self.y, self.y + 1))
        return Box(west, float(south), east, float(north))


def squares_over(box: Box, zoom: int) -> Iterator[Square]:
    def span(first: float, last: float) -> range:
        count = 2**zoom
        return range(max(math.floor(first * count), 0), min(math.ceil(last * count), count))

    top, bottom = (
        0.5 - math.asinh(math.tan(math.radians(edge))) / math.tau for edge in (box.north, box.south)
    )
    for x in span(box.west / 360 + 0.5, box.east / 360 + 0.5):
        for y in span(top, bottom):
            yield Square(zoom, x, y)


def rounding_m(zoom: int, latitude: float) -> float:
    """How far from its true position a tile can put a point."""
    step_m = math.tau * _RADIUS_M * math.cos(math.radians(latitude)) / 2**zoom / _STEPS_ACROSS
    return float(math.sqrt(2) * step_m)


def as_in_tile(zoom: int, latitude: Any, longitude: Any) -> tuple[Any, Any]:
    """Round positions as a tile does, so that a search gives the same ones."""
    step = math.tau / 2**zoom / _STEPS_ACROSS
    north, east = np.arcsinh(np.tan(np.radians(latitude))), np.radians(longitude)
    return _latitude(np.round(north / step) * step), np.degrees(np.round(east / step) * step)


def read_points(
    reply: Reply, square: Square, layer: str, fields: list[str]
) -> Mapping[str, NDArray[Any]] | None:
    """A layer's `latitude`, `longitude` and fields. None if the reply is no such tile."""
    import shapely
    from pyogrio import raw
    from pyogrio.errors import DataLayerError, DataSourceError

    empty = dict.fromkeys(["latitude", "longitude", *fields], np.empty(0))
    if reply.status not in (200, 204) or reply.oversized:
        return None
    if not reply.body:
        return empty
    if not reply.body.startswith(_TILE_STARTS):
        return None
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "tile.pbf")).write_bytes(reply.body)
        place = {"Z": square.zoom, "X": square.x, "Y": square.y, "CLIP": "NO", "METADATA_FILE": ""}
        try:
            # With the prefix, GDAL tries none of its other formats on a stranger's bytes.
            about, _, shapes, values = raw.read(f"MVT:{file}", layer=layer, columns=fields, **place)
        except DataLayerError as error:
            return empty if "could not be opened" in str(error) else None
        except DataSourceError:
            return None
    if not len(shapes):
        return empty
    if len(values) < len(fields):
        return None
    east, north = shapely.bounds(shapely.from_wkb(shapes))[:, :2].T / _RADIUS_M
    found = dict(zip(about["fields"], values, strict=True))
    return found | {"latitude": _latitude(north), "longitude": np.degrees(east)}


def _latitude(mercator: Any) -> Any:
    return np.degrees(np.arctan(np.sinh(mercator)))
