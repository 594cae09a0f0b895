"""Turns clumps of foliage into single leaves, as fine as the nearest camera can resolve."""

import numpy as np
from scipy.spatial import KDTree

from greenview.training.town.mesh import Floats, Mesh, unit
from greenview.training.town.surfaces import Surface

_TRUE_LEAF_RADIUS_M = 0.055
# A leaf's radius in pixels, and the least distance at which that is held to.
_LEAF_RADIUS_PX = 1.5
_NEAR_M = 9.0
# Leaves in a clump, times (leaf radius / clump radius)². It stops about 80% of the light.
_LEAF_DENSITY = 7.5
_LEAF_POSES = 4096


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
