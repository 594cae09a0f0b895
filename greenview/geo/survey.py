"""What a job has found, as the statistics take it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from greenview.geo.features import District, Flags, Floats, Integers, Points, Street

MIN_CAPTURES = 5
MIN_VIEWS = 10


def is_sufficient(captures: NDArray[Any], views: NDArray[Any]) -> Flags:
    return (captures >= MIN_CAPTURES) & (views >= MIN_VIEWS)


@dataclass(frozen=True, slots=True)
class Captures:
    """The scored captures. NaN and NaT are unknown. Each of `extra` is averaged under its name."""

    latitude: Floats
    longitude: Floats
    gvi: Floats
    gvi_cells: Floats
    sky: Floats
    building: Floats
    views: Integers
    panorama: Flags
    taken: NDArray[np.datetime64]
    extra: Mapping[str, Floats] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.latitude)

    def take(self, index: Integers) -> Self:
        names = [column.name for column in fields(self) if column.name != "extra"]
        extra = {name: values[index] for name, values in self.extra.items()}
        return type(self)(**{name: getattr(self, name)[index] for name in names}, extra=extra)

    def measures(self) -> dict[str, Floats]:
        """Everything that a district averages, by column name."""
        return {
            "gvi": self.gvi,
            "gvi_cells": self.gvi_cells,
            "sky": self.sky,
            "building": self.building,
            "gvi_panorama": np.where(self.panorama, self.gvi, np.nan),
            "gvi_flat": np.where(self.panorama, np.nan, self.gvi),
            **self.extra,
        }


@dataclass(frozen=True, slots=True)
class SnappedPoints:
    """A job's points, each with the index of its scored capture, or -1."""

    latitude: Floats
    longitude: Floats
    capture: Integers


@dataclass(frozen=True, slots=True)
class Survey:
    """`points` is None for a user's own photos."""

    districts: Sequence[District]
    streets: Sequence[Street]
    homes: Points
    radii_m: Sequence[float]
    max_distance_m: float
    captures: Captures
    points: SnappedPoints | None
