"""Distances, lines and neighbours in true metres on the WGS 84 ellipsoid.

There is no map projection to choose or to get wrong.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray
from scipy.spatial import KDTree

from greenview.geo.features import Degrees, Flags, Floats, Geometries, Integers, Positions
from greenview.geo.runs import expand, run_starts, slices, totals

_RADIUS_M = 6_378_137.0
_ECCENTRICITY_SQUARED = 0.00669437999014
_EQUATOR_M = 2 * np.pi * _RADIUS_M

_PAIRS_AT_ONCE = 400_000


def _normal_radius_m(latitude: Degrees) -> Floats:
    sine = np.sin(np.radians(latitude, dtype=float))
    return np.asarray(_RADIUS_M / np.sqrt(1 - _ECCENTRICITY_SQUARED * sine**2))


def cartesian(latitude: Degrees, longitude: Degrees) -> Floats:
    """Earth-centred (n, 3) metres. Straight distances are within 1 mm of the ground's to 10 km."""
    north, east = np.radians(latitude, dtype=float), np.radians(longitude, dtype=float)
    normal = _normal_radius_m(latitude)
    from_axis = normal * np.cos(north)
    height = normal * (1 - _ECCENTRICITY_SQUARED) * np.sin(north)
    return np.stack([from_axis * np.cos(east), from_axis * np.sin(east), height], axis=-1)


def flattened(positions: Floats, centre: Floats) -> Floats:
    """`cartesian` positions as (n, 2) metres on Lambert's equal-area map around a direction."""
    up = centre / np.linalg.norm(centre)
    axes = np.linalg.svd(up[None])[2][1:]
    cosine = positions @ up / np.linalg.norm(positions, axis=1)
    return np.asarray(positions @ axes.T * np.sqrt(2 / np.maximum(1 + cosine, 1e-9))[:, None])


def ground_distance_m(straight_m: Floats) -> Floats:
    """Turn a distance through the Earth into one over it."""
    diameter = 2 * 6_371_009.0
    return np.asarray(diameter * np.arcsin(np.minimum(straight_m / diameter, 1)))


def degree_east_m(latitude: Degrees) -> Floats:
    return np.asarray(np.radians(_normal_radius_m(latitude) * np.cos(np.radians(latitude))))


def degree_north_m(latitude: Degrees) -> Floats:
    normal = _normal_radius_m(latitude)
    return np.asarray(np.radians(normal**3 * (1 - _ECCENTRICITY_SQUARED) / _RADIUS_M**2))


def wrap(longitude: Floats) -> Floats:
    """Bring longitudes into -180 to 180, leaving the others as they are to the last bit."""
    return np.where(np.abs(longitude) > 180, (longitude + 180) % 360 - 180, longitude)


def area_m2(polygons: Geometries) -> Floats:
    parts, owner = shapely.get_parts(polygons, return_index=True)
    latitude = shapely.get_y(shapely.centroid(parts))
    scale = degree_east_m(latitude) * degree_north_m(latitude)
    return totals(owner, shapely.area(parts) * scale, len(polygons))


def curve_index(latitude: Floats, longitude: Floats, cell_m: float) -> Integers:
    """Number the square cells of one worldwide grid along a Hilbert curve.

    Close numbers are close on the ground, and dropping the last bit joins two adjacent cells.
    """
    # One scale per degree of latitude keeps the cells square; a scale per point would shear them.
    column = ((longitude + 180) * degree_east_m(np.floor(latitude) + 0.5) / cell_m).astype(np.int32)
    row = ((latitude + 90) * (_EQUATOR_M / 360 / cell_m)).astype(np.int32)
    return hilbert_index(column, row, int(_EQUATOR_M / cell_m))


def hilbert_index(column: NDArray[np.int32], row: NDArray[np.int32], side: int) -> Integers:
    """The place of each cell along a Hilbert curve through a grid of `side` cells each way."""
    index = np.zeros(len(row), np.int64)
    for bit in reversed(range(side.bit_length())):
        right, up = column >> bit & 1, row >> bit & 1
        index = index << 2 | (3 * right ^ up)
        mirror = -(right & ~up)
        swap = (column ^ row) & (up - 1)
        column, row = column ^ swap ^ mirror, row ^ swap ^ mirror
    return index


class Edges(NamedTuple):
    """Straight stretches in their order along each line. Ends are (n, 2) longitude, latitude."""

    start: Floats
    end: Floats
    line: Integers

    def length_m(self) -> Floats:
        latitude = (self.start[:, 1] + self.end[:, 1]) / 2
        east, north = (self.end - self.start).T
        east_m, north_m = east * degree_east_m(latitude), north * degree_north_m(latitude)
        return np.asarray(np.hypot(east_m, north_m))

    def middles(self) -> Positions:
        longitude, latitude = ((self.start + self.end) / 2).T
        return latitude, longitude

    def cut(self, longest_m: float) -> "Edges":
        """The same lines in pieces no longer than this."""
        counts = np.ceil(self.length_m() / longest_m).astype(np.int64)
        edge, number = expand(counts)
        step = (self.end - self.start)[edge] / counts[edge, None]
        start = self.start[edge] + step * number[:, None]
        return Edges(start, start + step, self.line[edge])


def edges_of(lines: Geometries) -> Edges:
    parts, line = shapely.get_parts(lines, return_index=True)
    corners, part = shapely.get_coordinates(parts, return_index=True)
    end = np.flatnonzero(~run_starts(part))
    end = end[(corners[end] != corners[end - 1]).any(axis=1)]
    return Edges(corners[end - 1], corners[end], line[part[end]])


def length_m(lines: Geometries) -> Floats:
    edges = edges_of(lines)
    return totals(edges.line, edges.length_m(), len(lines))


def points_along(lines: Geometries, counts: Integers) -> Positions:
    """Divide each line into its count of equal stretches, and give the middle of each."""
    edges = edges_of(lines)
    edge_m = edges.length_m()
    line_m = totals(edges.line, edge_m, len(lines))
    line, number = expand(counts)
    along_m = (np.cumsum(line_m) - line_m)[line] + (number + 0.5) * line_m[line] / counts[line]
    reached_m = np.cumsum(edge_m)
    edge = np.searchsorted(reached_m[:-1], along_m)
    short = (reached_m[edge] - along_m) / edge_m[edge]
    longitude, latitude = (edges.end[edge] - short[:, None] * (edges.end - edges.start)[edge]).T
    return latitude, longitude


def pairs_around(
    centres: Floats, others: Floats, distance_m: float
) -> Iterator[tuple[slice, Integers, Integers, Floats]]:
    """Find the others within reach of each centre, both given as `cartesian` positions.

    Yields a slice of the centres at a time, so that memory stays flat: the slice, and for each
    pair the centre's index within the slice, the other's index and their distance, sorted.
    """
    tree = KDTree(others)
    counts = count_within(tree, centres, distance_m)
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
    return first[index], ground_distance_m(np.asarray(straight_m))


def count_within(tree: KDTree, centres: Floats, distance_m: float) -> Integers:
    """How many of a tree's positions lie within reach of each centre."""
    return np.asarray(tree.query_ball_point(centres, distance_m, return_length=True), np.int64)


def within_reach(positions: Floats, targets: Floats | KDTree, distance_m: float) -> Flags:
    """Whether each `cartesian` position has a target within the distance."""
    tree = targets if isinstance(targets, KDTree) else KDTree(targets)
    found_m, _ = tree.query(positions, distance_upper_bound=distance_m)
    return np.asarray(np.isfinite(found_m))
