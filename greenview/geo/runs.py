"""Array steps over runs of equal values, which stand in for loops over districts or streets."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from greenview.geo.features import Flags, Floats, Integers

type Matrix = csr_array[Any, tuple[int, int]]


def run_starts(*columns: NDArray[Any]) -> Flags:
    """Mark each row that differs from the row before it in any column."""
    starts = np.zeros(len(columns[0]), bool)
    starts[:1] = True
    for column in columns:
        starts[1:] |= column[1:] != column[:-1]
    return starts


def expand(counts: Integers) -> tuple[Integers, Integers]:
    """Give item i `counts[i]` rows. Returns each row's item and its number within the item."""
    item = np.repeat(np.arange(len(counts)), counts)
    return item, np.arange(len(item)) - (np.cumsum(counts) - counts)[item]


def slices(sizes: Integers, limit: int) -> Iterator[slice]:
    """Cut a sequence into slices whose sizes add up to about `limit`, to bound memory."""
    starts = np.flatnonzero(run_starts((np.cumsum(sizes) - sizes) // limit)).tolist()
    return map(slice, starts, [*starts[1:], len(sizes)])


def unique_pairs(first: Integers, second: Integers) -> tuple[Integers, Integers]:
    """The distinct pairs of indices, sorted by the first and then by the second."""
    keys = np.sort(first.astype(np.int64) << 32 | second)
    keys = keys[run_starts(keys)]
    return keys >> 32, keys & 0xFFFFFFFF


def totals(index: Integers, values: NDArray[Any], size: int) -> Floats:
    return np.bincount(index, values, size).astype(float, copy=False)


def ratio(numerator: NDArray[Any], denominator: NDArray[Any]) -> Floats:
    """Divide, giving NaN and never 0 where there is nothing to divide by."""
    quotient = np.full(len(numerator), np.nan)
    np.divide(numerator, denominator, out=quotient, where=denominator > 0)
    return quotient


def means(index: Integers, values: Floats, size: int, weights: Floats | None = None) -> Floats:
    """The mean per index of the values that are not NaN."""
    known = ~np.isnan(values)
    weights = known.astype(float) if weights is None else weights * known
    weighted = weights * np.where(known, values, 0)
    return ratio(totals(index, weighted, size), totals(index, weights, size))


def incidence(
    row: Integers, column: Integers, shape: tuple[int, int], weights: Floats | None = None
) -> Matrix:
    """A sparse matrix with 1, or its weight, at each of these places."""
    return csr_array((np.ones(len(row)) if weights is None else weights, (row, column)), shape)


def entries(matrix: Matrix) -> tuple[Integers, Integers]:
    """The row and the column of each entry."""
    row, column = matrix.nonzero()
    return row.astype(np.int64), column.astype(np.int64)


def scaled_rows(matrix: Matrix, sums: Floats) -> Matrix:
    """The matrix with these sums of its rows. An empty row stays empty."""
    factor = np.repeat(np.nan_to_num(ratio(sums, matrix.sum(axis=1))), np.diff(matrix.indptr))
    return csr_array((matrix.data * factor, matrix.indices, matrix.indptr), matrix.shape)


def date_ranges(
    index: Integers, taken: NDArray[np.datetime64], size: int
) -> dict[str, NDArray[Any]]:
    """The first and last known day per index, or NaT."""
    # NumPy has a fast path for floats, and none for dates.
    days = (taken - np.datetime64(0, "D")) / np.timedelta64(1, "D")
    first, last = ends = np.full((2, size), np.nan)
    np.fmin.at(first, index, days)
    np.fmax.at(last, index, days)
    return dict(zip(("first_taken", "last_taken"), ends.astype("datetime64[D]"), strict=True))
