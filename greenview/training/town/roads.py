"""The carriageway: asphalt, painted lines, crossings and repairs."""

import numpy as np

from greenview.training.town.mesh import Mesh, Sketch
from greenview.training.town.plan import Plan, Street
from greenview.training.town.surfaces import Colour, Paint, Surface, pick, pick_paint

_ASPHALTS = [(100, 99, 97), (113, 110, 105), (88, 88, 88), (124, 120, 114)]
_LINE = Paint((192, 192, 186), Surface.MARKING)
_MANHOLE = Paint((66, 62, 60), Surface.PAVING)
_JUNCTION_M = 10.0


def pick_asphalt(rng: np.random.Generator) -> Colour:
    return pick_paint(rng, _ASPHALTS, Surface.ASPHALT).colour


def terrain(plan: Plan, asphalt: Colour) -> Mesh:
    """Asphalt under the whole town, and bare land from there to the horizon."""
    ground = Sketch()
    ground.cover(plan.extent, 0.0, Paint(asphalt, Surface.ASPHALT))
    beyond = plan.extent.buffer(3000, join_style="mitre").difference(plan.extent)
    ground.cover(beyond, 0.0, Paint((138, 130, 116), Surface.GRAVEL))
    return ground.mesh()


def markings(street: Street, asphalt: Colour, rng: np.random.Generator) -> Mesh:
    """Everything that lies on one street, each kind a few millimetres above the last."""
    road = Sketch()
    start, end = _JUNCTION_M + 4, street.axis.length_m - _JUNCTION_M - 4
    half, lanes = street.width_m / 2, street.driving_width_m / 2
    for layer in range(rng.integers(1, 5)):
        x, y = rng.uniform(start, end), rng.uniform(-half, half - 1.5)
        xs, ys = (x, x + rng.uniform(1, 9)), (y, y + rng.uniform(0.5, 1.5))
        road.patch(xs, ys, 0.001 * (layer + 1), pick_paint(rng, [asphalt], Surface.ASPHALT))
    for x in rng.uniform(start, end, 2):
        y = rng.uniform(-lanes + 0.5, lanes - 0.5)
        road.tube([(x, y, 0.005), (x, y, 0.008)], [0.33, 0.0], _MANHOLE, sides=12)

    if lanes > 2.7:
        dash_m = pick(rng, [2.0, 3.0, 6.0])
        for x in np.arange(start, end - dash_m, 6.0):
            road.patch((x, x + dash_m), (-0.06, 0.06), 0.006, _LINE)
    if rng.random() < 0.55:
        edge = lanes if street.has_parking else half - 0.4
        for y in (-edge, edge):
            road.patch((start, end), (y - 0.05, y + 0.05), 0.006, _LINE)
    for x in (start - 4, end + 1):
        if rng.random() < (0.6 if street.character.kind == "centre" else 0.15):
            for y in np.arange(-half + 0.5, half - 0.7, 1.0):
                road.patch((x, x + 3), (y, y + 0.5), 0.006, _LINE)
    return road.mesh().placed(street.axis)
