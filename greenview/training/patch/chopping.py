"""Chop rectangles into square patches that overlap by half."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from greenview.imagery.decoding import Pixels, Size
from greenview.models.folder import PATCH_SIDE
from greenview.models.scale import Scale
from greenview.training.rectangles import MarkedPhoto, read_pixels, refuse_small

# The size of the paper's Street View pictures.
SCALE = Scale(640, by_width=True)
STRIDE = PATCH_SIDE // 2


class Patches(NamedTuple):
    """RGB bytes [N, 32, 32, 3], and whether each patch is greenery."""

    pixels: Pixels
    greenery: NDArray[np.bool_]


def check_sizes(photos: Sequence[MarkedPhoto]) -> None:
    refuse_small(photos, scaled_size, PATCH_SIDE)


def chop(photos: Sequence[MarkedPhoto]) -> Patches:
    """Chop each rectangle at the scale at which the model will see its photo."""
    parts, labels = [np.empty((0, PATCH_SIDE, PATCH_SIDE, 3), np.uint8)], []
    for photo in photos:
        size = scaled_size(photo)
        pixels = read_pixels(photo, size)
        for box, greenery, _ in photo.rectangles:
            inside = pixels[box.slices(photo.size, size)][..., :3]
            windows = sliding_window_view(inside, parts[0].shape[1:])[::STRIDE, ::STRIDE]
            parts.append(windows.reshape(-1, *parts[0].shape[1:]))
            labels += [greenery] * len(parts[-1])
    return Patches(np.concatenate(parts), np.array(labels, np.bool_))


def scaled_size(photo: MarkedPhoto) -> Size:
    return photo.size if photo.camera is None else SCALE.working_size(photo.size, photo.camera)
