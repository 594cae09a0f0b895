"""The things on the map, and what a job found there. Geometries are Shapely, in WGS 84."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Self, SupportsInt

import numpy as np
from numpy.typing import NDArray
from shapely.geometry.base import BaseGeometry

from greenview.measures import averaged

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]
Geometries = NDArray[np.object_]
# Latitudes and longitudes, in that order.
Positions = tuple[Floats, Floats]
Degrees = Sequence[float] | NDArray[np.floating[Any]]

BLOCK_M = 100.0
MIN_CAPTURES = 5
MIN_VIEWS = 10
# A stretch of street is short, and a provider is asked about it every 50 m.
MIN_STREET_CAPTURES = 3


@dataclass(frozen=True, slots=True)
class District:
    id: str
    name: str
    group: str | None
    weight: float | None
    geometry: BaseGeometry


@dataclass(frozen=True, slots=True)
class Street:
    id: str
    name: str | None
    geometry: BaseGeometry


@dataclass(frozen=True, slots=True)
class Points:
    """Positions in degrees. `outside` marks those of a user's points that lie in no district."""

    latitude: Floats = field(default_factory=lambda: np.empty(0))
    longitude: Floats = field(default_factory=lambda: np.empty(0))
    outside: Flags = field(default_factory=lambda: np.empty(0, bool))
    ids: list[str] | None = None

    @classmethod
    def at(cls, latitude: Degrees, longitude: Degrees, ids: list[str] | None = None) -> Self:
        outside = np.zeros(len(latitude), bool)
        return cls(np.asarray(latitude, float), np.asarray(longitude, float), outside, ids)

    def __len__(self) -> int:
        return len(self.latitude)


@dataclass(frozen=True, slots=True)
class Captures:
    """The captures that count, with their measures by name. NaN and NaT are unknown."""

    latitude: Floats
    longitude: Floats
    measures: Mapping[str, Floats]
    views: Integers
    panorama: Flags
    taken: NDArray[np.datetime64]

    def __len__(self) -> int:
        return len(self.latitude)

    @property
    def positions(self) -> Positions:
        return self.latitude, self.longitude

    @property
    def gvi(self) -> Floats:
        return self.measures["gvi"]

    def take(self, index: Integers) -> Self:
        names = [column.name for column in fields(self) if column.name != "measures"]
        measures = {name: values[index] for name, values in self.measures.items()}
        return type(self)(**{name: getattr(self, name)[index] for name in names}, measures=measures)

    def averaged_at(self, level: str) -> dict[str, Floats]:
        """Those of the measures of which an area of this level has the mean."""
        return {name: self.measures[name] for name in averaged(level) if name in self.measures}


@dataclass(frozen=True, slots=True)
class SnappedPoints:
    """A job's points, each with the index of its scored capture, or -1."""

    latitude: Floats
    longitude: Floats
    capture: Integers


@dataclass(frozen=True, slots=True)
class Study:
    """All that a job's figures are made from.

    `points` is None for a user's own photos. They are `chosen` if the user gave them or their
    homes, so that they do not stand for their districts. `drawn` districts are hexagons.
    """

    districts: Sequence[District]
    streets: Sequence[Street]
    homes: Points
    radii_m: Sequence[float]
    max_distance_m: float
    captures: Captures
    points: SnappedPoints | None
    chosen: bool = False
    drawn: bool = False

    @property
    def district_streets(self) -> Sequence[Street]:
        """The streets, if they are all those of the districts. With buffers, they are not."""
        return [] if self.radii_m else self.streets


def geometries_of(features: Sequence[District] | Sequence[Street]) -> Geometries:
    return np.array([feature.geometry for feature in features], dtype=object)


def counted(count: SupportsInt, noun: str) -> str:
    return f"{int(count):,} {noun}{'' if count == 1 else 's'}"


def a_few(names: Sequence[str]) -> str:
    return ", ".join(names[:5]) + (", ..." if len(names) > 5 else "")


def is_sufficient(captures: NDArray[Any], views: NDArray[Any]) -> Flags:
    return (captures >= MIN_CAPTURES) & (views >= MIN_VIEWS)
