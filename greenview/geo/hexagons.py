"""H3 hexagons as districts, for a job that brings none."""

import h3.api.basic_int as h3
import numpy as np
import shapely
from numpy.typing import ArrayLike

from greenview.geo.features import Degrees, District, Floats, Integers, Positions, is_sufficient
from greenview.geo.shapes import cut_at_antimeridian, districts_of, in_any

# About 350 m across. A finer cell is one stretch of street.
FINEST_RESOLUTION = 9
# About 6 km across. A larger cell is a region, and says nothing about a ride through it.
COARSEST_RESOLUTION = 6


def hexagon_districts(
    latitude: Degrees,
    longitude: Degrees,
    views: ArrayLike | None = None,
    over: Positions | None = None,
) -> list[District]:
    """The cells that hold these captures, at the finest size where most captures get a figure.

    That is the finest at which sufficient cells hold over half of the captures, or else the
    largest. `views` is each capture's number of views, 1 if not given.
    With `over`, the cells hold those positions instead, so that sampled points without imagery
    count against coverage.
    """
    if not len(latitude):
        return []
    north, east = np.asarray(latitude, float), np.asarray(longitude, float)
    weights = np.ones(len(north)) if views is None else np.asarray(views, float)
    for resolution in range(FINEST_RESOLUTION, COARSEST_RESOLUTION - 1, -1):
        cells, cell = np.unique(_cells(north, east, resolution), return_inverse=True)
        if is_sufficient(np.bincount(cell), np.bincount(cell, weights))[cell].mean() > 0.5:
            break
    if over is not None:
        north, east = over
        cells = _cells(north, east, resolution)
    return _covering(set(cells.tolist()), north, east)


def _cells(latitude: Floats, longitude: Floats, resolution: int) -> Integers:
    positions = zip(latitude.tolist(), longitude.tolist(), strict=True)
    return np.array([h3.latlng_to_cell(*position, resolution) for position in positions], np.int64)


def _covering(cells: set[int], latitude: Floats, longitude: Floats) -> list[District]:
    """H3's edges are arcs and a polygon's are straight, so a position may fall just next door."""
    districts = [_district(cell) for cell in cells]
    missed = ~in_any(latitude, longitude, districts)
    edges = _cells(latitude[missed], longitude[missed], h3.get_resolution(min(cells)))
    beside = {other for cell in set(edges.tolist()) for other in h3.grid_disk(cell, 1)}
    districts += [_district(cell) for cell in beside - cells]
    occupied = np.unique(districts_of(latitude, longitude, districts)[1])
    return sorted((districts[index] for index in occupied), key=lambda district: district.id)


def _district(cell: int) -> District:
    corners = h3.cell_to_boundary(cell)
    latitude, longitude = np.array([*corners, corners[0]]).T
    unwrapped = longitude + 360 * np.round((np.unwrap(longitude, period=360) - longitude) / 360)
    ring = list(zip(unwrapped, latitude, strict=True))
    if unwrapped[0] != unwrapped[-1]:
        pole = np.copysign(90, latitude[0])
        ring += [(unwrapped[-1], pole), (unwrapped[0], pole)]
    north, east = h3.cell_to_latlng(cell)
    name = f"{abs(north):.4f}{'NS'[north < 0]} {abs(east):.4f}{'EW'[east < 0]}"
    geometry = cut_at_antimeridian(shapely.Polygon(ring))
    return District(h3.int_to_str(cell), name, None, None, geometry)
