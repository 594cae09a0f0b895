"""Whether a picture that does not say so is a panorama: a full circle's edges meet."""

from typing import Literal

import cv2
import numpy as np
from numpy.typing import NDArray

from greenview.imagery.decoding import Pixels, Size
from greenview.imagery.pictures import Projection

Seam = Literal["closed", "open", "plain"]
"""The left and right edges continue each other, do not, or are too plain to tell."""

_SHAPE_TOLERANCE = 0.03
_MIN_WIDTH = 64
# Differences are means, in levels from 0 to 255. No stitcher leaves a larger one at its seam.
_MAX_SEAM_STEP = 20.0
# As compression alone can make two edges differ.
_NOISE = 2.0
_MIN_EDGE_CONTRAST = 6.0
_MIN_LIKENESS = 0.75
_POLAR_SHARE = 0.03


def is_two_to_one(size: Size) -> bool:
    return abs(2 * size[1] / size[0] - 1) <= _SHAPE_TOLERANCE


def is_wider_than_a_sphere(size: Size) -> bool:
    return size[0] > 2 * size[1] and not is_two_to_one(size)


def projection_by_shape(size: Size) -> Projection:
    # Resizing an odd width can leave the ratio a pixel off.
    return "panorama" if abs(size[0] - 2 * size[1]) <= 2 and size[0] >= _MIN_WIDTH else "flat"


def projection_by_pixels(pixels: Pixels) -> Projection:
    height, width = pixels.shape[:2]
    seam = find_seam(pixels)
    if seam == "open":
        return "flat"
    two_to_one = is_two_to_one((width, height))
    if seam == "closed" and width > 2 * height * (1 - _SHAPE_TOLERANCE):
        return "panorama"
    poles = _poles(pixels)
    if two_to_one:
        return "panorama" if poles >= 0 else "flat"
    return "panorama" if poles >= (0 if seam == "closed" else 2) else "flat"


def may_close(pixels: Pixels, size: Size) -> bool:
    """Rule out most flat photos for next to nothing, by the outer columns alone."""
    if size[0] < max(size[1], _MIN_WIDTH) or len(pixels) < _MIN_WIDTH // 4:
        return False
    limit = _MAX_SEAM_STEP * (2 if is_two_to_one(size) else 1)
    left, right = pixels[::4, 1, 1], pixels[::4, -2, 1]
    return cv2.norm(left, right, cv2.NORM_L1) <= limit * len(left)


def find_seam(pixels: Pixels) -> Seam:
    height, width = pixels.shape[:2]
    if not may_close(pixels, (width, height)):
        return "open"
    inward = np.array([0, 1, 2, 4, max(width // 64, 5), max(width // 16, 6)])
    left, right = (
        pixels[:, columns, :3].transpose(1, 0, 2).astype(np.float32, order="C")
        for columns in (inward, -1 - inward)
    )
    across = abs(left - right).mean(axis=(1, 2))
    # Some stitchers spoil the outermost column, so the next ones may stand in for it.
    beside = [
        (abs(left[a] - left[b]) + abs(right[a] - right[b])).mean() / 2 for a, b in ((1, 2), (1, 3))
    ]
    step = min(across[0], across[1])
    if across[0] > 1.5 * beside[0] + _NOISE and across[1] > beside[1] + _NOISE:
        # The two sides of a seam can differ in exposure, and still show the same things.
        alike = _likeness(left[0], right[0]) - max(_likeness(left[4], right[4]), 0) / 2
        return "closed" if alike > _MIN_LIKENESS and is_two_to_one((width, height)) else "open"
    # A level horizon meets itself too, but then so do the columns further in.
    telling = min(across[4:]) > 1.5 * step + 1 and left[1].std(axis=0).max() > _MIN_EDGE_CONTRAST
    return "closed" if telling else "plain"


def _likeness(first: NDArray[np.float32], second: NDArray[np.float32]) -> float:
    """Give the correlation of two columns' changes from top to bottom."""
    one, other = ((column[4:] - column[:-4]).ravel() for column in (first, second))
    return float(one @ other / (np.linalg.norm(one) * np.linalg.norm(other) + 1))


def _poles(pixels: Pixels) -> int:
    """Count the top and bottom edges that are drawn out sideways, less those that are not.

    A panorama spreads each pole over a whole row. A plain edge counts neither way.
    """
    rows = max(round(len(pixels) * _POLAR_SHARE), 5)
    evidence = 0
    for band in (pixels[:rows], pixels[-rows:]):
        green = band[..., 1].astype(np.float32)
        down, along = (abs(np.diff(green, 2, axis)).mean() for axis in (0, 1))
        evidence += int(down > 0.6 and along < 0.35 * down) - int(along > max(0.6 * down, 1))
    return evidence
