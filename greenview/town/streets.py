"""What a street holds: the carriageway, its furniture, cars and people."""

import math
from functools import cache
from itertools import pairwise

import numpy as np
from shapely.geometry.base import BaseGeometry

from greenview.town.mesh import Colour, Frame, Mesh, Paint, Sketch, Span, Surface, pick, pick_paint
from greenview.town.plan import PARKING_LANE_M, Plan, Street

_ASPHALTS = [(100, 99, 97), (113, 110, 105), (88, 88, 88), (124, 120, 114)]
_LINE = Paint((192, 192, 186), Surface.MARKING)
_MANHOLE = Paint((66, 62, 60), Surface.PAVING)
_JUNCTION_M = 10.0

_STEEL = Paint((112, 116, 118), Surface.FURNITURE)
_IRON = Paint((42, 44, 46), Surface.FURNITURE)
_WHITE = Paint((228, 228, 224), Surface.FURNITURE)
_TIMBER = Paint((98, 84, 70), Surface.FURNITURE)
_WALLS = [(216, 210, 198), (168, 164, 156), (150, 110, 90), (196, 182, 158)]
_FENCES = [(120, 94, 68), (222, 222, 216), (52, 54, 56), (140, 132, 120)]

# Side views from tail to nose: x, the height of the waistline, and the height of the top.
_BODIES = {
    "saloon": [
        (-2.25, 0.55, 0.6), (-2.18, 0.92, 0.98), (-1.55, 0.96, 1.03), (-0.9, 0.95, 1.4),
        (-0.25, 0.94, 1.45), (-0.15, 0.94, 1.45), (0.4, 0.93, 1.4), (1.15, 0.92, 0.99),
        (1.8, 0.82, 0.88), (2.17, 0.68, 0.73), (2.27, 0.45, 0.5),
    ],
    "hatchback": [
        (-2.0, 0.55, 0.6), (-1.93, 1.0, 1.07), (-1.5, 1.0, 1.46), (-1.25, 0.99, 1.5),
        (-0.35, 0.97, 1.54), (-0.25, 0.97, 1.54), (0.35, 0.95, 1.48), (1.15, 0.94, 1.01),
        (1.65, 0.85, 0.91), (1.95, 0.7, 0.75), (2.05, 0.45, 0.5),
    ],
    "van": [
        (-2.35, 0.55, 0.6), (-2.32, 1.15, 1.25), (-2.22, 1.15, 1.9), (-1.9, 1.15, 1.95),
        (-1.8, 1.15, 1.95), (0.2, 1.15, 1.95), (0.95, 1.12, 1.88), (1.6, 1.1, 1.18),
        (2.05, 0.98, 1.04), (2.3, 0.78, 0.84), (2.37, 0.45, 0.5),
    ],
}  # fmt: skip
_CAR_COLOURS = [
    (228, 228, 228), (220, 220, 222), (160, 164, 168), (104, 108, 112), (26, 26, 30),
    (44, 46, 52), (36, 54, 96), (140, 30, 30),
]  # fmt: skip
_CLOTHES = [(36, 38, 44), (52, 66, 96), (200, 198, 192), (130, 48, 44), (124, 108, 88)]
_SKIN = [(214, 170, 144), (176, 128, 96), (110, 76, 56)]
_BODYWORK = Paint(_CAR_COLOURS[0], Surface.CAR_PAINT)
_GLASS = Paint((16, 20, 24), Surface.CAR_GLASS)
_RUBBER = Paint((26, 26, 28), Surface.CAR_TRIM)
_BRIGHTWORK = Paint((176, 178, 182), Surface.CAR_TRIM)
_ALLOY = Paint((128, 130, 134), Surface.CAR_TRIM)
_TAIL_LIGHT = Paint((140, 18, 18), Surface.CAR_TRIM)
# Nothing of the traffic touches the ground, so a ray that passes through it cannot slip past.
_HOVER_M = 0.01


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


def street_traffic(street: Street, cameras: BaseGeometry, rng: np.random.Generator) -> Mesh:
    """Parked and moving cars, except where one would stand on a camera."""
    busy = 1.0 if street.character.kind == "centre" else 0.35
    lanes = [(street.driving_width_m / 4, 9.0, 0.17 * busy)]
    if street.has_parking:
        lanes.append(((street.width_m - PARKING_LANE_M) / 2, 5.6, rng.uniform(0.3, 0.9) * busy))
    cars = Sketch()
    for offset_m, spacing_m, share in lanes:
        for side, turn_rad in ((-1, 0.0), (1, math.pi)):
            for along in np.arange(14, street.axis.length_m - 13, spacing_m):
                spot = street.axis.shifted(
                    along + rng.uniform(-0.3, 0.3), side * offset_m, turn_rad
                )
                parked = car(spot, rng) if rng.random() < share else None
                if parked and not cameras.intersects(spot.rectangle((-4, 4), (-1.6, 1.6))):
                    cars.add(parked)
    return cars.mesh()


