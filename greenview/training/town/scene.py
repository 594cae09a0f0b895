"""Builds the part of a plan that some cameras can see."""

from collections.abc import Sequence

import numpy as np
import shapely

from greenview.training.town.blocks import build_block
from greenview.training.town.leaves import grow_leaves
from greenview.training.town.mesh import Floats, Mesh
from greenview.training.town.plan import Plan, Viewpoint
from greenview.training.town.roads import markings, pick_asphalt, terrain
from greenview.training.town.traffic import street_traffic

_SIGHT_M = 190.0


def build_town(plan: Plan, viewpoints: Sequence[Viewpoint], width_px: int = 512) -> Mesh:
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
            mesh, foliage = build_block(block, np.random.default_rng([plan.seed, 3, index]))
            parts.append(mesh)
            clumps += foliage
    if clumps:
        parts.append(grow_leaves(np.concatenate(clumps), positions, 2 * np.pi / width_px, rng))
    return Mesh.joined(parts)
