"""A town's ground plan: its streets, the blocks between them, and where cameras may stand."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal

import numpy as np
import shapely
from numpy.typing import NDArray

from greenview.errors import InputError
from greenview.town.mesh import Frame, Point, pick

TownKind = Literal["centre", "suburb"]
Split = Literal["train", "validation", "test"]

CAMERA_HEIGHT_M = 2.05
BLOCK_PITCH_M = 72.0
SPLIT_SHARES: dict[Split, float] = {"train": 0.6, "validation": 0.2, "test": 0.2}
SPLIT_GAP_M = 20.0
PARKING_LANE_M = 2.0
_STREET_WIDTHS_M = [5.0, 6.0, 7.0, 9.0, 10.5, 12.0, 16.0]
_LANE_WIDTHS_M = [2.4, 3.0, 3.6, 4.4, 5.5]


@dataclass(frozen=True, slots=True)
class Character:
    """What a part of town is like. Greenness runs from 0 (no plant at all) to 1 (leafy).

    A `narrow` part has lanes with hardly a pavement, and lower buildings.
    """

    kind: TownKind
    greenness: float
    narrow: bool = False


@dataclass(frozen=True, slots=True)
class Street:
    """A straight carriageway from one junction to the next."""

    axis: Frame
    width_m: float
    character: Character

    @property
    def line(self) -> shapely.LineString:
        return shapely.LineString([self.axis.origin, self.axis.point(self.axis.length_m, 0)])

    @property
    def has_parking(self) -> bool:
        return self.width_m >= 8.5

    @property
    def driving_width_m(self) -> float:
        return self.width_m - 2 * PARKING_LANE_M * self.has_parking


@dataclass(frozen=True, slots=True)
class Block:
    """The land inside one ring of kerbs."""

    outline: shapely.Polygon
    character: Character


@dataclass(frozen=True, slots=True)
class Viewpoint:
    """A camera. The heading is the compass bearing of its panorama's centre column.

    It stands `height_m` above the road, which lies at the altitude `ground_m`.
    """

    x_m: float
    y_m: float
    heading_deg: float = 0.0
    height_m: float = CAMERA_HEIGHT_M
    ground_m: float = 0.0


@dataclass(frozen=True, slots=True)
class Plan:
    """Cameras belong in `core`. A further ring of blocks gives them something in the distance.

    `junctions[column, row]` is where the core's grid lines cross, counted from the south-west.
    The land rises by `gradient` metres for each metre to the east and to the north.
    """

    seed: int
    junctions: NDArray[np.float64]
    streets: tuple[Street, ...]
    blocks: tuple[Block, ...]
    core: shapely.Polygon
    extent: shapely.Polygon
    gradient: Point = (0.0, 0.0)

    def viewpoints(
        self,
        count: int,
        rng: np.random.Generator,
        area: shapely.Geometry | None = None,
    ) -> list[Viewpoint]:
        """Draw cameras evenly over the driving lanes in an area, each facing along its lane."""
        area = self.core if area is None else area
        streets = [street for street in self.streets if street.line.intersection(area).length > 1]
        if not streets:
            raise InputError("No street runs through that area; choose a larger one.")
        lengths = np.array([street.axis.length_m for street in streets])
        found: list[Viewpoint] = []
        while len(found) < count:
            street = streets[rng.choice(len(streets), p=lengths / lengths.sum())]
            across = rng.uniform(-1, 1) * (street.driving_width_m / 2 - 1)
            x, y = street.axis.point(rng.uniform(0, street.axis.length_m), across)
            bearing = 90 - math.degrees(street.axis.angle_rad) + (180 if across > 0 else 0)
            if shapely.contains_xy(area, x, y):
                ground_m = x * self.gradient[0] + y * self.gradient[1]
                found.append(Viewpoint(x, y, bearing % 360, ground_m=ground_m))
        return found

    def split_areas(self) -> dict[Split, shapely.Polygon]:
        """Cut the core into bands, with gaps, because neighbouring panoramas are nearly alike."""
        west, south, east, north = self.core.bounds
        usable_m = east - west - SPLIT_GAP_M * (len(SPLIT_SHARES) - 1)
        areas = {}
        for split, share in SPLIT_SHARES.items():
            areas[split] = shapely.box(west, south, west + share * usable_m, north)
            west += share * usable_m + SPLIT_GAP_M
        return areas


def plan_town(
    seed: int,
    kind: TownKind,
    greenness: float | None = None,
    *,
    narrow: bool = False,
    slope_percent: float = 0.0,
) -> Plan:
    """Lay out a small town of one character. Without a greenness, the seed picks one.

    The seed also picks the way in which the land slopes.
    """
    rng = np.random.default_rng(seed)
    if greenness is None:
        greenness = rng.uniform(*((0.0, 0.8) if kind == "centre" else (0.15, 1.0)))
    character = Character(kind, greenness, narrow)
    gradient = Frame((0, 0), rng.uniform(0, 2 * math.pi)).point(slope_percent / 100, 0)
    return replace(plan_districts(seed, (3, 3), lambda _: character), gradient=gradient)


def plan_districts(
    seed: int, core_blocks: tuple[int, int], character_at: Callable[[Point], Character]
) -> Plan:
    """Lay out a town around the origin whose core is so many blocks wide and high."""
    rng = np.random.default_rng(seed)
    columns, rows = (np.arange(n + 3) - (n + 2) / 2 for n in core_blocks)
    nodes = np.stack(np.meshgrid(columns, rows, indexing="ij"), axis=-1) * BLOCK_PITCH_M
    core = shapely.box(*(nodes[1, 1] - 12), *(nodes[-2, -2] + 12))
    extent = shapely.box(*nodes[0, 0], *nodes[-1, -1])
    nodes[1:-1, 1:-1] += rng.uniform(-10, 10, nodes[1:-1, 1:-1].shape)

    streets = []
    for index, line in enumerate([*nodes[1:-1], *nodes.swapaxes(0, 1)[1:-1]]):
        narrow = character_at(tuple(line.mean(axis=0))).narrow
        width_m = pick(rng, _LANE_WIDTHS_M if narrow else _STREET_WIDTHS_M) + rng.uniform(0, 0.8)
        for start, end in pairwise(line.tolist()):
            # Gaps make T-junctions. Only north-south streets have them, so that every
            # band of `split_areas` keeps the streets that cross it.
            if index <= core_blocks[0] and rng.random() < 0.2:
                continue
            axis = Frame.between(tuple(start), tuple(end))
            character = character_at(axis.point(axis.length_m / 2, 0))
            narrowing = 0.62 if character.kind == "suburb" and width_m > 10 else 1.0
            streets.append(Street(axis, width_m * narrowing, character))

    roads = shapely.union_all([s.line.buffer(s.width_m / 2, quad_segs=3) for s in streets])
    outlines = shapely.simplify(shapely.get_parts(extent.difference(roads)), 0.25)
    blocks = [Block(outline, character_at(outline.centroid.coords[0])) for outline in outlines]
    return Plan(seed, nodes[1:-1, 1:-1], tuple(streets), tuple(blocks), core, extent)
