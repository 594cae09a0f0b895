"""Where to look from: points on a grid, along streets, or around homes."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import shapely

from greenview.errors import InputError
from greenview.geo.earth import area_m2, cartesian
from greenview.geo.features import District, Flags, Floats, Points, Positions, Street, geometries_of
from greenview.geo.lattice import grid_around, grid_in
from greenview.geo.lines import edges_of, length_m, points_along
from greenview.geo.membership import districts_of
from greenview.geo.neighbours import thin, within_reach
from greenview.geo.notes import counted
from greenview.geo.repair import parts_of_dimension
from greenview.geo.runs import unique_pairs

MAX_POINTS = 20_000_000
_CLEAR_OF_HOMES_M = 1.0
_STREET_STEP_M = 10.0


def _refuse_too_many(count: float, spacing_m: float) -> None:
    if count > MAX_POINTS:
        raise InputError(
            f"A spacing of {spacing_m:g} m gives about {count:,.0f} points, over the limit of "
            f"{MAX_POINTS:,}. --spacing is in metres; raise it, or survey a smaller area."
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
    return [streets[index] for index in np.unique(pieces.line[near])]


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
