"""Whole buildings: the blocks of the centre and the houses of the suburb."""

import numpy as np
import shapely

from greenview.training.town.facades import design_facade
from greenview.training.town.mesh import Frame, Mesh, Sketch, edges
from greenview.training.town.surfaces import Paint, Surface, pick, pick_paint

_ROOFS = [(134, 90, 72), (112, 80, 66), (78, 80, 86), (96, 88, 84)]
_DRAINPIPE = Paint((96, 98, 100), Surface.TRIM)


def city_building(
    footprint: shapely.Polygon, frontage: shapely.Geometry, storeys: int, rng: np.random.Generator
) -> Mesh:
    """Raise a footprint. Walls on the frontage get windows, and party walls stay bare."""
    facade = design_facade(rng, urban=True)
    roof = pick_paint(rng, _ROOFS, Surface.ROOF)
    top = facade.height_m(storeys)
    building = Sketch()
    for edge in edges(footprint):
        length = edge.length_m
        wall = Sketch()
        if length > 2.2 and frontage.distance(shapely.Point(edge.point(length / 2, 0))) < 2:
            wall.add(facade.draw(length, storeys, rng))
            wall.box((0, length), (-0.4, 0.1), (top - 0.05, top + 0.35), facade.trim)
            wall.box((0.08, 0.2), (-0.14, -0.02), (0, top), _DRAINPIPE)
        else:
            wall.panel((0, length), 0.01, (0, top), facade.wall)
        building.add(wall.mesh().placed(edge))
    building.cover(footprint, top, roof)
    if rng.random() < 0.6 and footprint.area > 0.97 * footprint.convex_hull.area:
        _mansard(building, footprint, top, roof, facade.wall)
    return building.mesh()


def house(corner: Frame, width_m: float, depth_m: float, rng: np.random.Generator) -> Mesh:
    """A detached house whose front wall runs from a corner along that frame's x."""
    facade = design_facade(rng, urban=False)
    storeys = pick(rng, [1, 1, 2, 2, 2, 2, 3])
    top = facade.height_m(storeys)
    building = Sketch()
    for edge in edges(shapely.box(0, 0, width_m, depth_m)):
        building.add(facade.draw(edge.length_m, storeys, rng).placed(edge))
    rise_m = depth_m * rng.uniform(0.2, 0.42)
    roof = pick_paint(rng, _ROOFS, Surface.ROOF)
    hip_m = pick(rng, [0.0, width_m / 3])
    building.box((-0.4, width_m + 0.4), (-0.4, depth_m + 0.4), (top, top + 0.16), facade.trim)
    _roof(building, width_m, depth_m, top + 0.16, rise_m, roof, facade.wall, hip_m=hip_m)
    return building.mesh().placed(corner)


def _mansard(
    sketch: Sketch, footprint: shapely.Polygon, eaves_m: float, tiles: Paint, wall: Paint
) -> None:
    corners = np.array(footprint.exterior.coords[:-1])
    middle = corners.mean(axis=0)
    rings = [
        np.insert(middle + (corners - middle) * scale, 2, eaves_m + rise_m, axis=1)
        for scale, rise_m in ((1.0, 0.0), (0.82, 3.0), (0.0, 4.2))
    ]
    sketch.loft(rings, tiles)
    for x, y, z in rings[1][::2]:
        sketch.box((x - 0.4, x + 0.4), (y - 0.4, y + 0.4), (eaves_m, z + 1.3), wall)


def _roof(
    sketch: Sketch,
    width_m: float,
    depth_m: float,
    eaves_m: float,
    rise_m: float,
    tiles: Paint,
    wall: Paint,
    *,
    hip_m: float,
) -> None:
    ridge_m, middle = eaves_m + rise_m, depth_m / 2
    left, right = (hip_m - 0.4, middle, ridge_m), (width_m + 0.4 - hip_m, middle, ridge_m)
    for y in (-0.4, depth_m + 0.4):
        sketch.quad([(-0.4, y, eaves_m), (width_m + 0.4, y, eaves_m), right, left], tiles)
    for x, apex in ((-0.4, left), (width_m + 0.4, right)):
        end = [(x, -0.4, eaves_m), (x, depth_m + 0.4, eaves_m), apex]
        sketch.add(Mesh.painted(end, tiles if hip_m else wall))
    chimney = width_m * 0.35
    sketch.box(
        (chimney, chimney + 0.7), (middle - 0.9, middle - 0.4), (eaves_m, ridge_m + 0.7), wall
    )
