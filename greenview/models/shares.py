"""From a network's logits to the share of a view that each class takes."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from greenview.imagery.decoding import Size

Logits = NDArray[np.float32]
Winners = NDArray[np.uint8]
"""For each cell of a network's output, the index of its most likely class."""

_CELLS = (20, 20)
# A mask is smooth up to this length, and beyond it enlarged in blocks, which bounds its memory.
_MAX_SMOOTH_MASK_SIDE = 2048


class Shares(NamedTuple):
    """Percentages of a view. A model without a class gives None for it."""

    gvi: float
    gvi_cells: float
    sky: float | None
    building: float | None


def pick_winners(planes: Sequence[Logits] | Logits) -> Winners:
    """Give `argmax(planes, axis=0)`, which NumPy itself does several times more slowly."""
    best = planes[0]
    winners = np.zeros(best.shape, np.uint8)
    for index in range(1, len(planes)):
        np.maximum(winners, (planes[index] > best) * np.uint8(index), out=winners)
        best = np.maximum(best, planes[index])
    return winners


def measure_shares(
    winners: Winners, classes: Sequence[str], weights: NDArray[np.float32] | None = None
) -> Shares:
    """Measure one view. `weights` may have any resolution, and is 0 where nothing was seen."""
    greenery = (winners == classes.index("greenery")).astype(np.float32)
    if weights is None:
        areas = [np.count_nonzero(winners == index) for index in range(len(classes))]
        gvi_cells = np.count_nonzero(_in_cells(greenery) > 0.5001) / (_CELLS[0] * _CELLS[1])
    else:
        weights = _shrunk(weights, winners.shape[::-1])
        areas = np.bincount(winners.ravel(), weights.ravel(), len(classes)).tolist()
        cell_weights = _in_cells(weights)
        green_cells = _in_cells(greenery * weights) > 0.5001 * cell_weights
        gvi_cells = cell_weights[green_cells].sum() / cell_weights.sum()
    total = sum(areas)
    percent = {name: float(area / total * 100) for name, area in zip(classes, areas, strict=True)}
    return Shares(
        percent["greenery"], float(gvi_cells * 100), percent.get("sky"), percent.get("building")
    )


def draw_mask(logits: Logits, codes: Mapping[str, int], size: Size) -> NDArray[np.uint8]:
    """Give the class code of each pixel of a picture of `size`, from its [C, h, w] logits."""
    smooth = [min(length, _MAX_SMOOTH_MASK_SIDE) for length in size]
    winners = pick_winners([cast(Logits, cv2.resize(plane, smooth)) for plane in logits])
    mask = np.array(list(codes.values()), np.uint8)[winners]
    return cast(NDArray[np.uint8], cv2.resize(mask, size, interpolation=cv2.INTER_NEAREST_EXACT))


def _in_cells(values: NDArray[np.float32]) -> NDArray[np.float32]:
    return _shrunk(values, _CELLS)


def _shrunk(values: NDArray[np.float32], size: Sequence[int]) -> NDArray[np.float32]:
    if values.shape[1] == 1:
        # OpenCV averages areas only where neither side grows.
        values = np.repeat(values, size[0], axis=1)
    return cast(NDArray[np.float32], cv2.resize(values, size, interpolation=cv2.INTER_AREA))
