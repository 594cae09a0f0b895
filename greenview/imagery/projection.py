"""Whether a picture that does not say so is a panorama: a full circle's edges meet."""

from enum import IntEnum

import cv2
import numpy as np
from numpy.typing import NDArray

from greenview.errors import UnreadableImageError
from greenview.imagery.decoding import Pixels, Size
from greenview.imagery.pictures import Projection

_SHAPE_TOLERANCE = 0.03
_MIN_WIDTH = 64
# Edges are averaged down to this length, which takes out noise and leaves what they show.
_EDGE_CELLS = 96
# Differences are in levels from 0 to 255. No stitcher leaves a larger mean one at its seam.
_MAX_SEAM_STEP = 22.0
# Larger changes along an edge count as this, or a level horizon alone would match any two edges.
_LARGEST_CHANGE = 8.0
_CONSTANT = 2.5


class Seam(IntEnum):
    """How well the left and right edges continue each other."""

    OPEN = 0
    PLAIN = 1  # They meet as any two plain edges might.
    POSSIBLE = 2
    LIKELY = 3
    CLOSED = 4


def is_two_to_one(size: Size) -> bool:
    return abs(2 * size[1] / size[0] - 1) <= _SHAPE_TOLERANCE


def is_wider_than_a_sphere(size: Size) -> bool:
    return size[0] > 2 * size[1] and not is_two_to_one(size)


def projection_by_shape(size: Size) -> Projection:
    # Resizing an odd width can leave the ratio a pixel off.
    return "panorama" if abs(size[0] - 2 * size[1]) <= 2 and size[0] >= _MIN_WIDTH else "flat"


def projection_by_pixels(
    pixels: Pixels, file_size: Size, *, seam_hidden: bool = False
) -> Projection:
    """Weigh the seam, the zenith and the shape. Raises UnreadableImageError if in doubt."""
    if not (seam := max(find_seam(pixels), Seam.PLAIN if seam_hidden else Seam.OPEN)):
        return "flat"
    if seam == Seam.CLOSED:
        return "panorama"
    size = pixels.shape[1], pixels.shape[0]
    # A panorama keeps its shape when a black band hides its vehicle, and loses it between bars.
    shaped = is_two_to_one(size) or is_two_to_one(file_size)
    # Only a panorama, or a drawing of one, has a single colour at both poles.
    if shaped and _is_constant(pixels[:2]) and _is_constant(pixels[-2:]):
        return "panorama"
    # A picture that is wider than the sphere may have lost its zenith.
    zenith = max(_zenith(pixels), 0 if is_wider_than_a_sphere(size) else -1)
    if seam == Seam.LIKELY and zenith + shaped > 0:
        return "panorama"
    if (seam == Seam.PLAIN and zenith + shaped <= 0) or (seam == Seam.POSSIBLE and zenith < 0):
        return "flat"
    raise UnreadableImageError(
        "no tag says whether it is a panorama, and its edges leave that in doubt; "
        "give --projection flat or --projection panorama"
    )


def may_close(pixels: Pixels, size: Size) -> bool:
    """Rule out most flat photos for next to nothing, by the two outer columns of each side."""
    stretch = len(pixels) // 16
    if size[0] < max(size[1], _MIN_WIDTH) or not stretch:
        return False
    limit = _MAX_SEAM_STEP * (2 if is_two_to_one(size) else 1)
    # Over stretches of the edge, since leaves differ from one column to the next.
    green = pixels[: 16 * stretch, :, 1].T
    steps = np.subtract(green[:2], green[:-3:-1], dtype=np.int32, order="C").reshape(2, 16, -1)
    return min(sum(map(abs, each)) for each in steps.sum(2).tolist()) <= limit * 16 * stretch


def find_seam(pixels: Pixels) -> Seam:
    """Edges that meet grow lighter and darker together, even if they differ in exposure."""
    height, width = pixels.shape[:2]
    if not may_close(pixels, (width, height)):
        return Seam.OPEN
    # Some stitchers spoil the outermost column, so the next may stand in for it.
    inward = np.array([0, 1, 4, max(width // 64, 5), width // 8])
    cells = min(height, _EDGE_CELLS)
    sides = _averaged(pixels.take(np.concatenate([inward, -1 - inward]), axis=1), (10, cells))
    changes = np.diff(sides[..., 1], axis=0).clip(-_LARGEST_CHANGE, _LARGEST_CHANGE)
    changes -= changes.mean(axis=0)
    # The constant keeps edges that show nothing from matching by their rounding errors.
    changes /= np.sqrt((changes * changes).mean(axis=0) + 1)
    matches = (changes[:, :5] * changes[:, 5:]).mean(axis=0).tolist()
    apart = (abs(sides[:, :5] - sides[:, 5:]).mean(axis=(0, 2)) + 1).tolist()
    # Leaves hardly match, but their colours are closer than those of columns further in.
    closeness = max(1 - min(apart[:2]) / min(apart[3:]), 0)
    # Short edges match more often by chance.
    match = max(matches[:2]) * (1 + closeness) * (cells / _EDGE_CELLS) ** 0.5
    # Level scenery meets itself too, but then so do the columns further in.
    if max(matches[3:]) > 0.8 * max(matches[:2]) and (closeness < 0.5 or min(apart[3:]) < 6):
        if match > 0.75 and matches[4] < 0.5:
            return Seam.POSSIBLE
    elif match > 0.5:
        return Seam.CLOSED if match > 0.75 else Seam.LIKELY if match > 0.6 else Seam.POSSIBLE
    beside = abs(sides[:, [1, 6]] - sides[:, [2, 7]]).mean()
    return Seam.PLAIN if match > 0.33 or closeness > 0.5 or apart[1] < beside + 2 else Seam.OPEN


def _zenith(pixels: Pixels) -> int:
    """Give evidence from -1 to 1. Towards a panorama's top, all is drawn out and grows alike."""
    margin = pixels.shape[1] // 16
    cells = _averaged(pixels[: max(len(pixels) // 12, 5), margin:-margin], (112, 5))[..., 1]
    # A clear sky darkens upwards in any photo.
    cells -= cells.mean(axis=1, keepdims=True)
    downs, acrosses = (abs(np.diff(cells, axis=axis)).mean(axis=1) for axis in (0, 1))
    down, across = downs.mean(), acrosses.mean()
    if across > max(0.55 * down, 1):
        return -1
    highest, lowest = abs(cells[[0, -1]]).mean(axis=1)
    is_grainy = acrosses[0] > max(0.8 * downs[0], 0.4)
    return int(0.1 < across < 0.45 * down and highest < 0.85 * lowest and not is_grainy)


def _is_constant(rows: Pixels) -> bool:
    cells = _averaged(rows, (32, 1))
    return bool(abs(cells - cells.mean(axis=1)).mean() < _CONSTANT)


def _averaged(pixels: Pixels, size: Size) -> NDArray[np.float32]:
    colours = pixels.astype(np.float32)
    return np.asarray(cv2.resize(colours, size, interpolation=cv2.INTER_AREA), np.float32)[..., :3]
