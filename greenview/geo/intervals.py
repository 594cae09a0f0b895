"""A mean's 95% interval for sampling error, where neighbouring captures are alike.

The method is in docs/methods/statistics.md, and its measured coverage in docs/accuracy.md.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from greenview.geo.earth import curve_index
from greenview.geo.features import Floats, Integers
from greenview.geo.runs import ratio, run_starts, totals

MIN_BLOCKS = 5
# These were chosen with benchmarks/intervals.py.
SMALLEST_BLOCK_M = 100.0
# To squares of 1.6 km. Beyond that, a city's centre and suburbs would pass for sampling error.
MAX_DOUBLINGS = 8
ENOUGH_BLOCKS = 4.5


class Estimate(NamedTuple):
    mean: Floats
    low: Floats
    high: Floats
    blocks: Integers


class _Blocks(NamedTuple):
    """Sums over the captures in each block of each area, sorted by area and cell."""

    area: Integers
    cell: Integers
    weight: Floats
    total: Floats

    def joined(self, cell: Integers) -> "_Blocks":
        """Give the rows new cells, and add up those that then share one."""
        starts = np.flatnonzero(run_starts(self.area, cell))
        weight, total = np.add.reduceat(self.weight, starts), np.add.reduceat(self.total, starts)
        return _Blocks(self.area[starts], cell[starts], weight, total)

    def effective_count(self, size: int) -> Floats:
        """The number of equal blocks that these unequal ones are worth (Kish)."""
        weight = totals(self.area, self.weight, size)
        return ratio(weight**2, totals(self.area, self.weight**2, size))


def smallest_blocks(latitude: Floats, longitude: Floats) -> Integers:
    return curve_index(latitude, longitude, SMALLEST_BLOCK_M)


def _grown(blocks: _Blocks, size: int) -> _Blocks:
    """Double each area's blocks while enough remain: larger blocks allow for longer correlation."""
    for _ in range(MAX_DOUBLINGS):
        grows = blocks.joined(blocks.cell >> 1).effective_count(size) >= ENOUGH_BLOCKS
        if not grows.any():
            break
        blocks = blocks.joined(blocks.cell >> grows[blocks.area])
    return blocks


def estimate(
    area: Integers, cell: Integers, gvi: Floats, size: int, weight: Floats | None = None
) -> Estimate:
    """Each of `size` areas' mean and interval, NaN where there is none.

    Takes a row per capture of each area, sorted by area and then by `smallest_blocks` cell.
    Weights are positive.
    """
    weight = np.ones(len(gvi)) if weight is None else weight
    blocks = _grown(_Blocks(area, cell, weight, weight * gvi).joined(cell), size)
    count = np.bincount(blocks.area, minlength=size)
    area_weight = totals(blocks.area, blocks.weight, size)
    mean = ratio(totals(blocks.area, blocks.total, size), area_weight)

    # How far the mean moves when one block is left out: the jackknife (CR3) variance.
    residual = blocks.total - blocks.weight * mean[blocks.area]
    shift = ratio(residual, area_weight[blocks.area] - blocks.weight)
    variance = totals(blocks.area, shift**2, size)
    # A block that holds a sliver of the area says little about the spread.
    freedom = np.where(count >= MIN_BLOCKS, np.maximum(blocks.effective_count(size) - 1, 1), np.nan)
    margin = stdtrit(freedom, 0.975) * np.sqrt(variance)
    return Estimate(mean, np.clip(mean - margin, 0, 100), np.clip(mean + margin, 0, 100), count)
