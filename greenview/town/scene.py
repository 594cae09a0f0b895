"""Builds the blocks and streets of a plan that some cameras can see."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import shapely

from greenview.town import streets
from greenview.town.buildings import city_building, house
from greenview.town.mesh import (
    Floats,
    Frame,
    Mesh,
    Paint,
    Point,
    Sketch,
    Span,
    Surface,
    edges,
    pick,
    pick_paint,
)
from greenview.town.plan import Block, Plan, Viewpoint
from greenview.town.plants import Planting, grow_leaves
from greenview.town.streets import car, markings, person, pick_asphalt, street_traffic, terrain

KERB_M = 0.12
_YARD_M = KERB_M + 0.01
_DRIVE_M = KERB_M + 0.02
_KERB = Paint((156, 154, 148), Surface.PAVING)
_PAVEMENTS = [(144, 140, 134), (126, 124, 120), (150, 140, 126), (112, 110, 108)]
_LAWNS = [(86, 108, 52), (96, 114, 58), (78, 100, 50), (104, 114, 62)]
_SIGNS = [(176, 32, 32), (32, 72, 156)]

_SIGHT_M = 190.0


def build_block(
    block: Block, rng: np.random.Generator, leaf_off: bool
) -> tuple[Mesh, list[Floats]]:
    """Give a block's triangles, and the clumps of foliage that are still to grow leaves."""
    site = _Site(block, rng, leaf_off)
    site.develop()
    return site.sketch.mesh(), site.plants.clumps


