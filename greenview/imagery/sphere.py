"""The geometry of equirectangular panoramas.

Positions in a picture are fractions of its width and height, from its top left corner.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from greenview.imagery.pictures import Camera, SphereCrop

Fractions = NDArray[np.float32]

WHOLE_SPHERE = SphereCrop(0.0, 0.0, 1.0, 1.0)


def covered_part(camera: Camera, size: tuple[int, int]) -> SphereCrop:
    """Give the part of the sphere that a panorama of this width and height holds.

    Without tags, one wider than 2:1 is taken as a full circle centred on the horizon.
    """
    if camera.crop:
        return camera.crop
    height = 2 * size[1] / size[0]
    return WHOLE_SPHERE if height > 0.99 else SphereCrop(0.0, (1 - height) / 2, 1.0, height)


def row_of_elevation(elevation_deg: float, part: SphereCrop) -> float:
    """Give where an elevation lies in the picture: outside 0 to 1 if it is not in it."""
    return (0.5 - elevation_deg / 180 - part.top) / part.height


def row_areas(rows: Fractions, part: SphereCrop) -> Fractions:
    """Give the relative solid angle of a pixel in each row: the cosine of its elevation."""
    return np.sin(np.pi * (part.top + rows * part.height)).clip(0).astype(np.float32)


def perspective_grid(side: int, turn_deg: float, part: SphereCrop) -> tuple[Fractions, Fractions]:
    """Give where each pixel of a level, square 90° view lies in the panorama.

    The view looks `turn_deg` to the right of the centre column. Being level, each of its columns
    lies in one column of the panorama, so the shapes are [side] and [side, side]. Values outside
    0 to 1 are directions that a partial panorama does not hold.
    """
    turns = np.arctan(_image_plane(side)) / (2 * np.pi) + turn_deg / 360
    columns = 0.5 + ((turns + 0.5) % 1 - 0.5) / part.width
    return columns.astype(np.float32), _perspective_rows(side, part.top, part.height)


def _image_plane(side: int) -> NDArray[np.float64]:
    return (np.arange(side, dtype=np.float64) + 0.5) * 2 / side - 1


@lru_cache(maxsize=8)
def _perspective_rows(side: int, top: float, height: float) -> Fractions:
    plane = _image_plane(side)
    below_horizon = np.arctan2(plane[:, None], np.hypot(plane, 1))
    rows: Fractions = ((0.5 + below_horizon / np.pi - top) / height).astype(np.float32)
    rows.flags.writeable = False
    return rows
