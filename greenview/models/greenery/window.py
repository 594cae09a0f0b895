"""The window ahead, which every camera sees alike, measured from a view's class map.

It is level, 60° by 34°, and centred on the picture's middle column. Its shares are those of a flat
photo of that size, whichever projection they are measured in.

A flat photo's lens may be known only when its job is summed up, so its view is stored with the
window at several sizes. A panorama's view is stored with its own part of the window.
"""

import math
from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from greenview.imagery.views import Sight

WIDTH_DEG, HEIGHT_DEG = 60, 34
# A capture counts if it saw this much of the window.
LEAST_SEEN = 0.8
# Stored windows hold these, in this order, and then how much of the window was seen.
WINDOW_SHARES = ("gvi", "tree", "grass", "dormant", "vegetation", "sky", "building")

_HALF_WIDTH = math.tan(math.radians(WIDTH_DEG / 2))
_HALF_HEIGHT = math.tan(math.radians(HEIGHT_DEG / 2))
# The window's width over the photo's, from a lens of 150° to one that holds too little of it.
_SIZES = np.array([0.15, 0.2, 0.25, 0.32, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1, 1.12, 1.25, 1.3])
_STORED = np.dtype("<f2")
_COLUMNS = len(WINDOW_SHARES) + 1

Cells = NDArray[np.float32]


def measure_windows(
    seen: Cells, areas: Mapping[str, Cells], sights: Sequence[Sight | float | None]
) -> list[bytes | None]:
    """Give what to store for each of N views, or None for one without any of the window.

    `seen` is [N, h, w], and `areas` holds the part of it that each share takes. A flat photo's
    sight is its width over its height, and is None if its directions are unknown.
    """
    _, height, width = seen.shape
    present = [at for at, name in enumerate(WINDOW_SHARES) if name in areas]
    planes = [*(areas[WINDOW_SHARES[at]] for at in present), seen]
    filled = np.array([*present, -1])
    stored: list[bytes | None] = []
    for index, sight in enumerate(sights):
        view = np.array([plane[index] for plane in planes])
        if isinstance(sight, float):
            rows, columns = _flat_windows(height, width, sight)
            sums = np.einsum("skw,kw->ks", rows @ view, columns)
        elif sight and (cells := _panorama_window(height, width, sight)) is not None:
            sums = (view.reshape(len(view), -1) @ cells.ravel())[None]
        else:
            stored.append(None)
            continue
        table = np.full((len(sums), _COLUMNS), np.nan, _STORED)
        table[:, filled] = sums
        stored.append(table.tobytes())
    return stored


def window_parts(stored: Sequence[bytes], fov_deg: NDArray[np.float64]) -> NDArray[np.float64]:
    """Give each view's shares of the whole window, and last the share that it saw, from 0 to 1.

    `fov_deg` is each flat photo's lens, or rows of such. The parts of a panorama's views add up.
    """
    tables = np.frombuffer(b"".join(stored), _STORED).reshape(-1, _COLUMNS)
    lengths = np.array([len(each) for each in stored]) // (_COLUMNS * _STORED.itemsize)
    size = _window_size(fov_deg)
    between = np.where(lengths > 1, np.interp(size, _SIZES, np.arange(len(_SIZES))), 0)
    first = np.cumsum(lengths) - lengths
    below, above = (tables[first + end(between).astype(int)] for end in (np.floor, np.ceil))
    parts = below + (above.astype(float) - below) * (between % 1)[..., None]
    # A still wider lens is a fisheye, whose picture does not say where the window lies.
    return np.asarray(parts * ~((lengths > 1) & (size < _SIZES[0]))[..., None])


def window_cells(seen: Cells, sight: Sight | float | None, fov_deg: float) -> Cells:
    """Give the share of the window that each cell of one [h, w] view stands for."""
    height, width = seen.shape
    if isinstance(sight, float):
        sizes = _window_size(np.array([fov_deg])).clip(_SIZES[0], _SIZES[-1])
        rows, columns = _windows_of_sizes(height, width, sight, sizes)
        return np.asarray(seen * (rows.T @ columns), np.float32)
    cells = _panorama_window(height, width, sight) if sight else None
    return np.zeros_like(seen) if cells is None else seen * cells


def _window_size(fov_deg: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.asarray(_HALF_WIDTH / np.tan(np.radians(np.minimum(fov_deg, 179) / 2)))


@lru_cache(maxsize=64)
def _flat_windows(height: int, width: int, aspect: float) -> tuple[Cells, Cells]:
    return _windows_of_sizes(height, width, aspect, _SIZES)


def _windows_of_sizes(
    height: int, width: int, aspect: float, sizes: NDArray[np.float64]
) -> tuple[Cells, Cells]:
    """For each size, the share of the window that each row and each column of cells covers."""

    def covered(cells: int, half: NDArray[np.float64]) -> Cells:
        edges = np.linspace(-1, 1, cells + 1) / half[:, None]
        return np.asarray(np.diff(edges.clip(-1, 1)) / 2, np.float32)

    return covered(height, sizes * aspect * _HALF_HEIGHT / _HALF_WIDTH), covered(width, sizes)


def _panorama_window(height: int, width: int, sight: Sight) -> Cells | None:
    """The share of the window that each cell covers, for each unit of its weight in the view."""
    turn_deg = math.remainder(sight.turn_deg, 360)
    if abs(turn_deg) >= 45 + WIDTH_DEG / 2:
        return None
    # The cells' edges: each column's turn from the centre, and each row's slope in that column.
    across, down = np.linspace(-1, 1, width + 1), np.linspace(-1, 1, height + 1)[:, None]
    weights: NDArray[np.float64] | float = 1.0
    if sight.part is None:
        turns = np.arctan(across) + math.radians(turn_deg)
        slopes = down / np.hypot(1, (across[1:] + across[:-1]) / 2)
    else:
        turns = across * math.pi * sight.part.width
        dips = (sight.part.top + (down + 1) / 2 * sight.part.height - 0.5) * math.pi
        slopes = np.tan(dips.clip(-1, 1))
        weights = np.cos((dips[1:] + dips[:-1]) / 2) if sight.by_area else 1.0
    turns = turns.clip(-math.radians(WIDTH_DEG / 2), math.radians(WIDTH_DEG / 2))
    heights = slopes / (np.cos((turns[1:] + turns[:-1]) / 2) * _HALF_HEIGHT)
    cells = np.diff(heights.clip(-1, 1), axis=0) * np.diff(np.tan(turns)) / (4 * _HALF_WIDTH)
    return np.asarray(cells / weights, np.float32)
