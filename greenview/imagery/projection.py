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
_EDGE_CELLS = 64
# Differences are means, in levels from 0 to 255. No stitcher leaves a larger one at its seam.
_MAX_SEAM_STEP = 16.0
_CONSTANT = 2.5


class Seam(IntEnum):
    """How well the left and right edges continue each other."""

    OPEN = 0
    PLAIN = 1  # They meet, as any two plain edges might, or almost meet.
    LIKELY = 2
    CLOSED = 3


def is_two_to_one(size: Size) -> bool:
    return abs(2 * size[1] / size[0] - 1) <= _SHAPE_TOLERANCE


def is_wider_than_a_sphere(size: Size) -> bool:
    return size[0] > 2 * size[1] and not is_two_to_one(size)


def projection_by_shape(size: Size) -> Projection:
    # Resizing an odd width can leave the ratio a pixel off.
    return "panorama" if abs(size[0] - 2 * size[1]) <= 2 and size[0] >= _MIN_WIDTH else "flat"


def projection_by_pixels(pixels: Pixels, file_size: Size) -> Projection:
    """Weigh the seam, the poles and the shape. Raises UnreadableImageError if they leave doubt."""
    size = pixels.shape[1], pixels.shape[0]
    if not (seam := find_seam(pixels)):
        return "flat"
    # A panorama keeps its shape when a black band hides its vehicle, and loses it between bars.
    shaped = is_two_to_one(size) or is_two_to_one(file_size)
    evidence = seam + _poles(pixels) + shaped
    if seam > Seam.PLAIN:
        return "panorama" if evidence >= 2 else "flat"
    if evidence == 2 and shaped:
        raise UnreadableImageError(
            "no tag says whether it is a panorama, and its edges are too plain to tell; "
            "give --projection flat or --projection panorama"
        )
    return "panorama" if evidence >= 3 else "flat"


def may_close(pixels: Pixels, size: Size) -> bool:
    """Rule out most flat photos for next to nothing, by the outer columns alone."""
    if size[0] < max(size[1], _MIN_WIDTH) or len(pixels) < _MIN_WIDTH // 4:
        return False
    limit = _MAX_SEAM_STEP * (3 if is_two_to_one(size) else 1)
    # Over stretches of the edge, since leaves differ from one column to the next.
    steps = np.subtract(pixels[:, 0, 1], pixels[:, -1, 1], dtype=np.int32)
    stretches = np.add.reduceat(steps, np.arange(0, len(steps), len(steps) // 16))
    return bool(abs(stretches).sum() <= limit * len(steps))


def find_seam(pixels: Pixels) -> Seam:
    height, width = pixels.shape[:2]
    if not may_close(pixels, (width, height)):
        return Seam.OPEN
    inward = np.array([0, 1, 2, max(width // 64, 4), max(width // 32, 5), width // 8])
    sides = _averaged(pixels.take(np.concatenate([inward, -1 - inward]), axis=1), (12, _EDGE_CELLS))
    left, right = sides[:, :6], sides[:, 6:]
    across = abs(left - right).mean(axis=(0, 2)).tolist()
    # Some stitchers spoil the outermost column, so the next may stand in for it.
    step = min(across[:2])
    beside = float(abs(sides[:, [0, 6]] - sides[:, [2, 8]]).mean())
    # A level horizon meets itself too, but then so do the columns further in.
    of_further_in = (step + 1) / (min(across[3:]) + 1)
    if step > 1.6 * (beside + 1):
        # The two sides of a seam can differ in exposure, and still show the same things.
        offset = left[:, 0] - right[:, 0]
        is_alike = abs(offset - np.median(offset, axis=0)).mean() < 1.2 * beside + 1
        return Seam.PLAIN if is_alike else Seam.OPEN
    if of_further_in < 0.4:
        return Seam.CLOSED
    return Seam.LIKELY if of_further_in < 0.65 else Seam.PLAIN


def _poles(pixels: Pixels) -> int:
    """Give evidence from -1 to 2. A panorama's top and bottom rows each show a single point."""
    depth = len(pixels) // 12
    rows = _averaged(pixels[[0, depth, -1, -1 - depth]], (_EDGE_CELLS, 4))
    top, below_top, bottom, above_bottom = abs(rows - np.median(rows, 1)[:, None]).mean(axis=(1, 2))
    # The bottom often holds a logo, so it is no evidence against.
    if top > 2 * _CONSTANT and top > 0.6 * below_top:
        return -1
    if max(top, bottom) < _CONSTANT:
        return 2 if min(below_top, above_bottom) > 2 * _CONSTANT else 1
    return int(top < 0.2 * below_top or bottom < 0.2 * above_bottom)


def _averaged(pixels: Pixels, size: Size) -> NDArray[np.float32]:
    colours = pixels[..., :3].astype(np.float32)
    return np.asarray(cv2.resize(colours, size, interpolation=cv2.INTER_AREA), np.float32)
