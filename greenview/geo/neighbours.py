"""Which positions are near one another, in true metres anywhere on Earth."""

from collections.abc import Iterator

import numpy as np
from scipy.spatial import KDTree

from greenview.geo.earth import cartesian, ground_distance_m
from greenview.geo.features import Degrees, Flags, Floats, Integers
from greenview.geo.runs import slices

_PAIRS_AT_ONCE = 400_000


def pairs_around(
    centres: Floats, others: Floats, distance_m: float
) -> Iterator[tuple[slice, Integers, Integers, Floats]]:
    """Find the others within reach of each centre, both given as `cartesian` positions.

    Yields a slice of the centres at a time, so that memory stays flat: the slice, and for each
    pair the centre's index within the slice, the other's index and their distance, sorted.
    """
    tree = KDTree(others)
    counts = tree.query_ball_point(centres, distance_m, return_length=True)
    for some in slices(counts, _PAIRS_AT_ONCE):
        pairs = KDTree(centres[some]).sparse_distance_matrix(
            tree, distance_m, output_type="ndarray"
        )
        order = np.argsort(pairs["i"] << 32 | pairs["j"])
        yield some, pairs["i"][order], pairs["j"][order], pairs["v"][order]


def pair_chunks_within(
    latitude: Degrees, longitude: Degrees, distance_m: float
) -> Iterator[Integers]:
    """Yield sorted (n, 2) index pairs, i < j, of the positions at most `distance_m` apart.

    They come a few megabytes at a time, since a stuck GPS makes the answer itself large: 10,000
    captures at one position are 50 million pairs.
    """
    positions = cartesian(latitude, longitude)
    for some, first, second, _ in pairs_around(positions, positions, distance_m):
        pairs = np.column_stack([first + some.start, second])
        yield pairs[pairs[:, 0] < pairs[:, 1]]


def thin(latitude: Degrees, longitude: Degrees, spacing_m: float) -> Flags:
    """Keep each position, in the order given, unless a kept one is closer than `spacing_m`."""
    positions = cartesian(latitude, longitude)
    tree = KDTree(positions)
    # Positions that are meant to be exactly one spacing apart must survive rounding.
    reach_m = spacing_m * (1 - 1e-6)
    kept = np.ones(len(positions), bool)
    for index, position in enumerate(positions):
        if kept[index]:
            kept[tree.query_ball_point(position, reach_m)] = False
            kept[index] = True
    return kept


def nearest(
    from_latitude: Degrees, from_longitude: Degrees, to_latitude: Degrees, to_longitude: Degrees
) -> tuple[Integers, Floats]:
    """For each `from`, the index of the nearest `to` and its distance in metres.

    Of several at one position the first is chosen. With no `to` at all, -1 and infinity.
    """
    if not len(to_latitude):
        return np.full(len(from_latitude), -1), np.full(len(from_latitude), np.inf)
    targets, first = np.unique(cartesian(to_latitude, to_longitude), axis=0, return_index=True)
    straight_m, index = KDTree(targets).query(cartesian(from_latitude, from_longitude))
    return first[index], ground_distance_m(straight_m)


def within_reach(positions: Floats, targets: Floats | KDTree, distance_m: float) -> Flags:
    """Whether each `cartesian` position has a target within the distance."""
    tree = targets if isinstance(targets, KDTree) else KDTree(targets)
    found_m, _ = tree.query(positions, distance_upper_bound=distance_m)
    return np.asarray(np.isfinite(found_m))
