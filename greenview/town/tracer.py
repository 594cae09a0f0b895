"""Ray queries against a mesh, on Embree."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from greenview.errors import GreenviewError
from greenview.town.mesh import IS_TRAFFIC, Floats, Mesh, Surface, dot, unit

# Far enough to leave a surface despite rounding, and less than the gap under a car's wheels.
STEP_M = 0.003


@dataclass(frozen=True, slots=True)
class Hits:
    """What each ray met. The sky is infinitely far, and normals face the ray's origin."""

    distance_m: Floats
    normals: Floats
    colours: NDArray[np.uint8]
    surfaces: NDArray[np.uint8]


class Tracer:
    """A mesh made ready for rays. Origins and unit directions have shape (n, 3)."""

    def __init__(self, mesh: Mesh) -> None:
        # Imported here so that plans and rendered sets can be read on a host without Embree.
        try:
            from embreex import mesh_construction, rtcore_scene
        except ImportError as error:
            raise GreenviewError(
                "Rendering needs Embree. In the clone, run: pip install '.[train]'"
            ) from error
        self._scene = rtcore_scene.EmbreeScene()
        mesh_construction.TriangleMesh(self._scene, mesh.triangles)
        # A miss has triangle -1, which finds this last row.
        self._paints = np.concatenate([mesh.paints, np.array([(0, 0, 0, Surface.SKY)], np.uint8)])

    def trace(self, origins: Floats, directions: Floats) -> Hits:
        found = self._scene.run(
            np.broadcast_to(origins, directions.shape).copy(), directions, output=1
        )
        paints = self._paints.take(found["primID"], axis=0)
        normals = unit(found["Ng"])
        normals *= -np.sign(dot(normals, directions))[:, None]
        distance_m = np.where(found["primID"] < 0, np.float32(np.inf), found["tfar"])
        return Hits(distance_m, normals, paints[:, :3], paints[:, 3].copy())

    def is_open(self, origins: Floats, directions: Floats, reach_m: float) -> NDArray[np.bool_]:
        """Tell which rays meet nothing within reach."""
        reach = np.full(len(origins), reach_m, np.float32)
        blockers: NDArray[np.int32] = self._scene.run(origins, directions, reach, "OCCLUDED")
        return blockers < 0

    def behind_traffic(
        self, origin: Floats, directions: Floats, hits: Hits
    ) -> tuple[Floats, NDArray[np.uint8]]:
        """Carry rays on through cars and people, and give the distance and surface beyond."""
        distance_m, surfaces = hits.distance_m.copy(), hits.surfaces.copy()
        rays = np.flatnonzero(IS_TRAFFIC[surfaces])
        while len(rays):
            distance_m[rays] += STEP_M
            onward = self.trace(
                origin + directions[rays] * distance_m[rays, None], directions[rays]
            )
            distance_m[rays] += onward.distance_m
            surfaces[rays] = onward.surfaces
            rays = rays[IS_TRAFFIC[onward.surfaces]]
        return distance_m, surfaces
