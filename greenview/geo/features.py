"""The things on the map. Geometries are Shapely, in WGS 84 longitude and latitude."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from shapely.geometry.base import BaseGeometry

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]
Geometries = NDArray[np.object_]
# Latitudes and longitudes, in that order.
Positions = tuple[Floats, Floats]
Degrees = Sequence[float] | NDArray[np.floating[Any]]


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


def geometries_of(features: Sequence[District] | Sequence[Street]) -> Geometries:
    return np.array([feature.geometry for feature in features], dtype=object)
