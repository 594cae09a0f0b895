"""Districts, streets and captures as small whole numbers, which `static/map.js` draws.

A line is a flat list: latitude and longitude in `STEPS_PER_DEGREE`, then each step from the last.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely

from greenview.geo.features import Floats, Geometries
from greenview.geo.repair import eastward

# About a metre.
STEPS_PER_DEGREE = 100_000
# These hold the file under 20 MB, and the map quick on a phone.
MAX_DISTRICT_VERTICES = 400_000
MAX_STREET_VERTICES = 200_000
MAX_DOTS = 400_000
_MAX_HALVINGS = 12


def draw_shapes(
    districts: Sequence[bytes], streets: Sequence[bytes], dots: Floats
) -> dict[str, Any]:
    """Take WKB shapes and [n, 2] longitudes and latitudes, and give what the map needs."""
    polygons, lines = shapely.from_wkb([*districts]), shapely.from_wkb([*streets])
    polygons = _simplified(polygons, MAX_DISTRICT_VERTICES)
    lines = shapely.get_parts(_simplified(lines, MAX_STREET_VERTICES))
    longitudes = np.concatenate([shapely.get_coordinates(polygons)[:, 0], dots[:, 0]])
    if _crosses_antimeridian(longitudes):
        # Shapes are stored cut in two there.
        parts = map(shapely.get_parts, shapely.transform(polygons, eastward))
        polygons = np.array([shapely.union_all(shapely.make_valid(some)) for some in parts], object)
        lines, dots = shapely.transform(lines, eastward), eastward(dots)

    parts, district = shapely.get_parts(polygons, return_index=True)
    rings, part = shapely.get_rings(parts, return_index=True)
    outlines: list[list[list[int]]] = [[] for _ in districts]
    for index, ring in zip(district[part].tolist(), _encoded_lines(rings), strict=True):
        outlines[index].append(ring)
    return {
        "stepsPerDegree": STEPS_PER_DEGREE,
        "districts": outlines,
        "centres": _encoded(shapely.get_coordinates(shapely.point_on_surface(polygons))),
        "streets": _encoded_lines(lines),
        "dots": _encoded(dots),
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


def _encoded_lines(lines: Geometries) -> list[list[int]]:
    ends = np.cumsum(shapely.get_num_coordinates(lines))
    return [_encoded(line) for line in np.split(shapely.get_coordinates(lines), ends)[:-1]]
