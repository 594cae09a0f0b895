"""From a network's logits to the share of a view that each class takes."""

from collections.abc import Mapping, Sequence
from functools import cache, reduce
from operator import or_
from typing import Any, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from greenview.imagery.decoding import Size
from greenview.measures import SHARES
from greenview.models.classes import MASK_CODES, channels_of, codes_of, vegetation_channels

Logits = NDArray[np.float32]
Weights = NDArray[np.float32]
Winners = NDArray[np.uint8]
"""For each cell of a network's output, the index of its most likely class."""

_CELLS_A_SIDE = 20
# A cell that is exactly half green must not count through a rounding error.
_OVER_HALF = 0.5001
# A mask is smooth up to this length, and beyond it enlarged in blocks, which bounds its memory.
_MAX_SMOOTH_MASK_SIDE = 1280


def pick_winners(logits: Logits) -> Winners:
    """Give `argmax(axis=0)` of [C, h, w] logits, which NumPy itself does several times slower."""
    last = len(logits) - 1
    ranks = (logits == logits.max(axis=0)).view(np.uint8)
    ranks *= np.arange(last, -1, -1, dtype=np.uint8)[:, None, None]
    winners: Winners = last - ranks.max(axis=0)
    return winners


def class_areas(
    winners: Winners, classes: Sequence[str], weights: Sequence[Weights | None]
) -> tuple[Weights, dict[str, Weights]]:
    """Give how much each cell of [N, h, w] views counts, in all and for each share by name.

    A view's weights may have any resolution, and are 0 where nothing was seen.
    """
    _, height, width = winners.shape
    parts = {name: channels_of(name, classes) for name in SHARES}
    parts |= {"gvi": channels_of("greenery", classes), "vegetation": vegetation_channels(classes)}
    parts = {name: channels for name, channels in parts.items() if channels}
    planes = np.empty((1 + len(parts), *winners.shape), np.float32)
    counted, *areas = planes
    counted[:] = 1
    for area, channels in zip(areas, parts.values(), strict=True):
        area[:] = reduce(or_, (winners == channel for channel in channels)).view(np.uint8)
    for index, view_weights in enumerate(weights):
        if view_weights is not None:
            planes[:, index] *= _shrunk(view_weights, (width, height))
    return counted, dict(zip(parts, areas, strict=True))


def measure_shares(counted: Weights, areas: Mapping[str, Weights]) -> list[dict[str, Any]]:
    """Give each view's `SHARES` in percent, with None for those that the model lacks.

    Many views are measured at once, since every NumPy call gives up the interpreter's lock.
    """
    count, height, width = counted.shape
    total = counted.sum(axis=(1, 2)).astype(np.float64)
    percent = {name: (area.sum(axis=(1, 2)) / total * 100).tolist() for name, area in areas.items()}
    rows, columns = _cell_overlaps(height), _cell_overlaps(width).T
    cells, green = ((rows @ a @ columns).astype(np.float64) for a in (counted, areas["gvi"]))
    green_cells = (cells * (green > _OVER_HALF * cells)).sum(axis=(1, 2)) / cells.sum(axis=(1, 2))
    percent["gvi_cells"] = (green_cells * 100).tolist()
    by_view = zip(*(percent.get(name, [None] * count) for name in SHARES), strict=True)
    return [dict(zip(SHARES, shares, strict=True)) for shares in by_view]


def draw_mask(
    logits: Logits, classes: Sequence[str], size: Size, *, smooth: bool = True
) -> NDArray[np.uint8]:
    """Give the class code of each pixel of a picture of `size`, from its [C, h, w] logits."""
    if smooth:
        enlarged = [min(length, _MAX_SMOOTH_MASK_SIDE) for length in size]
        logits = np.array([cv2.resize(plane, enlarged) for plane in logits], np.float32)
    mask = np.array([MASK_CODES[name] for name in classes], np.uint8)[pick_winners(logits)]
    return cast(NDArray[np.uint8], cv2.resize(mask, size, interpolation=cv2.INTER_NEAREST_EXACT))


@cache
def _cell_overlaps(length: int) -> NDArray[np.float32]:
    """Give how much of each of `length` pixels lies in each cell, in whole 20ths of a pixel."""
    cells = np.arange(_CELLS_A_SIDE)[:, None] * length
    pixels = np.arange(length) * _CELLS_A_SIDE
    overlap = np.minimum(cells + length, pixels + _CELLS_A_SIDE) - np.maximum(cells, pixels)
    return np.asarray(np.maximum(overlap, 0), np.float32)


def _shrunk(values: NDArray[np.float32], size: Sequence[int]) -> NDArray[np.float32]:
    if values.shape[1] == 1:
        # OpenCV averages areas only where neither side grows.
        values = np.repeat(values, size[0], axis=1)
    return cast(NDArray[np.float32], cv2.resize(values, size, interpolation=cv2.INTER_AREA))


def is_class(codes: NDArray[np.uint8], name: str) -> NDArray[np.bool_]:
    """Flag a class in any model's mask, or in labels. Trees and grass are greenery too."""
    return np.isin(codes, codes_of(name))
