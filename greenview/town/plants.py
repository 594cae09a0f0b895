"""Trees, shrubs and hedges: wood as triangles, and foliage as clumps that grow leaves later."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.spatial import KDTree

from greenview.town.mesh import (
    Colour,
    Floats,
    Frame,
    Mesh,
    Paint,
    Point,
    Sketch,
    Span,
    Surface,
    pick_paint,
    unit,
)

_BROADLEAF = [(88, 116, 48), (74, 104, 46), (104, 126, 54), (68, 96, 50), (96, 114, 62)]
_EVERGREEN = [(58, 84, 46), (66, 90, 56), (78, 104, 48)]
_BARK = [(88, 76, 62), (70, 62, 54), (116, 108, 92)]

_TRUE_LEAF_RADIUS_M = 0.055
# A leaf's radius in pixels, and the least distance at which that is held to.
_LEAF_RADIUS_PX = 1.5
_NEAR_M = 9.0
# Leaves in a clump, times (leaf radius / clump radius)². It stops about 80% of the light.
_LEAF_DENSITY = 7.5
_LEAF_POSES = 4096


@dataclass(frozen=True, slots=True)
class Planting:
    """Adds wood to a sketch, and rows of x, y, z, radius, red, green, blue to `clumps`.

    With `leaf_off`, the same plants stand in the same places, and the broadleaf trees are bare.
    """

    sketch: Sketch
    clumps: list[Floats]
    rng: np.random.Generator
    leaf_off: bool = False

    def tree(self, at: Point, crown_radius_m: float) -> None:
        """A broadleaf: a trunk forks into boughs, each of which carries a mass of clumps."""
        rng, radius = self.rng, crown_radius_m
        fork = np.array([*at, rng.uniform(2.2, 2.8) + 0.1 * radius])
        half_height = radius * rng.uniform(0.8, 1.2)
        outward = unit(rng.normal(size=(int(10 + 3 * radius), 3)) + np.array([0, 0, 0.15]))
        reach = rng.uniform(0.5, 0.85, (len(outward), 1)) * (radius, radius, half_height)
        boughs = fork + np.array([0, 0, 0.85 * half_height + 0.4]) + outward * reach
        twigs = unit(rng.normal(size=(len(boughs), 7, 3))) * (0.3, 0.3, 0.2) * radius
        colour = pick_paint(rng, _BROADLEAF, Surface.LEAF).colour
        self._foliage(boughs[:, None] + twigs, 0.3 + 0.13 * radius, colour)
        self._foliage(fork + np.array([0, 0, half_height + 0.4]), 0.65 * radius, colour)

        bark = pick_paint(rng, _BARK, Surface.BARE_WOOD if self.leaf_off else Surface.BARK)
        girth = 0.04 + 0.05 * radius
        lean = np.array([*rng.normal(0, 0.06, 2), 0])
        base = np.array([*at, 0.0])
        trunk = [base, np.array([*at, 0.5]) + lean, fork + lean, fork + np.array([0, 0, 0.5])]
        self.sketch.tube(trunk, girth * np.array([1.35, 1.0, 0.9, 0.5]), bark, sides=8)
        # Boughs on one side of the tree share a limb, as far as its elbow.
        joints = fork + (boughs[:4] - fork) * (0.6, 0.6, 0.4)
        elbows = joints[np.linalg.norm(boughs[:, None] - boughs[:4], axis=2).argmin(axis=1)]
        limbs = np.stack([np.broadcast_to(fork + lean, boughs.shape), elbows, boughs], axis=1)
        self.sketch.tube(limbs, girth * np.array([0.62, 0.42, 0.1]), bark, sides=4)
        if self.leaf_off:
            # The crown was drawn all the same, so that what is drawn next does not change.
            del self.clumps[-2:]
            self._twigs(boughs, twigs, bark)

    def conifer(self, at: Point, height_m: float) -> None:
        rng = self.rng
        levels = 1 - np.sqrt(rng.uniform(0, 0.9, int(11 * height_m)))
        around = unit(rng.normal(size=(len(levels), 2))) * ((1 - levels) * 0.19 * height_m)[:, None]
        centres = np.column_stack([around + np.array(at), levels * height_m + 0.3])
        colour = pick_paint(rng, _EVERGREEN, Surface.LEAF).colour
        self._foliage(centres, (1.25 - levels) * 0.075 * height_m, colour)
        self.sketch.tube([(*at, 0), (*at, height_m)], [0.2, 0.03], Paint(_BARK[1], Surface.BARK))

    def shrub(self, at: Point, radius_m: float) -> None:
        shoots = unit(self.rng.normal(size=(9, 3))) * 0.55 * radius_m
        colour = pick_paint(self.rng, _BROADLEAF + _EVERGREEN, Surface.LEAF).colour
        self._foliage(shoots + np.array([*at, 0.8 * radius_m]), 0.55 * radius_m, colour)

    def hedge(self, frame: Frame, xs: Span, y: float, height_m: float) -> None:
        """A dark, solid heart under a coat of small clumps."""
        rng = self.rng
        colour = pick_paint(rng, _BROADLEAF + _EVERGREEN, Surface.LEAF).colour
        heart = Sketch()
        inset = (xs[0] + 0.15, xs[1] - 0.15)
        heart.box(inset, (y - 0.22, y + 0.22), (0, height_m - 0.2), Paint(colour, Surface.THICKET))
        self.sketch.add(heart.mesh().placed(frame))
        centres = [
            (*frame.point(x, y), z)
            for x in np.arange(xs[0] + 0.2, xs[1], 0.45)
            for z in np.arange(height_m - 0.3, 0.1, -0.45)
        ]
        self._foliage(np.array(centres) + rng.normal(0, 0.06, (len(centres), 3)), 0.46, colour)

    def _twigs(self, starts: NDArray[np.float64], twigs: NDArray[np.float64], bark: Paint) -> None:
        """Each twig forks into a smaller copy of its bough's whole spray."""
        tips = starts[:, None] + twigs
        shoots = tips[:, :, None] + 0.6 * (twigs[:, None] + twigs[:, :, None])
        for start, end, radius_m in (
            (starts[:, None], tips, 0.022),
            (tips[:, :, None], shoots, 0.012),
        ):
            path = np.stack(np.broadcast_arrays(start, end), axis=-2)
            self.sketch.tube(path, [radius_m, radius_m / 2], bark, sides=3)

    def _foliage(self, centres: ArrayLike, radius_m: ArrayLike, colour: Colour) -> None:
        points = np.reshape(centres, (-1, 3))
        radii = np.asarray(radius_m) * self.rng.uniform(0.8, 1.2, len(points))
        colours = self.rng.uniform(0.88, 1.12, (len(points), 1)) * colour
        self.clumps.append(np.column_stack([points, radii, colours]).astype(np.float32))


