"""Buildings: walls with real window openings, the centre's blocks and the suburb's houses."""

from dataclasses import dataclass

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from greenview.town.mesh import Frame, Mesh, Paint, Sketch, Span, Surface, edges, pick, pick_paint

_WALLS = {
    Surface.PLASTER: [
        (226, 220, 206), (214, 200, 172), (232, 230, 226), (202, 184, 154), (190, 188, 184),
        (204, 168, 148), (222, 208, 168), (170, 176, 182),
    ],
    Surface.BRICK: [(142, 98, 80), (122, 86, 72), (168, 144, 116), (112, 96, 88)],
    Surface.STONE: [(200, 188, 164), (176, 170, 160), (168, 138, 122), (140, 140, 142)],
}  # fmt: skip
_TRIMS = [(226, 224, 218), (204, 198, 184), (168, 164, 158)]
_JOINERY = [(232, 232, 228), (228, 226, 220), (60, 60, 62), (92, 66, 48)]
_ACCENTS = [
    (110, 40, 38),
    (44, 60, 88),
    (50, 50, 52),
    (100, 74, 54),
    (150, 156, 160),
    (190, 184, 170),
]
_PANES = np.array([(22, 26, 30), (30, 34, 38), (44, 46, 48), (16, 18, 20), (128, 124, 114)])
_IRON = Paint((40, 40, 44), Surface.TRIM)
_GLASS = Paint((24, 28, 32), Surface.WINDOW)

_ROOFS = [(134, 90, 72), (112, 80, 66), (78, 80, 86), (96, 88, 84)]
_DRAINPIPE = Paint((96, 98, 100), Surface.TRIM)


@dataclass(frozen=True, slots=True)
class Facade:
    """One building's style. `storey` and `ground_floor` are bays one metre wide, to stretch."""

    wall: Paint
    trim: Paint
    bay_m: float
    storey_m: float
    ground_floor_m: float
    storey: Mesh
    ground_floor: Mesh
    entrance: Mesh

    def height_m(self, storeys: int) -> float:
        return self.ground_floor_m + (storeys - 1) * self.storey_m

    def draw(self, length_m: float, storeys: int, rng: np.random.Generator) -> Mesh:
        """Fill a wall with whole bays, one of them the entrance."""
        count = max(round(length_m / self.bay_m), 1)
        door = int(rng.integers(count))
        upper = [
            (bay, 0, self.height_m(level)) for bay in range(count) for level in range(1, storeys)
        ]
        wall = Mesh.joined(
            [
                self.storey.repeated(upper),
                self.ground_floor.repeated([(bay, 0, 0) for bay in range(count) if bay != door]),
                self.entrance.repeated([(door, 0, 0)]),
            ]
        )
        wall.triangles[..., 0] *= length_m / count
        # A pane is two triangles. Some panes have their curtains drawn.
        panes = np.count_nonzero(wall.paints[:, 3] == Surface.WINDOW) // 2
        return wall.recoloured(Surface.WINDOW, rng.choice(_PANES, panes).repeat(2, axis=0))