def car(spot: Frame, rng: np.random.Generator, ground_m: float = 0.0) -> Mesh:
    body = _car_body(pick(rng, ["saloon", "hatchback"] * 4 + ["van"]))
    colour = pick_paint(rng, _CAR_COLOURS, Surface.CAR_PAINT).colour
    return body.recoloured(Surface.CAR_PAINT, colour).placed(spot, ground_m + _HOVER_M)


def person(spot: Frame, rng: np.random.Generator, ground_m: float) -> Mesh:
    """Someone in mid-stride along the frame's x."""
    coat, trousers = (pick_paint(rng, _CLOTHES, Surface.PERSON) for _ in range(2))
    stride = rng.uniform(0, 0.3)
    body = Sketch()
    legs = [
        [(s * stride, s * 0.1, 0.02), (s * stride * 0.6, s * 0.1, 0.5), (0, s * 0.08, 0.95)]
        for s in (-1, 1)
    ]
    arms = [
        [(-s * stride, s * 0.25, 0.8), (0, s * 0.24, 1.12), (0, s * 0.18, 1.44)] for s in (-1, 1)
    ]
    body.tube(legs, [0.055, 0.07, 0.1], trousers)
    body.tube(arms, [0.035, 0.05, 0.06], coat)
    body.tube([(0, 0, z) for z in (0.85, 1.1, 1.42, 1.5)], [0.18, 0.16, 0.19, 0.05], coat)
    skin = pick_paint(rng, _SKIN, Surface.PERSON)
    body.tube([(0, 0, z) for z in (1.48, 1.57, 1.67)], [0.04, 0.085, 0.095], skin)
    hair = Paint((48, 38, 30), Surface.PERSON)
    body.tube([(-0.02, 0, z) for z in (1.62, 1.71, 1.77)], [0.095, 0.1, 0.0], hair)
    figure = body.mesh()
    figure.triangles[...] *= rng.uniform(0.88, 1.06)
    return figure.placed(spot, ground_m + _HOVER_M)


@cache
def _car_body(name: str) -> Mesh:
    profile = _BODIES[name]
    tail, nose = profile[0][0], profile[-1][0]
    body = Sketch()
    for side in (-1, 1):
        ribs = [
            _rib(x, waist, top, side * (0.89 - 0.15 * (x / nose) ** 6)) for x, waist, top in profile
        ]
        for station, (back, front) in enumerate(pairwise(ribs)):
            rise = abs(profile[station + 1][2] - profile[station][2])
            cabin = max(profile[station][2], profile[station + 1][2]) > 1.3
            windows = {3} if cabin and station != 4 else set()
            windows |= {5, 6} if cabin and rise > 0.3 else set()
            for strip in range(len(back) - 1):
                paint = _GLASS if strip in windows else _BODYWORK if strip else _RUBBER
                body.quad([back[strip], front[strip], front[strip + 1], back[strip + 1]], paint)
        for axle in (tail + 0.8, nose - 0.85):
            hub = [(axle, side * y, 0.33) for y in (0.6, 0.9, 0.905)]
            body.tube(hub, [0.33, 0.33, 0.2], _RUBBER, sides=14)
            body.tube([hub[2], (axle, side * 0.92, 0.33)], [0.21, 0.0], _ALLOY, sides=10)
        lamps = (side * 0.42, side * 0.74)
        body.box((tail + 0.01, tail + 0.2), lamps, (0.76, 0.9), _TAIL_LIGHT)
        body.box((nose - 0.3, nose - 0.05), lamps, (0.62, 0.74), _BRIGHTWORK)
        body.box((0.85, 0.95), (side * 0.85, side * 1.02), (0.98, 1.1), _RUBBER)
    for end in (tail, nose):
        body.box((end - 0.02, end + 0.02), (-0.72, 0.72), (0.22, 0.56), _RUBBER)
        body.box((end - 0.03, end + 0.03), (-0.26, 0.26), (0.42, 0.53), _BRIGHTWORK)
    return body.mesh()


def _rib(x: float, waist: float, top: float, half_width: float) -> list[tuple[float, float, float]]:
    """Half of a car's cross-section, from the sill to the middle of the roof."""
    shoulder = max(top - 0.07, waist + 0.01)
    outline = [
        (0.92, 0.2), (0.99, 0.3), (1.0, 0.75 * waist), (0.95, waist),
        (0.76, shoulder), (0.68, top - 0.02), (0.35, top), (0.0, top + 0.01),
    ]  # fmt: skip
    return [(x, share * half_width, z) for share, z in outline]
