"""Street furniture. Each piece stands at the origin, with the road at negative y."""

from functools import cache

import numpy as np

from greenview.training.town.mesh import Mesh, Sketch, Span
from greenview.training.town.surfaces import Colour, Paint, Surface, pick_paint

_STEEL = Paint((112, 116, 118), Surface.FURNITURE)
_IRON = Paint((42, 44, 46), Surface.FURNITURE)
_WHITE = Paint((228, 228, 224), Surface.FURNITURE)
_TIMBER = Paint((98, 84, 70), Surface.FURNITURE)
_WALLS = [(216, 210, 198), (168, 164, 156), (150, 110, 90), (196, 182, 158)]
_FENCES = [(120, 94, 68), (222, 222, 216), (52, 54, 56), (140, 132, 120)]


@cache
def lamp_post() -> Mesh:
    post = Sketch()
    post.tube([(0, 0, z) for z in (0, 1.1, 1.2, 7)], [0.1, 0.1, 0.07, 0.045], _STEEL)
    post.tube([(0, 0, 7), (0, -0.5, 7.45), (0, -1.4, 7.6)], 0.035, _STEEL, sides=4)
    post.box((-0.14, 0.14), (-2.0, -1.3), (7.52, 7.66), _STEEL)
    return post.mesh()


@cache
def bollard() -> Mesh:
    post = Sketch()
    post.tube([(0, 0, z) for z in (0, 0.95, 1.02)], [0.05, 0.05, 0.0], _IRON)
    return post.mesh()


@cache
def bin_box() -> Mesh:
    box = Sketch()
    box.box((-0.27, 0.27), (0, 0.55), (0, 1.0), Paint((66, 70, 76), Surface.FURNITURE))
    box.box((-0.3, 0.3), (-0.03, 0.58), (1.0, 1.08), _IRON)
    return box.mesh()


@cache
def road_sign(colour: Colour) -> Mesh:
    sign = Sketch()
    sign.tube([(0, 0, 0), (0, 0, 3)], 0.035, _STEEL)
    disc = [(x, 0, 2.7) for x in (0.035, 0.045, 0.055)]
    sign.tube(disc, [0.0, 0.33, 0.0], Paint(colour, Surface.FURNITURE), sides=14)
    sign.box((0.03, 0.06), (-0.22, 0.22), (2.64, 2.76), _WHITE)
    return sign.mesh()


def power_line(span_m: float, poles: int) -> Mesh:
    """Wooden poles along x, with sagging wires between them."""
    pole, wire = Sketch(), Sketch()
    pole.tube([(0, 0, 0), (0, 0, 8.6)], [0.14, 0.09], _TIMBER)
    pole.box((-0.04, 0.04), (-0.7, 0.7), (8.0, 8.1), _TIMBER)
    steps = np.linspace(0, 1, 7)
    sags = [[(t * span_m, y, 8.1 - 2.4 * t * (1 - t)) for t in steps] for y in (-0.6, 0.0, 0.6)]
    wire.tube(sags, 0.012, _IRON, sides=3)
    feet = [(index * span_m, 0, 0) for index in range(poles)]
    return Mesh.joined([pole.mesh().repeated(feet), wire.mesh().repeated(feet[:-1])])


def garden_boundary(xs: Span, rng: np.random.Generator) -> Mesh:
    """A wall along x, or a low wall with a picket fence on it."""
    boundary, picket = Sketch(), Sketch()
    wall = pick_paint(rng, _WALLS, Surface.GARDEN_WALL)
    fenced = rng.random() < 0.5
    height_m = 0.4 if fenced else rng.uniform(0.7, 1.7)
    boundary.box(xs, (0, 0.2), (0, height_m), wall)
    for x in xs:
        boundary.box((x - 0.18, x + 0.18), (-0.06, 0.3), (0, max(height_m + 0.2, 1.35)), wall)
    if fenced:
        timber = pick_paint(rng, _FENCES, Surface.FURNITURE)
        picket.panel((0, 0.09), 0.1, (height_m, 1.25), timber)
        boundary.add(picket.mesh().repeated([(x, 0, 0) for x in np.arange(*xs, 0.15)]))
        boundary.panel(xs, 0.12, (1.0, 1.08), timber)
    return boundary.mesh()
