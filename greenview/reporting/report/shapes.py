"""The map's shapes, as compact numbers for `static/map.js`.

A line is a flat list: latitude and longitude in `STEPS_PER_DEGREE`, then each step from the last.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from greenview.geo.features import Floats, Geometries
from greenview.geo.shapes import eastward

# About a metre.
STEPS_PER_DEGREE = 100_000
# These hold the file under 20 MB, and the map quick on a phone.
MAX_DISTRICT_VERTICES = 400_000
MAX_STREET_VERTICES = 200_000
MAX_STREETS = 50_000
_MAX_HALVINGS = 12


def shapes_of(rows: Sequence[Mapping[str, Any]]) -> Geometries:
    return shapely.from_wkb(np.array([row["geometry"] for row in rows], object))


def positions_of(rows: Sequence[Mapping[str, Any]]) -> Floats:
    return np.array([(row["longitude"], row["latitude"]) for row in rows], float).reshape(-1, 2)


def draw_shapes(districts: Geometries, streets: Geometries, **spots: Floats) -> dict[str, Any]:
    """Give what the map needs. Each kind of spot is [n, 2] longitudes and latitudes."""
    polygons = _simplified(districts, MAX_DISTRICT_VERTICES)
    lines = _simplified(streets, MAX_STREET_VERTICES)
    longitudes = np.concatenate([shapely.get_coordinates(polygons), *spots.values()])[:, 0]
    if _crosses_antimeridian(longitudes):
        # Shapes are stored cut in two there.
        halves = map(shapely.get_parts, shapely.transform(polygons, eastward))
        polygons = np.array([shapely.union_all(shapely.make_valid(two)) for two in halves], object)
        lines = shapely.transform(lines, eastward)
        spots = {kind: eastward(positions) for kind, positions in spots.items()}

    parts, district = shapely.get_parts(polygons, return_index=True)
    rings, part = shapely.get_rings(parts, return_index=True)
    return {
        "stepsPerDegree": STEPS_PER_DEGREE,
        "districts": _encoded_by_owner(rings, district[part], len(polygons)),
        "centres": _encoded(shapely.get_coordinates(shapely.point_on_surface(polygons))),
        "streets": _encoded_by_owner(*shapely.get_parts(lines, return_index=True), len(lines)),
        **{kind: _encoded(positions) for kind, positions in spots.items()},
    }


def _crosses_antimeridian(longitudes: Floats) -> bool:
    # The margin keeps rounding from deciding it for a city in the western hemisphere.
    return bool(len(longitudes) and np.ptp(longitudes % 360) < np.ptp(longitudes) - 1)


def _simplified(shapes: Geometries, max_vertices: int) -> Geometries:
    """Halve the detail until it fits. A shape that would vanish keeps its last outline."""
    tolerance = 0.5 / STEPS_PER_DEGREE
    for _ in range(_MAX_HALVINGS):
        simpler = shapely.simplify(shapes, tolerance, preserve_topology=False)
        shapes = np.where(shapely.is_empty(simpler), shapes, simpler)
        if shapely.get_num_coordinates(shapes).sum() <= max_vertices:
            break
        tolerance *= 2
    return shapes


def _encoded(coordinates: Floats) -> list[int]:
    whole = np.rint(coordinates[:, ::-1] * STEPS_PER_DEGREE).astype(np.int64)
    steps: list[int] = np.diff(whole, axis=0, prepend=0).ravel().tolist()
    return steps


def _encoded_by_owner(lines: Geometries, owners: NDArray[Any], size: int) -> list[list[list[int]]]:
    ends = np.cumsum(shapely.get_num_coordinates(lines))
    owned: list[list[list[int]]] = [[] for _ in range(size)]
    split = np.split(shapely.get_coordinates(lines), ends)[:-1]
    for owner, line in zip(owners.tolist(), split, strict=True):
        owned[owner].append(_encoded(line))
    return owned
