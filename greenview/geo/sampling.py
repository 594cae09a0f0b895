"""Where to look from: points on a grid, along streets, or around homes.

Rows follow parallels, one spacing apart; along each, points lie one spacing apart, counted from a
whole meridian nearby. Areas are turned into spans of rows, so points are counted before they exist.
"""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import shapely

from greenview.errors import InputError
from greenview.geo.earth import (
    area_m2,
    cartesian,
    degree_east_m,
    degree_north_m,
    edges_of,
    length_m,
    points_along,
    thin,
    within_reach,
    wrap,
)
from greenview.geo.features import (
    District,
    Flags,
    Floats,
    Geometries,
    Integers,
    Points,
    Positions,
    Street,
    counted,
    geometries_of,
)
from greenview.geo.runs import expand, run_starts, slices, unique_pairs
from greenview.geo.shapes import districts_of, parts_of_dimension

_LATITUDES = np.linspace(-90, 90, 3601)
_STEPS_M = degree_north_m((_LATITUDES[1:] + _LATITUDES[:-1]) / 2) * np.diff(_LATITUDES)
_NORTHINGS_M = np.concatenate([[0], np.cumsum(_STEPS_M)])
_SPANS_AT_ONCE = 500_000

MAX_POINTS = 20_000_000
_CLEAR_OF_HOMES_M = 1.0
_STREET_STEP_M = 10.0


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


def _refuse_too_many(count: float, spacing_m: float) -> None:
    if count > MAX_POINTS:
        raise InputError(
            f"A spacing of {spacing_m:g} m gives about {count:,.0f} points, over the limit of "
            f"{MAX_POINTS:,}. --spacing is in metres; raise it, or choose a smaller area."
        )


def only(positions: Positions, kept: Flags) -> Positions:
    return positions[0][kept], positions[1][kept]


def joined(first: Positions, second: Positions) -> Positions:
    return np.append(first[0], second[0]), np.append(first[1], second[1])


def distinct(positions: Positions) -> Positions:
    """Each position once, in an order that does not depend on the order given."""
    latitude, longitude = np.unique(np.column_stack(positions), axis=0).T
    return latitude, longitude


def draw_districts(districts: Sequence[District], fraction: float, seed: int) -> list[District]:
    """That share of each group's districts, and at least one. A larger share only adds to them."""
    groups = defaultdict(list)
    for district in districts:
        groups[district.group].append(district.id)
    drawn = set()
    for ids in groups.values():
        ids.sort(key=lambda identifier: hashlib.sha256(f"{seed}:{identifier}".encode()).digest())
        drawn.update(ids[: max(1, int(fraction * len(ids) + 0.5))])
    return [district for district in districts if district.id in drawn]


def on_grid(districts: Sequence[District], spacing_m: float) -> Positions:
    polygons = geometries_of(districts)
    _refuse_too_many(area_m2(polygons).sum() / spacing_m / spacing_m, spacing_m)
    return grid_in(polygons, spacing_m)


def on_streets(streets: Sequence[Street], spacing_m: float) -> Positions:
    """Even steps from junction to junction. A short stretch has a point on it or close by."""
    # A street that is drawn in many short lines would otherwise get a point on each.
    network = shapely.multilinestrings(shapely.get_parts(geometries_of(streets)))
    stretches = shapely.get_parts(shapely.line_merge(network))
    counts = np.round(length_m(stretches) / spacing_m)
    _refuse_too_many(counts.sum(), spacing_m)
    regular = points_along(stretches, counts.astype(np.int64))
    # A point on every link of a tangled junction would count that junction many times over.
    short = points_along(stretches, (counts == 0).astype(np.int64))
    short = only(short, ~within_reach(cartesian(*short), cartesian(*regular), spacing_m / 2))
    short = distinct(short)
    return joined(regular, only(short, thin(*short, spacing_m / 2)))


def streets_near(streets: Sequence[Street], homes: Points, radius_m: float) -> list[Street]:
    """The segments that come within the radius. They stay whole: a cut would trace the circle."""
    pieces = edges_of(geometries_of(streets)).cut(max(_STREET_STEP_M, radius_m / 10))
    reach_m = radius_m + pieces.length_m().max(initial=0) / 2
    near = within_reach(cartesian(*pieces.middles()), _sites(homes), reach_m)
    return [streets[index] for index in np.unique(pieces.line[near]).tolist()]


def around_homes(
    homes: Points, radius_m: float, streets: Sequence[Street], spacing_m: float
) -> Positions:
    """The points within the radius of any home, of a pattern that no home has any part in."""
    centres = homes.latitude, homes.longitude
    if streets:
        positions = on_streets(streets, spacing_m)
        positions = only(positions, within_reach(cartesian(*positions), _sites(homes), radius_m))
    else:
        coarse_m = max(spacing_m, radius_m / 2)
        coarse_count = len(grid_around(centres, radius_m, coarse_m)[0])
        _refuse_too_many(coarse_count * (coarse_m / spacing_m) * (coarse_m / spacing_m), spacing_m)
        positions = grid_around(centres, radius_m, spacing_m)
    return only(positions, ~within_reach(cartesian(*positions), _sites(homes), _CLEAR_OF_HOMES_M))


def _sites(homes: Points) -> Floats:
    return cartesian(homes.latitude, homes.longitude)


def in_every_district(
    positions: Positions, districts: Sequence[District], streets: Sequence[Street], notes: list[str]
) -> Positions:
    """Keep the points in the districts, and give one to each district that has none."""
    point, district = districts_of(*positions, districts)
    positions = only(positions, np.bincount(point, minlength=len(positions[0])) > 0)
    empty = geometries_of(districts)[np.bincount(district, minlength=len(districts)) == 0]
    if not len(empty):
        return positions
    notes.append(f"Gave one point each to {counted(len(empty), 'district')} that had none.")
    added = shapely.point_on_surface(empty)
    lines = geometries_of(streets)
    polygon, line = unique_pairs(*shapely.STRtree(lines).query(empty, "intersects"))
    inner = parts_of_dimension(shapely.intersection(lines[line], empty[polygon]), 1)
    middles = shapely.line_interpolate_point(inner, 0.5, normalized=True)
    # Rounding can put the middle of a street that runs down the boundary just outside it.
    usable = np.flatnonzero(shapely.intersects(empty[polygon], middles))
    for index in usable[np.argsort(length_m(inner[usable]), kind="stable")]:
        added[polygon[index]] = middles[index]
    return joined(positions, distinct((shapely.get_y(added), shapely.get_x(added))))