class _Site:
    """One block while it is being built. Along each side, the street is at negative y."""

    def __init__(self, block: Block, rng: np.random.Generator, leaf_off: bool) -> None:
        self.rng = rng
        self.outline = block.outline
        self.urban = block.character.kind == "centre"
        self.greenness = block.character.greenness
        self.narrow = block.character.narrow
        self.sketch = Sketch()
        self.plants = Planting(self.sketch, [], rng, leaf_off)
        self.paving = pick_paint(rng, _PAVEMENTS, pick(rng, [Surface.PAVING, Surface.ASPHALT]))
        self.lawn = pick_paint(rng, _LAWNS, Surface.GRASS)
        self.pavement_m = rng.uniform(1.6, 3.0) + self.greenness * (3.0 if self.urban else 1.5)
        if self.narrow:
            self.pavement_m = rng.uniform(0.3, 1.1)
        plots = shapely.get_parts(block.outline.buffer(-self.pavement_m, join_style="mitre"))
        self.land = max(plots, key=lambda plot: plot.area).simplify(0.3)
        self.vacant = self.land
        self.sides = [side for side in edges(self.land) if side.length_m > 12]

    def develop(self) -> None:
        self._pave()
        for side in self.sides:
            self._plant_kerbside(side)
            self._furnish(side)
        if self._chance(0.12 * self.greenness):
            self.sketch.cover(self.land, _YARD_M, self.lawn)
            self._scatter_trees(self.land, 110)
            for x, y in self._scatter(self.land.buffer(-3), 90):
                self.plants.shrub((x, y), self.rng.uniform(0.8, 2.2))
        elif self.urban and self._chance(0.07):
            self._car_park()
        elif self.urban:
            self._terraces()
        else:
            self._gardens()

    def _chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def _pave(self) -> None:
        for island in shapely.get_parts(self.outline.buffer(-3).buffer(3, quad_segs=5)):
            inner = island.buffer(-0.18)
            self.sketch.skirt(island, (0, KERB_M), _KERB)
            self.sketch.cover(island.difference(inner), KERB_M, _KERB)
            self.sketch.cover(inner, KERB_M, self.paving)

    def _plant_kerbside(self, side: Frame) -> None:
        rng, kerb = self.rng, -self.pavement_m
        if self.narrow:
            for x in rng.uniform(0, side.length_m, rng.poisson(6 * self.greenness)):
                self.plants.shrub(side.point(x, 0), rng.uniform(0.4, 0.9))
            return
        if not self.urban and self.pavement_m > 2.8 and self._chance(self.greenness):
            verge = side.rectangle((1, side.length_m - 1), (kerb + 0.45, -1.4))
            self.sketch.cover(verge, _YARD_M, self.lawn)
        if self._chance(self.greenness * (1.15 if self.urban else 0.8)):
            radius_m = rng.uniform(1.6, 2.6) + 1.9 * self.greenness
            for x in np.arange(4, side.length_m - 3, 2 * radius_m + rng.uniform(2, 6)):
                if self._chance(0.88):
                    self.plants.tree(side.point(x, kerb + 1), radius_m * rng.uniform(0.8, 1.15))

    def _furnish(self, side: Frame) -> None:
        rng, length, kerb = self.rng, side.length_m, 0.55 - self.pavement_m
        pieces = [(streets.road_sign(pick(rng, _SIGNS)), rng.uniform(0, 3), kerb)]
        pieces += [(streets.bin_box(), x, -0.7) for x in rng.uniform(0, length, rng.integers(3))]
        if not self.urban and self._chance(0.4):
            spans = math.ceil(length / 30)
            pieces.append((streets.power_line((length - 4) / spans, spans + 1), 2, kerb))
        else:
            pieces += [(streets.lamp_post(), x, kerb) for x in np.arange(7, length, 27)]
        if self.urban and self._chance(0.35):
            pieces += [(streets.bollard(), x, kerb) for x in np.arange(0, length, 2.4)]
        for piece, x, y in pieces:
            self.sketch.add(piece.placed(side.shifted(x, y)))
        for x in rng.uniform(0, length, rng.poisson(length * (0.05 if self.urban else 0.008))):
            across = rng.uniform(min(kerb + 0.3, -0.5), -0.5)
            spot = side.shifted(x, across, pick(rng, [0.0, math.pi]))
            self.sketch.add(person(spot, rng, _DRIVE_M))

    def _lots(self, widths_m: Span) -> Iterator[tuple[Frame, Span]]:
        for side in self.sides:
            count = max(round(side.length_m / self.rng.uniform(*widths_m)), 1)
            cuts = np.cumsum([0, *self.rng.uniform(0.8, 1.2, count)])
            cuts *= side.length_m / cuts[-1]
            yield from ((side, (cuts[index], cuts[index + 1])) for index in range(count))

    def _terraces(self) -> None:
        rng = self.rng
        usual_storeys = pick(rng, [1, 2, 2, 3, 4] if self.narrow else [3, 4, 4, 5, 6, 7])
        for side, xs in self._lots((10, 19)):
            lot = side.rectangle(xs, (pick(rng, [-1.0, -1.0, 0.4, 1.2]), rng.uniform(10, 15)))
            for footprint in shapely.get_parts(lot.intersection(self.vacant)):
                if footprint.area > 20 and self._chance(0.96):
                    storeys = max(usual_storeys + pick(rng, [-1, -1, 0, 0, 0, 0, 1, 1, 2, 5]), 1)
                    shape = footprint.simplify(0.05)
                    self.sketch.add(city_building(shape, self.land.exterior, storeys, rng))
            self.vacant = self.vacant.difference(lot)

    def _car_park(self) -> None:
        rows = self.land.buffer(-3)
        for side in self.sides:
            for x in np.arange(9, side.length_m - 9, 2.6):
                spot = side.shifted(x, 4, math.pi / 2)
                if self._chance(0.55) and shapely.contains_xy(rows, *spot.origin):
                    self.sketch.add(car(spot, self.rng, KERB_M))

    def _gardens(self) -> None:
        self.sketch.cover(self.land, _YARD_M, self.lawn if self.greenness > 0.3 else self._gravel())
        for side, xs in self._lots((14, 20)):
            self._home(side, xs)
        self._scatter_trees(self.vacant.buffer(-1.5), 130 / max(self.greenness, 0.01) ** 1.5)

    def _gravel(self) -> Paint:
        return pick_paint(self.rng, _PAVEMENTS, Surface.GRAVEL)

    def _home(self, side: Frame, xs: Span) -> None:
        """A house with its drive and front garden, or a garden alone where a house cannot fit."""
        rng = self.rng
        setback_m = rng.uniform(2, 4) + 4 * self.greenness
        front = (xs[0] + 3.6, xs[1] - 1.2)
        depth_m = rng.uniform(7, 10)
        ground = side.rectangle((front[0] - 0.8, front[1] + 0.8), (setback_m, setback_m + depth_m))
        if front[1] - front[0] > 6 and self.vacant.contains(ground):
            corner = side.shifted(front[0], setback_m)
            self.sketch.add(house(corner, front[1] - front[0], depth_m, rng))
            paved = (xs[0] + 0.4, xs[0] + 3.4 if self._chance(0.3 + self.greenness) else xs[1])
            drive = side.rectangle(paved, (0, setback_m + 4)).intersection(self.vacant)
            self.sketch.cover(drive, _DRIVE_M, self._gravel())
            self.vacant = self.vacant.difference(ground.union(drive))
            if self._chance(0.5):
                self.sketch.add(car(side.shifted(xs[0] + 1.9, 3.5, math.pi / 2), rng, _DRIVE_M))
        boundary = (xs[0] + 3.6, xs[1])
        if self._chance(0.75 * self.greenness):
            self.plants.hedge(side, boundary, 0.55, rng.uniform(1.0, 2.2))
        elif self._chance(0.8):
            self.sketch.add(streets.garden_boundary(boundary, rng).placed(side))
        for x in rng.uniform(*boundary, rng.poisson(3.5 * self.greenness)):
            self.plants.shrub(side.point(x, rng.uniform(1.2, setback_m)), rng.uniform(0.5, 1.4))

    def _scatter(self, area: shapely.Geometry, square_metres_each: float) -> list[Point]:
        west, south, east, north = self.land.bounds
        count = self.rng.poisson((east - west) * (north - south) / square_metres_each)
        spots = self.rng.uniform((west, south), (east, north), (count, 2))
        return [(x, y) for x, y in spots[shapely.contains_xy(area, spots)]]

    def _scatter_trees(self, area: shapely.Geometry, square_metres_each: float) -> None:
        for x, y in self._scatter(area, square_metres_each):
            if self._chance(0.2):
                self.plants.conifer((x, y), self.rng.uniform(6, 14))
            else:
                self.plants.tree((x, y), self.rng.uniform(2, 5))


