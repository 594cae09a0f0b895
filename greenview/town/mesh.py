"""Painted triangles, their materials and classes, and the shapes that a town is drawn from."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum, auto
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import shapely
from numpy.typing import ArrayLike, NDArray

from greenview.models.classes import MASK_CODES

Colour = tuple[int, int, int]

Floats = NDArray[np.float32]
Span = tuple[float, float]
Point = tuple[float, float]

_QUAD_TRIANGLES = [0, 1, 2, 0, 2, 3]


class Surface(IntEnum):
    """A material. It settles the texture, the gloss and the class, but not the colour."""

    SKY = 0
    ASPHALT = auto()
    MARKING = auto()
    PAVING = auto()
    GRAVEL = auto()
    GRASS = auto()
    LEAF = auto()
    THICKET = auto()
    BARK = auto()
    PLASTER = auto()
    BRICK = auto()
    STONE = auto()
    ROOF = auto()
    TRIM = auto()
    WINDOW = auto()
    SHOPFRONT = auto()
    GARDEN_WALL = auto()
    FURNITURE = auto()
    CAR_PAINT = auto()
    CAR_GLASS = auto()
    CAR_TRIM = auto()
    PERSON = auto()
    BARE_WOOD = auto()


class Paint(NamedTuple):
    """An sRGB colour on a material."""

    colour: Colour
    surface: Surface


_CLASS_MEMBERS = {
    "sky": [Surface.SKY],
    "ground": [Surface.ASPHALT, Surface.MARKING, Surface.PAVING, Surface.GRAVEL],
    "tree": [Surface.LEAF, Surface.THICKET, Surface.BARK],
    "grass": [Surface.GRASS],
    "dormant": [Surface.BARE_WOOD],
    "building": [
        Surface.PLASTER,
        Surface.BRICK,
        Surface.STONE,
        Surface.ROOF,
        Surface.TRIM,
        Surface.WINDOW,
        Surface.SHOPFRONT,
    ],
}
_CLASS_NAMES = {surface: name for name, members in _CLASS_MEMBERS.items() for surface in members}

# Both are indexed by surface.
CLASS_OF = np.array([MASK_CODES[_CLASS_NAMES.get(s, "other")] for s in Surface], np.uint8)
IS_TRAFFIC = np.isin(
    list(Surface), [Surface.CAR_PAINT, Surface.CAR_GLASS, Surface.CAR_TRIM, Surface.PERSON]
)


def pick[T](rng: np.random.Generator, options: Sequence[T]) -> T:
    """Choose one option and keep its type, which `rng.choice` would turn into an array's."""
    return options[int(rng.integers(len(options)))]


def pick_paint(rng: np.random.Generator, palette: Sequence[Colour], surface: Surface) -> Paint:
    """Choose a colour and vary it a little, so that no two neighbours quite match."""
    varied = np.array(pick(rng, palette)) * rng.uniform(0.88, 1.08) + rng.uniform(-1.5, 1.5, 3)
    red, green, blue = (min(max(int(value), 0), 255) for value in varied)
    return Paint((red, green, blue), surface)


@dataclass(frozen=True, slots=True)
class Frame:
    """A straight line on the ground as local axes: x runs along it, and y to its left."""

    origin: Point
    angle_rad: float
    length_m: float = 0.0

    @classmethod
    def between(cls, start: Point, end: Point) -> "Frame":
        east, north = end[0] - start[0], end[1] - start[1]
        return cls(start, math.atan2(north, east), math.hypot(east, north))

    def point(self, x: float, y: float) -> Point:
        cos, sin = math.cos(self.angle_rad), math.sin(self.angle_rad)
        return self.origin[0] + x * cos - y * sin, self.origin[1] + x * sin + y * cos

    def shifted(self, x: float, y: float, turn_rad: float = 0.0) -> "Frame":
        return Frame(self.point(x, y), self.angle_rad + turn_rad)

    def rectangle(self, xs: Span, ys: Span) -> shapely.Polygon:
        corners = [(xs[0], ys[0]), (xs[1], ys[0]), (xs[1], ys[1]), (xs[0], ys[1])]
        return shapely.Polygon([self.point(x, y) for x, y in corners])


def edges(polygon: shapely.Polygon) -> list[Frame]:
    """Give a polygon's sides, each with the inside at positive y."""
    ring = shapely.orient_polygons(polygon).exterior.coords
    return [Frame.between((x0, y0), (x1, y1)) for (x0, y0), (x1, y1) in pairwise(ring)]


@dataclass(frozen=True, slots=True)
class Mesh:
    """Triangles of shape (n, 3, 3), and for each its red, green, blue and surface."""

    triangles: Floats
    paints: NDArray[np.uint8]

    @classmethod
    def painted(cls, triangles: ArrayLike, paint: Paint) -> "Mesh":
        corners = np.asarray(triangles, np.float32).reshape(-1, 3, 3)
        return cls(corners, np.full((len(corners), 4), (*paint.colour, paint.surface), np.uint8))

    @classmethod
    def joined(cls, meshes: Iterable["Mesh"]) -> "Mesh":
        parts = list(meshes)
        return cls(
            np.concatenate([part.triangles for part in parts]),
            np.concatenate([part.paints for part in parts]),
        )

    def placed(self, frame: Frame, z: float = 0.0) -> "Mesh":
        """Move a mesh that was drawn in a frame's local axes into the world."""
        cos, sin = math.cos(frame.angle_rad), math.sin(frame.angle_rad)
        turn = np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]], np.float32)
        corners = self.triangles.reshape(-1, 3) @ turn + np.array([*frame.origin, z], np.float32)
        return Mesh(corners.reshape(-1, 3, 3), self.paints)

    def repeated(self, offsets: ArrayLike) -> "Mesh":
        shifts = np.asarray(offsets, np.float32).reshape(-1, 1, 1, 3)
        corners = (self.triangles + shifts).reshape(-1, 3, 3)
        return Mesh(corners, np.tile(self.paints, (len(shifts), 1)))

    def recoloured(self, surface: Surface, colours: ArrayLike) -> "Mesh":
        """Give a surface one new colour, or one for each of its triangles."""
        paints = self.paints.copy()
        paints[paints[:, 3] == surface, :3] = colours
        return Mesh(self.triangles, paints)


