"""Windows on the sphere of directions, and the lenses that see part of it.

Azimuth runs to the right of a window's centre column, and elevation up from its middle row.
A position in a picture runs from -1 to 1, rightwards and downwards.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from greenview.imagery.decoding import Size
from greenview.imagery.pictures import SphereCrop

Plane = NDArray[np.float32]

# A flat photo's window is up to this many times finer than the same model's panorama.
MOST_ZOOM = 4
# The networks wrap around, so a window that does not close leaves a gap between its two sides.
WIDEST_SHARE = 0.95
_NOWHERE = np.float32(1e4)


class Window(NamedTuple):
    """An equirectangular grid of square cells, centred on the horizon."""

    width: int
    height: int
    step_rad: float

    @classmethod
    def sphere(cls, height: int) -> "Window":
        return cls(2 * height, height, math.pi / height)

    @property
    def size(self) -> Size:
        return self.width, self.height

    @property
    def is_sphere(self) -> bool:
        return self.width == 2 * self.height and math.isclose(self.height * self.step_rad, math.pi)

    @property
    def azimuths(self) -> Plane:
        """Of each column, as [W]."""
        return _centred(self.width, self.step_rad)

    @property
    def elevations(self) -> Plane:
        """Of each row, as [H, 1]."""
        return _centred(self.height, -self.step_rad)[:, None]

    def scaled(self, factor: float) -> "Window":
        """The same directions in `factor` times as many rows and columns."""
        return Window(
            round(self.width * factor), round(self.height * factor), self.step_rad / factor
        )


class Pinhole(NamedTuple):
    """A level camera, turned to the right. Its picture's half-sides are in focal lengths."""

    half_width: float
    half_height: float
    turn_rad: float = 0.0

    @classmethod
    def of(cls, size: Size, fov_deg: float, turn_deg: float = 0.0) -> "Pinhole":
        half_width = math.tan(math.radians(fov_deg) / 2)
        return cls(half_width, half_width * size[1] / size[0], math.radians(turn_deg))

    def window(self, height: int) -> Window:
        """The finest window that holds the picture, with as many cells as a sphere that high."""
        steps = (
            2 * math.atan(self.half_width) / (2 * height * WIDEST_SHARE),
            2 * math.atan(self.half_height) / height,
            math.pi / height / MOST_ZOOM,
        )
        return Window(2 * height, height, max(steps))

    def image_plane(self, size: Size) -> tuple[Plane, Plane]:
        """Give each pixel's offset to the right [W] and up [H, 1], in focal lengths."""
        return (
            _centred(size[0], 2 * self.half_width / size[0]),
            _centred(size[1], -2 * self.half_height / size[1])[:, None],
        )

    def ray_lengths(self, size: Size) -> Plane:
        """Give each pixel's distance along its ray for one metre along the optical axis."""
        right, up = self.image_plane(size)
        lengths: Plane = np.sqrt(1 + right**2 + up**2, dtype=np.float32)
        return lengths


Lens = Pinhole | SphereCrop


class Sight(NamedTuple):
    """Where a window's columns [W] and cells [H, W] lie in a picture, and which lie inside it."""

    x: Plane
    y: Plane
    seen: NDArray[np.bool_]


@lru_cache(maxsize=32)
def sight(lens: Lens, window: Window) -> Sight:
    if isinstance(lens, Pinhole):
        azimuths = window.azimuths - lens.turn_rad
        ahead = np.maximum(np.cos(azimuths), 1 / _NOWHERE)
        x = np.where(ahead > 1 / _NOWHERE, np.tan(azimuths) / lens.half_width, _NOWHERE)
        y = -np.tan(window.elevations) / (ahead * lens.half_height)
    else:
        x = window.azimuths / (math.pi * lens.width)
        rows = 2 * (0.5 - window.elevations / math.pi - lens.top) / lens.height - 1
        y = np.broadcast_to(rows, window.size[::-1])
    return Sight(x.astype(np.float32), y.astype(np.float32), (abs(x) <= 1) & (abs(y) <= 1))


def directions(lens: Lens, size: Size) -> tuple[Plane, Plane]:
    """Give the azimuth [W] and the elevation ([H, W] or [H, 1]) of each pixel of a picture."""
    if isinstance(lens, Pinhole):
        right, up = lens.image_plane(size)
        return np.arctan(right) + np.float32(lens.turn_rad), np.arctan(up / np.hypot(right, 1))
    middle = math.pi * (0.5 - lens.top - lens.height / 2)
    return (
        _centred(size[0], 2 * math.pi * lens.width / size[0]),
        middle + _centred(size[1], -math.pi * lens.height / size[1])[:, None],
    )


def _centred(count: int, step: float) -> Plane:
    return ((np.arange(count) - (count - 1) / 2) * step).astype(np.float32)
