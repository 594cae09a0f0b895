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
# A cell that is exactly half green must not count through a rounding error.
_OVER_HALF = 0.5001
# A mask is smooth up to this length, and beyond it enlarged in blocks, which bounds its memory.
_MAX_SMOOTH_MASK_SIDE = 1280


class Shares(NamedTuple):
    """Percentages of a view. A model without a class gives None for it."""

    gvi: float
    gvi_cells: float
    sky: float | None
    building: float | None


def pick_winners(logits: Logits) -> Winners:
    """Give `argmax(axis=0)` of [C, h, w] logits, which NumPy itself does several times slower."""
    last = len(logits) - 1
    ranks = (logits == logits.max(axis=0)).view(np.uint8)
    ranks *= np.arange(last, -1, -1, dtype=np.uint8)[:, None, None]
    winners: Winners = last - ranks.max(axis=0)
    return winners


def measure_shares(
    winners: Winners, classes: Sequence[str], weights: NDArray[np.float32] | None = None
) -> Shares:
    """Measure one view. `weights` may have any resolution, and is 0 where nothing was seen."""
    greenery = (winners == classes.index("greenery")).astype(np.float32)
    if weights is None:
        areas = np.bincount(winners.ravel(), None, len(classes)).tolist()
        green_cells = _shrunk(greenery, _CELLS) > _OVER_HALF
        gvi_cells = np.count_nonzero(green_cells) / green_cells.size
    else:
        weights = _shrunk(weights, winners.shape[::-1])
        areas = np.bincount(winners.ravel(), weights.ravel(), len(classes)).tolist()
        cell_weights = _shrunk(weights, _CELLS)
        green_cells = _shrunk(greenery * weights, _CELLS) > _OVER_HALF * cell_weights
        gvi_cells = cell_weights[green_cells].sum() / cell_weights.sum()
    total = sum(areas)
    percent = {name: float(area / total * 100) for name, area in zip(classes, areas, strict=True)}
    return Shares(
        percent["greenery"], float(gvi_cells * 100), percent.get("sky"), percent.get("building")
    )


def draw_mask(logits: Logits, codes: Mapping[str, int], size: Size) -> NDArray[np.uint8]:
    """Give the class code of each pixel of a picture of `size`, from its [C, h, w] logits."""
    smooth = [min(length, _MAX_SMOOTH_MASK_SIDE) for length in size]
    winners = pick_winners(np.array([cv2.resize(plane, smooth) for plane in logits], np.float32))
    mask = np.array(list(codes.values()), np.uint8)[winners]
    return cast(NDArray[np.uint8], cv2.resize(mask, size, interpolation=cv2.INTER_NEAREST_EXACT))


def _shrunk(values: NDArray[np.float32], size: Sequence[int]) -> NDArray[np.float32]:
    if values.shape[1] == 1:
        # OpenCV averages areas only where neither side grows.
        values = np.repeat(values, size[0], axis=1)
    return cast(NDArray[np.float32], cv2.resize(values, size, interpolation=cv2.INTER_AREA))
