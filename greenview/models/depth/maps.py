"""Depth maps: their files, and the isovist measures of a panorama.

In arrays, depth is metres along the ray, and NaN is unknown.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import cast

import cv2
import numpy as np
from numpy.typing import NDArray

from greenview.models.depth.geometry import Pinhole, Plane, Window, sight

FAR_M = 100.0
STEPS_PER_M = 256
GREY_LEVELS_PER_M = 255 / FAR_M
_NEAREST_COLOUR_M = 1.5

DEPTH_MEASURES = ("view_distance", "visible_volume", "street_width", "enclosure", "near_gvi")
NEAR_M = 20.0
ENCLOSING_M = 50.0

# The measures read the band that four 90° views see in every direction, so that a panorama and a
# Google capture give the same numbers.
_BAND_RAD = math.radians(35)
_LEAST_SEEN_SHARE = 0.99
# Walls are read just above the horizon, where the ground cannot be mistaken for one, and over an
# arc wide enough that a trunk, a pole or a gateway does not move the median.
_WALL_BAND_RAD = math.radians(5)
_WALL_HALF_ARC_RAD = math.radians(30)


def encode_depth(depth_m: Plane) -> NDArray[np.uint16]:
    """Give the 16-bit form: the sky and all beyond 100 m read 100 m, and only unknown reads 0."""
    steps = np.rint(np.clip(depth_m, 1 / STEPS_PER_M, FAR_M) * STEPS_PER_M)
    return cast(NDArray[np.uint16], np.fmax(steps, 0).astype(np.uint16))


def decode_depth(steps: NDArray[np.uint16]) -> Plane:
    return np.where(steps > 0, steps / np.float32(STEPS_PER_M), np.nan).astype(np.float32)


def depth_png(depth_m: Plane) -> bytes:
    return cv2.imencode(".png", encode_depth(depth_m))[1].tobytes()


def grey_levels(depth_m: Plane) -> NDArray[np.uint8]:
    """Takizawa and Kinugawa's depth channel: white at 0 m, black at 100 m and where unknown."""
    levels = np.rint(255 - depth_m * GREY_LEVELS_PER_M)
    return cast(NDArray[np.uint8], np.fmax(levels, 0).astype(np.uint8))


def coloured(depth_m: Plane) -> NDArray[np.uint8]:
    """Give RGB on one logarithmic scale for every map: red is near, blue far and black unknown."""
    nearness = np.log(FAR_M / depth_m) / np.log(FAR_M / _NEAREST_COLOUR_M)
    levels = (255 * np.fmax(nearness, 0).clip(max=1)).astype(np.uint8)
    colours = cv2.cvtColor(cv2.applyColorMap(levels, cv2.COLORMAP_TURBO), cv2.COLOR_BGR2RGB)
    colours[np.isnan(depth_m)] = 0
    return cast(NDArray[np.uint8], colours)


def measure_isovist(depth_m: Plane) -> dict[str, float | None]:
    """Measure a whole sphere's depth. Gives nothing unless the band is known all round."""
    window = Window.sphere(len(depth_m))
    rows = abs(window.elevations[:, 0]) <= _BAND_RAD
    band, elevations = np.minimum(depth_m[rows], FAR_M), window.elevations[rows]
    known = ~np.isnan(band)
    if known.mean() < _LEAST_SEEN_SHARE:
        return {}
    band = np.where(known, band, np.float32(FAR_M))
    areas = np.cos(elevations) * known
    above = elevations[:, 0] > 0
    band_sr = 4 * math.pi * math.sin(_BAND_RAD)
    walls = above & (elevations[:, 0] <= max(_WALL_BAND_RAD, window.step_rad))
    return {
        "view_distance": _mean(band, areas),
        "visible_volume": _mean(band * band * band, areas) * band_sr / 3,
        "street_width": _street_width(np.median(band[walls], axis=0), window.step_rad),
        "enclosure": 100 * _mean(band[above] <= ENCLOSING_M, areas[above]),
    }


def measure_near_gvi(
    greenery: NDArray[np.bool_], depth_m: Plane, window: Window, views: Sequence[Pinhole]
) -> float | None:
    """Give the mean GVI of the views, counting only greenery within `NEAR_M`."""
    weights = sum(_picture_shares(view, window) for view in views) * ~np.isnan(depth_m)
    if weights.sum() < _LEAST_SEEN_SHARE * len(views):
        return None
    return 100 * _mean(greenery & (depth_m <= NEAR_M), weights)


def _street_width(reach_m: Plane, step_rad: float) -> float | None:
    """The least distance between two facing sides, or None if no direction has both."""
    half_arc = round(_WALL_HALF_ARC_RAD / step_rad)
    offsets = np.arange(-half_arc, half_arc + 1)
    square_on = np.cos(offsets * step_rad, dtype=np.float32)
    reach_m = np.where(reach_m < FAR_M, reach_m, np.float32(np.inf))
    arcs = np.lib.stride_tricks.sliding_window_view(np.pad(reach_m, half_arc, "wrap"), len(offsets))
    sides = np.partition(arcs * square_on, half_arc)[:, half_arc]
    width = float(sides.reshape(2, -1).sum(axis=0).min())
    return width if math.isfinite(width) else None


@lru_cache(maxsize=32)
def _picture_shares(view: Pinhole, window: Window) -> Plane:
    """Give the share of a view's picture that each cell fills, which is how GVI weights it."""
    x, y, seen = sight(view, window)
    stretch = 1 + (x.clip(-1, 1) * view.half_width) ** 2 + (y.clip(-1, 1) * view.half_height) ** 2
    areas = seen * stretch * np.sqrt(stretch) * np.cos(window.elevations)
    shares: Plane = areas / max(areas.sum(), 1)
    return shares


def _mean(values: Plane | NDArray[np.bool_], weights: NDArray[np.number]) -> float:
    return float((values * weights).sum() / weights.sum())