def build_town(
    plan: Plan, viewpoints: Sequence[Viewpoint], width_px: int = 512, *, leaf_off: bool = False
) -> Mesh:
    """Build for these cameras: no car stands on one, and leaves suit panoramas of this width.

    Each block and street has a seed of its own, so it is the same whichever cameras look at it.
    """
    positions = np.array([(view.x_m, view.y_m) for view in viewpoints], np.float32)
    cameras = shapely.MultiPoint(positions)
    rng = np.random.default_rng([plan.seed, 1])
    asphalt = pick_asphalt(rng)
    parts = [terrain(plan, asphalt)]
    clumps: list[Floats] = []
    for index, street in enumerate(plan.streets):
        if cameras.distance(street.line) < _SIGHT_M:
            own_rng = np.random.default_rng([plan.seed, 2, index])
            parts += [markings(street, asphalt, own_rng), street_traffic(street, cameras, own_rng)]
    for index, block in enumerate(plan.blocks):
        if cameras.distance(block.outline) < _SIGHT_M:
            mesh, foliage = build_block(
                block, np.random.default_rng([plan.seed, 3, index]), leaf_off
            )
            parts.append(mesh)
            clumps += foliage
    if clumps:
        parts.append(grow_leaves(np.concatenate(clumps), positions, 2 * np.pi / width_px, rng))
    town = Mesh.joined(parts)
    # A shear, unlike a turn, leaves walls and trunks upright.
    town.triangles[..., 2] += town.triangles[..., :2] @ np.array(plan.gradient, np.float32)
    return town