def grow_leaves(
    clumps: Floats, cameras: Floats, pixel_rad: float, rng: np.random.Generator
) -> Mesh:
    """Fill each clump. Far ones get fewer and larger leaves, which cover the same area."""
    radii = clumps[:, 3]
    distances_m = np.maximum(KDTree(cameras).query(clumps[:, :2])[0], _NEAR_M)
    sizes = np.maximum(distances_m * pixel_rad * _LEAF_RADIUS_PX, _TRUE_LEAF_RADIUS_M)
    sizes = np.minimum(sizes, 0.9 * radii).astype(np.float32)
    owners = np.repeat(np.arange(len(clumps)), (_LEAF_DENSITY * (radii / sizes) ** 2).astype(int))

    places, shapes = _leaf_poses(rng)
    poses = rng.integers(_LEAF_POSES, size=(2, len(owners)))
    clump = clumps.take(owners, axis=0)
    centres = clump[:, :3] + places.take(poses[0], axis=0) * clump[:, 3:4]
    triangles = shapes.take(poses[1], axis=0) * sizes[owners, None, None] + centres[:, None]
    paints = np.full((len(owners), 4), Surface.LEAF, np.uint8)
    paints[:, :3] = clump[:, 4:] * (0.82 + 0.36 * rng.random((len(owners), 1), np.float32))
    return Mesh(triangles, paints)


def _leaf_poses(rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Places in a unit clump, and unit leaves. Drawing from a stock is far faster than anew."""
    scatter = unit(rng.normal(size=(3, _LEAF_POSES, 3)))
    places = scatter[0] * rng.uniform(0.05, 1.1, (_LEAF_POSES, 1)) ** 0.45 * (1, 1, 0.85)
    # Leaves turn toward the light.
    normals = scatter[1] + np.array([0, 0, 0.55])
    along = unit(np.cross(normals, scatter[2]))
    across = unit(np.cross(normals, along))
    shapes = np.stack([1.25 * along, 0.7 * (across - along), -0.7 * (across + along)], axis=1)
    return places.astype(np.float32), shapes.astype(np.float32)
