"""Measure lines, and step along them, in true metres."""

from typing import NamedTuple

import numpy as np
import shapely

from greenview.geo.earth import degree_east_m, degree_north_m
from greenview.geo.features import Floats, Geometries, Integers, Positions
from greenview.geo.runs import expand, run_starts, totals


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