class Sketch:
    """Collects shapes. Single faces wait in plain lists, since tiny arrays are slow to make."""

    def __init__(self) -> None:
        self._meshes: list[Mesh] = []
        self._quads: list[Sequence[Sequence[float]]] = []
        self._paints: list[tuple[int, ...]] = []

    def add(self, mesh: Mesh) -> None:
        self._meshes.append(mesh)

    def quad(self, corners: Sequence[Sequence[float]], paint: Paint) -> None:
        self._quads.append(corners)
        self._paints.append((*paint.colour, paint.surface))

    def panel(self, xs: Span, y: float, zs: Span, paint: Paint) -> None:
        """An upright rectangle that faces along y."""
        (x0, x1), (z0, z1) = xs, zs
        self.quad([(x0, y, z0), (x1, y, z0), (x1, y, z1), (x0, y, z1)], paint)

    def patch(self, xs: Span, ys: Span, z: float, paint: Paint) -> None:
        """A level rectangle."""
        (x0, x1), (y0, y1) = xs, ys
        self.quad([(x0, y0, z), (x1, y0, z), (x1, y1, z), (x0, y1, z)], paint)

    def sleeve(self, xs: Span, ys: Span, zs: Span, paint: Paint) -> None:
        """A box that is open at both ends of y."""
        (y0, y1), (z0, z1) = ys, zs
        for x, z in zip(xs, zs, strict=True):
            self.quad([(x, y0, z0), (x, y1, z0), (x, y1, z1), (x, y0, z1)], paint)
            self.patch(xs, ys, z, paint)

    def box(self, xs: Span, ys: Span, zs: Span, paint: Paint) -> None:
        self.sleeve(xs, ys, zs, paint)
        for y in ys:
            self.panel(xs, y, zs, paint)

    def cover(self, area: shapely.Geometry, z: float, paint: Paint) -> None:
        """A level polygon of any shape."""
        rings = shapely.get_coordinates(shapely.constrained_delaunay_triangles(area))
        corners = np.column_stack([rings, np.full(len(rings), z)]).reshape(-1, 4, 3)
        self.add(Mesh.painted(corners[:, :3], paint))

    def skirt(self, polygon: shapely.Polygon, zs: Span, paint: Paint) -> None:
        """Upright faces around a polygon."""
        for start, end in pairwise(polygon.exterior.coords):
            self.quad([(*start, zs[0]), (*end, zs[0]), (*end, zs[1]), (*start, zs[1])], paint)

    def loft(self, rings: ArrayLike, paint: Paint) -> None:
        """Skin stacks of closed rings, of shape (..., rings, corners, 3)."""
        here = np.asarray(rings, np.float32)
        beside = np.roll(here, -1, axis=-2)
        low, high = np.s_[..., :-1, :, :], np.s_[..., 1:, :, :]
        quads = np.stack([here[low], beside[low], beside[high], here[high]], axis=-2)
        self.add(Mesh.painted(quads[..., _QUAD_TRIANGLES, :], paint))

    def tube(self, path: ArrayLike, radii: ArrayLike, paint: Paint, sides: int = 6) -> None:
        """Round bars along paths of shape (..., points, 3), with a radius at each point."""
        centres = np.asarray(path, np.float32)
        axis = centres[..., -1:, :] - centres[..., :1, :]
        # Any direction that no bar follows will do to span the cross-section.
        first = np.cross(axis, (0.6, 0.79, 0.01))
        second = np.cross(axis, first)
        angles = np.linspace(0, 2 * np.pi, sides, endpoint=False)[:, None]
        circle = (
            np.cos(angles) * unit(first)[..., None, :] + np.sin(angles) * unit(second)[..., None, :]
        )
        self.loft(centres[..., None, :] + np.asarray(radii)[..., None, None] * circle, paint)

    def mesh(self) -> Mesh:
        quads = np.array(self._quads, np.float32).reshape(-1, 4, 3)
        paints = np.array(self._paints, np.uint8).reshape(-1, 4)
        faces = Mesh(quads[:, _QUAD_TRIANGLES].reshape(-1, 3, 3), paints.repeat(2, axis=0))
        return Mesh.joined([faces, *self._meshes])


def dot(first: Floats, second: Floats) -> Floats:
    """Multiply vectors along the last axis."""
    products: Floats = np.einsum("...i,...i->...", first, second)
    return products


def unit(vectors: ArrayLike) -> Floats:
    """Scale vectors along the last axis to length one. A zero vector stays zero."""
    array = np.asarray(vectors, np.float32)
    scaled: Floats = array / np.sqrt(dot(array, array) + np.float32(1e-30))[..., None]
    return scaled
