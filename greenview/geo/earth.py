"""True metres on the WGS 84 ellipsoid, with no map projection to choose or to get wrong."""

import numpy as np
import shapely

from greenview.geo.features import Degrees, Floats, Geometries, Integers
from greenview.geo.runs import totals

_RADIUS_M = 6_378_137.0
_ECCENTRICITY_SQUARED = 0.00669437999014
_EQUATOR_M = 2 * np.pi * _RADIUS_M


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
    index = np.zeros(len(row), np.int64)
    for bit in reversed(range(int(_EQUATOR_M / cell_m).bit_length())):
        right, up = column >> bit & 1, row >> bit & 1
        index = index << 2 | (3 * right ^ up)
        mirror = -(right & ~up)
        swap = (column ^ row) & (up - 1)
        column, row = column ^ swap ^ mirror, row ^ swap ^ mirror
    return index
