"""Depth maps as files. In arrays, depth is metres along the ray, and NaN is unknown."""

from typing import cast

import cv2
import numpy as np
from numpy.typing import NDArray

from greenview.models.depth.geometry import Plane

FAR_M = 100.0
STEPS_PER_M = 256
GREY_LEVELS_PER_M = 255 / FAR_M
_NEAREST_COLOUR_M = 1.5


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
