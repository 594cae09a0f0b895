"""A grid in true metres that is fixed to the Earth, not to the area that it samples.

Rows follow parallels, one spacing apart; along each, points lie one spacing apart, counted from a
whole meridian nearby. Areas are turned into spans of rows, so points are counted before they exist.
"""

from typing import NamedTuple

import numpy as np
import shapely

from greenview.geo.earth import degree_east_m, degree_north_m, wrap
from greenview.geo.features import Floats, Geometries, Integers, Positions
from greenview.geo.runs import expand, run_starts, slices

_LATITUDES = np.linspace(-90, 90, 3601)
_STEPS_M = degree_north_m((_LATITUDES[1:] + _LATITUDES[:-1]) / 2) * np.diff(_LATITUDES)
_NORTHINGS_M = np.concatenate([[0], np.cumsum(_STEPS_M)])
_SPANS_AT_ONCE = 500_000


def _northing_m(latitude: Floats) -> Floats:
    return np.asarray(np.interp(latitude, _LATITUDES, _NORTHINGS_M))


def _latitude(northing_m: Floats) -> Floats:
    return np.interp(northing_m, _NORTHINGS_M, _LATITUDES)


def _meridian(longitude: Floats) -> float:
    """The whole degree in the middle of these longitudes, which keeps the grid square there."""
    return float(np.round(np.degrees(np.angle(np.exp(1j * np.radians(longitude)).sum()))))


def _first_at(distance_m: Floats, spacing_m: Floats | float) -> Integers:
    """The first row or column at or beyond a distance. They lie at half spacings."""
    return np.ceil(distance_m / spacing_m - 0.5).astype(np.int64)


class _Spans(NamedTuple):
    """Stretches of rows, from column `start` up to but not including `stop`."""

    row: Integers
    start: Integers
    stop: Integers

    def united(self) -> "_Spans":
        """The same points, each once."""
        rows, columns = np.tile(self.row, 2), np.concatenate([self.start, self.stop])
        order = np.lexsort((columns, rows))
        depth = np.cumsum(np.where(order < len(self.row), 1, -1))
        closes = depth == 0
        opens = order[np.roll(closes, 1)]
        return _Spans(rows[opens], columns[opens], columns[order[closes]])

    def points(self, spacing_m: Floats | float, meridian: float) -> tuple[Positions, Integers]:
        """The positions, and the span that each lies on."""
        latitude = _latitude((self.row + 0.5) * spacing_m)
        step = spacing_m / degree_east_m(latitude)
        span, number = expand(self.stop - self.start)
        longitude = wrap(meridian + (self.start[span] + number + 0.5) * step[span])
        return (latitude[span], longitude), span


def _polygon_spans(
    polygons: Geometries, spacing_m: Floats, meridian: float
) -> tuple[_Spans, Integers]:
    parts, owner = shapely.get_parts(polygons, return_index=True)
    rings, ring_part = shapely.get_rings(parts, return_index=True)
    corners, ring = shapely.get_coordinates(rings, return_index=True)
    part = ring_part[ring]
    turns = np.round((shapely.bounds(parts)[:, 0] - meridian) / 360)
    x, y = corners[:, 0] - meridian - 360 * turns[part], _northing_m(corners[:, 1])
    spacing = spacing_m[owner[part]]
    corner_row = _first_at(y, spacing)

    end = np.flatnonzero(~run_starts(ring))
    edge, number = expand(np.abs(corner_row[end] - corner_row[end - 1]))
    a, b = end[edge] - 1, end[edge]
    row = np.minimum(corner_row[a], corner_row[b]) + number
    northing = (row + 0.5) * spacing[a]
    crossing = x[a] + (x[b] - x[a]) * (northing - y[a]) / (y[b] - y[a])
    column = _first_at(crossing * degree_east_m(_latitude(northing)), spacing[a])
    # Along a row, crossings of a part's rings lead in and out by turns, holes included.
    order = np.lexsort((column, row, part[a]))
    enter, leave = order[::2], order[1::2]
    return _Spans(row[enter], column[enter], column[leave]), owner[part[a[enter]]]


def grid_in(polygons: Geometries, spacing_m: float) -> Positions:
    """The grid's points in any of the polygons, each once."""
    meridian = _meridian(shapely.bounds(polygons)[:, 0])
    spans, _ = _polygon_spans(polygons, np.full(len(polygons), spacing_m), meridian)
    return spans.united().points(spacing_m, meridian)[0]


def grid_in_each(polygons: Geometries, spacing_m: Floats) -> tuple[Positions, Integers]:
    """A grid of its own spacing in each polygon, and the polygon that each point is for."""
    spans, owner = _polygon_spans(polygons, spacing_m, meridian=0)
    positions, span = spans.points(spacing_m[owner], meridian=0)
    return positions, owner[span]


def grid_around(centres: Positions, radius_m: float, spacing_m: float) -> Positions:
    """The grid's points within the radius of any centre, each once."""
    latitude, longitude = centres
    meridian = _meridian(longitude)
    east, northing = wrap(longitude - meridian), _northing_m(latitude)
    first = _first_at(northing - radius_m, spacing_m)
    rows = _first_at(northing + radius_m, spacing_m) - first
    spans = _Spans(*np.empty((3, 0), np.int64))
    for some in slices(rows, _SPANS_AT_ONCE):
        centre, number = expand(rows[some])
        centre += some.start
        row = first[centre] + number
        row_m = (row + 0.5) * spacing_m
        scale = degree_east_m(_latitude(row_m))
        half_m = np.sqrt(np.maximum(radius_m**2 - (row_m - northing[centre]) ** 2, 0))
        half_m *= np.sqrt(scale / degree_east_m(latitude[centre]))
        middle_m = east[centre] * scale
        more = row, _first_at(middle_m - half_m, spacing_m), _first_at(middle_m + half_m, spacing_m)
        spans = _Spans(*map(np.concatenate, zip(spans, more, strict=True))).united()
    return spans.points(spacing_m, meridian)[0]
