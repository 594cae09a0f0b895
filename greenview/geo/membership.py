"""Which districts a position lies in."""

from collections.abc import Sequence

import numpy as np
import shapely

from greenview.geo.features import Degrees, District, Flags, Integers, geometries_of
from greenview.geo.runs import unique_pairs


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


def in_any(latitude: Degrees, longitude: Degrees, districts: Sequence[District]) -> Flags:
    inside = np.zeros(len(latitude), bool)
    inside[districts_of(latitude, longitude, districts)[0]] = True
    return inside
