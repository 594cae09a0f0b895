"""Repairing geometries, and finding which of them a position lies in."""

from collections.abc import Callable, Sequence
from typing import overload

import numpy as np
import shapely
from shapely.affinity import translate
from shapely.geometry.base import BaseGeometry

from greenview.geo.features import (
    Degrees,
    District,
    Flags,
    Floats,
    Geometries,
    Integers,
    geometries_of,
)
from greenview.geo.runs import run_starts, unique_pairs

_COLLECT: dict[int, Callable[..., object]] = {
    0: shapely.multipoints,
    1: shapely.multilinestrings,
    2: shapely.multipolygons,
}


def parts_of_dimension(geometries: Geometries, dimension: int) -> Geometries:
    """Keep each geometry's points (0), lines (1) or polygons (2); None where it has none."""
    parts, owner = shapely.get_parts(geometries, return_index=True)
    while (shapely.get_type_id(parts) >= shapely.GeometryType.MULTIPOINT).any():
        parts, within = shapely.get_parts(parts, return_index=True)
        owner = owner[within]
    wanted = (shapely.get_dimensions(parts) == dimension) & ~shapely.is_empty(parts)
    parts, owner = parts[wanted], owner[wanted]
    kept = np.full(len(geometries), None, object)
    alone = np.bincount(owner)[owner] == 1
    kept[owner[alone]] = parts[alone]
    if not alone.all():
        _COLLECT[dimension](parts[~alone], indices=owner[~alone], out=kept)
    return kept


def _jumps(geometry: BaseGeometry) -> bool:
    """Whether an edge goes the long way round the Earth, which no map of a city means."""
    parts = shapely.get_parts(geometry)
    lines = shapely.get_rings(parts) if shapely.get_dimensions(geometry) == 2 else parts
    coordinates, line = shapely.get_coordinates(lines, return_index=True)
    step = np.abs(np.diff(coordinates[:, 0]))[~run_starts(line)[1:]]
    return bool(((step > 180) & (step < 360)).any())


def eastward(coordinates: Floats) -> Floats:
    """Count longitudes from 0 to 360, so that nothing breaks at 180."""
    return np.asarray(coordinates + (coordinates[:, :1] < 0) * [360, 0])


def cut_at_antimeridian(geometry: BaseGeometry) -> BaseGeometry:
    """Split what crosses 180 degrees, whether it is written 179 to -179 or 179 to 181."""
    if _jumps(geometry):
        geometry = shapely.transform(geometry, eastward)
    west, _, east, _ = geometry.bounds
    if west >= -180 and east <= 180:
        return geometry
    geometry = _valid(geometry)
    sides = [
        translate(geometry & shapely.box(turn - 180, -90, turn + 180, 90), -turn)
        for turn in (-360, 0, 360)
    ]
    return shapely.union_all(sides)


@overload
def _valid(geometry: BaseGeometry) -> BaseGeometry: ...
@overload
def _valid(geometry: Geometries) -> Geometries: ...
def _valid(geometry: BaseGeometry | Geometries) -> BaseGeometry | Geometries:
    # The default method would turn the overlap of two parts into a hole.
    return shapely.make_valid(geometry, method="structure", keep_collapsed=False)


def repair(geometries: Geometries) -> tuple[Geometries, Flags]:
    """Returns the usable geometries, and which of them were invalid."""
    geometries = shapely.force_2d(geometries)
    west, _, east, _ = shapely.bounds(geometries).T
    for index in np.flatnonzero((east - west > 180) | (east > 180) | (west < -180)):
        geometries[index] = cut_at_antimeridian(geometries[index])
    invalid = ~shapely.is_valid(geometries) & ~shapely.is_missing(geometries)
    geometries[invalid] = _valid(geometries[invalid])
    return geometries, invalid


def districts_of(
    latitude: Degrees, longitude: Degrees, districts: Sequence[District]
) -> tuple[Integers, Integers]:
    """Sorted (position index, district index) pairs. A boundary belongs to both of its sides."""
    # Testing bare coordinates in a strip takes a tenth of the memory of a tree of Shapely points.
    order = np.argsort(longitude)
    x, y = np.asarray(longitude, float)[order], np.asarray(latitude, float)[order]
    parts, owner = shapely.get_parts(geometries_of(districts), return_index=True)
    west, south, east, north = shapely.bounds(parts).T
    first, last = np.searchsorted(x, west), np.searchsorted(x, east, side="right")
    found = [np.empty(0, np.int64)] * (len(parts) + 1)
    for index in np.flatnonzero(last > first):
        strip = y[first[index] : last[index]]
        boxed = first[index] + np.flatnonzero((strip >= south[index]) & (strip <= north[index]))
        shapely.prepare(parts[index])
        found[index] = order[boxed[shapely.intersects_xy(parts[index], x[boxed], y[boxed])]]
        shapely.destroy_prepared(parts[index])
    district = np.repeat(owner, [len(positions) for positions in found[:-1]])
    return unique_pairs(np.concatenate(found), district)


def smallest_of(
    item: Integers, district: Integers, districts: Sequence[District], count: int
) -> Integers:
    """Of each item's pairs, the district with the least surface, or `len(districts)` if none."""
    by_surface = np.append(
        np.argsort(shapely.area(geometries_of(districts)), kind="stable"), len(districts)
    )
    ranks = np.full(count, len(districts))
    np.minimum.at(ranks, item, np.argsort(by_surface)[district])
    return by_surface[ranks]


def in_any(latitude: Degrees, longitude: Degrees, districts: Sequence[District]) -> Flags:
    inside = np.zeros(len(latitude), bool)
    inside[districts_of(latitude, longitude, districts)[0]] = True
    return inside