def design_facade(rng: np.random.Generator, *, urban: bool) -> Facade:
    """Invent a style: a house, or in the centre an old or a modern block, often with shops."""
    surface = pick(rng, [Surface.PLASTER] * (2 if urban else 5) + list(_WALLS))
    wall = pick_paint(rng, _WALLS[surface], surface)
    trim = pick_paint(rng, _TRIMS, Surface.TRIM)
    joinery = pick_paint(rng, _JOINERY, Surface.TRIM)
    accent = pick_paint(rng, _ACCENTS, Surface.TRIM)
    modern = urban and rng.random() < 0.3
    storey_m = rng.uniform(2.9, 3.5) if urban else rng.uniform(2.7, 3.0)
    margin = rng.uniform(0.04, 0.16) if modern else rng.uniform(0.26, 0.33)
    xs, zs = (margin, 1 - margin), (rng.uniform(0.7, 1.0), storey_m - rng.uniform(0.45, 0.6))

    storey = Sketch()
    _opening(storey, storey_m, xs, zs, wall, _GLASS, joinery)
    storey.box((xs[0] - 0.03, xs[1] + 0.03), (-0.08, 0.01), (zs[0] - 0.1, zs[0] + 0.01), trim)
    if not modern and rng.random() < 0.4:
        for side in (xs[0] - 0.17, xs[1] + 0.01):
            storey.panel((side, side + 0.16), -0.05, zs, accent)
    elif not modern:
        storey.panel((xs[0] - 0.04, xs[1] + 0.04), -0.04, (zs[1], zs[1] + 0.22), trim)
    plain_bay = storey.mesh()
    if urban and rng.random() < 0.6:
        storey.box((0, 1), (-0.1, 0.01), (-0.1, 0.1), trim)
    if urban and rng.random() < 0.35:
        _balcony(storey, trim, solid=modern)

    shops = urban and rng.random() < 0.65
    ground_floor_m = rng.uniform(3.7, 4.4) if shops else storey_m
    ground_floor, entrance = Sketch(), Sketch()
    if shops:
        _shop(ground_floor, ground_floor_m, wall, accent, rng)
    else:
        ground_floor.add(plain_bay)
        ground_floor.panel((0, 1), -0.03, (0, 0.55), Paint((136, 132, 126), Surface.STONE))
    _opening(entrance, ground_floor_m, (0.3, 0.7), (0.2, 2.35), wall, accent, joinery)
    bays = storey.mesh(), ground_floor.mesh(), entrance.mesh()
    return Facade(wall, trim, rng.uniform(2.5, 3.5), storey_m, ground_floor_m, *bays)


def _opening(
    bay: Sketch, height_m: float, xs: Span, zs: Span, wall: Paint, infill: Paint, frame: Paint
) -> None:
    bay.panel((0, xs[0]), 0, (0, height_m), wall)
    bay.panel((xs[1], 1), 0, (0, height_m), wall)
    bay.panel(xs, 0, (0, zs[0]), wall)
    bay.panel(xs, 0, (zs[1], height_m), wall)
    bay.sleeve(xs, (0, 0.2), zs, wall)
    bay.panel(xs, 0.2, zs, infill)
    for x in (xs[0], 0.489, xs[1] - 0.022):
        bay.panel((x, x + 0.022), 0.17, zs, frame)
    for z in (zs[0], zs[1] - 0.5, zs[1] - 0.06):
        bay.panel(xs, 0.18, (z, z + 0.06), frame)


def _balcony(bay: Sketch, slab: Paint, *, solid: bool) -> None:
    xs, depth_m = ((0.0, 1.0), 1.1) if solid else ((0.14, 0.86), 0.6)
    bay.box(xs, (-depth_m, 0.01), (0.0, 0.16), slab)
    if solid:
        bay.panel(xs, -depth_m, (0.16, 1.1), slab)
        return
    bay.panel(xs, -depth_m, (1.05, 1.11), _IRON)
    for x in np.linspace(*xs, 10):
        bay.panel((x - 0.007, x + 0.007), -depth_m, (0.16, 1.05), _IRON)


def _shop(
    bay: Sketch, height_m: float, wall: Paint, accent: Paint, rng: np.random.Generator
) -> None:
    display = pick_paint(rng, [(74, 68, 60), (56, 58, 62), (96, 84, 68)], Surface.SHOPFRONT)
    _opening(bay, height_m, (0.09, 0.91), (0.5, 2.8), wall, display, accent)
    bay.box((0, 1), (-0.12, 0.01), (2.9, 3.5), accent)
    lettering = pick_paint(rng, [(230, 226, 214), (214, 184, 110)], Surface.TRIM)
    for x in np.arange(0.2, 0.8, 0.07):
        bay.panel(
            (x, x + rng.uniform(0.02, 0.055)), -0.13, (3.08, rng.uniform(3.25, 3.36)), lettering
        )
    if rng.random() < 0.3:
        bay.quad([(0.04, 0, 2.9), (0.96, 0, 2.9), (0.96, -1.2, 2.45), (0.04, -1.2, 2.45)], accent)
        bay.panel((0.04, 0.96), -1.2, (2.28, 2.45), accent)


def city_building(
    footprint: shapely.Polygon, frontage: BaseGeometry, storeys: int, rng: np.random.Generator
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
