"""Which views a picture gives, and how to cut them from flat pictures and panoramas.

Positions in a picture are fractions of its width and height, from its top left corner.
"""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import cast

import cv2
import numpy as np
from numpy.typing import NDArray

from greenview.imagery.decoding import Pixels, Size
from greenview.imagery.pictures import Camera, SphereCrop, ViewScheme

Fractions = NDArray[np.float32]

WHOLE_SPHERE = SphereCrop(0.0, 0.0, 1.0, 1.0)
COMPASS_HEADINGS = (0.0, 90.0, 180.0, 270.0)

# A network halves a view five times.
_SIZE_STEP = 32
_MAX_ASPECT = 3.3
_LOWEST_ELEVATION_DEG = -45
_HIGHEST_SCREENED_ELEVATION_DEG = 45
_MIN_SEEN_SHARE = 1 / 3


@dataclass(frozen=True, slots=True)
class View:
    """A view to cut from a picture.

    `grid` says where its pixels lie in the picture, as columns and rows that broadcast to its
    size; without one it is the whole picture. `weights` says how much each pixel counts, if not
    all alike. Screening skips the rows above `first_screened_row`.
    """

    size: Size
    heading_deg: float | None
    grid: tuple[Fractions, Fractions] | None = None
    weights: Fractions | None = None
    first_screened_row: int = 0

    @property
    def screened_size(self) -> Size:
        return self.size[0], self.size[1] - self.first_screened_row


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


def working_size(size: Size, camera: Camera, short_side: int) -> Size:
    """Give the size at which a network sees a whole picture. Decoding needs no more."""
    width, height = size
    if camera.projection == "panorama":
        part = covered_part(camera, size)
        return _stepped(4 * short_side * part.width), _stepped(2 * short_side * part.height)
    scale = min(short_side / min(size), _MAX_ASPECT * short_side / max(size))
    return _stepped(width * scale), _stepped(height * scale)


def plan_views(size: Size, camera: Camera, scheme: ViewScheme, short_side: int) -> list[View]:
    """Give a picture's views. Only a partial panorama far from the horizon has none."""
    whole = working_size(size, camera, short_side)
    if camera.projection == "flat":
        return [View(whole, camera.heading_deg)]
    part = covered_part(camera, size)
    if scheme == "sphere":
        return _sphere_views(whole, part)
    return _compass_views(short_side, camera.heading_deg or 0.0, part)


def cut_view(pixels: Pixels, view: View) -> Pixels:
    """Give a view's pixels. Those that a partial panorama lacks mirror those that it has.

    A mirror image looks like a street to the network and to screening; black would not.
    """
    height, width = pixels.shape[:2]
    if view.grid is None:
        if (width, height) == view.size:
            return pixels
        return cast(Pixels, cv2.resize(pixels, view.size, interpolation=cv2.INTER_LINEAR))
    columns, rows = (
        np.ascontiguousarray(np.broadcast_to(fractions * extent - 0.5, view.size[::-1]))
        for fractions, extent in zip(view.grid, (width, height), strict=True)
    )
    return cast(
        Pixels, cv2.remap(pixels, columns, rows, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT)
    )


def _stepped(length: float) -> int:
    return max(round(length / _SIZE_STEP), 1) * _SIZE_STEP


def _compass_views(side: int, centre_deg: float, part: SphereCrop) -> list[View]:
    grids = {h: perspective_grid(side, h - centre_deg, part) for h in COMPASS_HEADINGS}
    if part == WHOLE_SPHERE:
        return [View((side, side), heading, grid) for heading, grid in grids.items()]
    seen = {
        heading: ((abs(columns - 0.5) <= 0.5) & (abs(rows - 0.5) <= 0.5)).astype(np.float32)
        for heading, (columns, rows) in grids.items()
    }
    shares = {heading: float(mask.mean()) for heading, mask in seen.items()}
    # A sliver would count as much as a full view in its capture's mean.
    enough = _MIN_SEEN_SHARE * max(shares.values())
    return [
        View((side, side), heading, grid, seen[heading])
        for heading, grid in grids.items()
        if shares[heading] > max(enough, 0.01)
    ]


def _sphere_views(whole: Size, part: SphereCrop) -> list[View]:
    bottom = min(row_of_elevation(_LOWEST_ELEVATION_DEG, part), 1)
    if bottom <= 0:
        return []
    width, height = whole[0], _stepped(whole[1] * bottom)
    columns = (np.arange(width, dtype=np.float32) + 0.5) / width
    rows = (np.arange(height, dtype=np.float32)[:, None] + 0.5) * (bottom / height)
    # Rows near the zenith are stretched so far that any tree there would look smeared.
    stretched = height * row_of_elevation(_HIGHEST_SCREENED_ELEVATION_DEG, part) / bottom
    first_screened = min(
        max(math.floor(stretched / _SIZE_STEP), 0) * _SIZE_STEP, height - _SIZE_STEP
    )
    return [View((width, height), None, (columns, rows), row_areas(rows, part), first_screened)]
