"""Takes panoramas in a built town, and measures exactly what is in view."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from greenview.models.greenery.shares import is_class
from greenview.town.mesh import CLASS_OF, Floats, unit
from greenview.town.plan import Viewpoint
from greenview.town.shading import Weather, develop, make_sky, shade
from greenview.town.tracer import Tracer

# Steps of the R2 sequence, which spreads any number of samples evenly over a pixel.
_SAMPLE_STEP = np.array([0.7548776662, 0.5698402910])


@dataclass(frozen=True, slots=True)
class Panorama:
    """An RGB picture, and the class and distance along the ray through each pixel's centre.

    The sky's depth is infinite. The `bare_` maps show what lies behind the cars and people.
    """

    picture: NDArray[np.uint8]
    classes: NDArray[np.uint8]
    depth_m: Floats
    bare_classes: NDArray[np.uint8]
    bare_depth_m: Floats


def panorama_rays(
    width_px: int, heading_deg: float, offset_px: tuple[float, float] = (0.5, 0.5)
) -> Floats:
    """Unit vectors (east, north, up) for an equirectangular image, of shape (height, width, 3)."""
    across = (np.arange(width_px) + offset_px[0]) / width_px - 0.5
    bearing = (np.radians(heading_deg) + 2 * np.pi * across).astype(np.float32)
    down = (np.arange(width_px // 2)[:, None] + offset_px[1]) / (width_px // 2)
    elevation = (np.pi * (0.5 - down)).astype(np.float32)
    level = np.cos(elevation)
    parts = level * np.sin(bearing), level * np.cos(bearing), np.sin(elevation)
    return np.stack(np.broadcast_arrays(*parts), axis=-1)


def render_panorama(
    tracer: Tracer,
    view: Viewpoint,
    weather: Weather = "blue",
    *,
    seed: int = 0,
    width_px: int = 512,
    samples: int = 1,
) -> Panorama:
    """Render one panorama. The seed sets the sun and clouds; more samples smooth the edges."""
    rng = np.random.default_rng(seed)
    sky = make_sky(weather, rng)
    origin = _position(view)
    rays = panorama_rays(width_px, view.heading_deg)
    hits = tracer.trace(origin, rays.reshape(-1, 3))
    bare_depth_m, bare_surfaces = tracer.behind_traffic(origin, rays.reshape(-1, 3), hits)
    radiance = shade(tracer, sky, origin, rays, hits, rng)
    for sample in range(1, samples):
        right, down = (0.5 + sample * _SAMPLE_STEP) % 1
        rays = panorama_rays(width_px, view.heading_deg, (right, down))
        radiance += shade(tracer, sky, origin, rays, tracer.trace(origin, rays.reshape(-1, 3)), rng)
    shape = rays.shape[:2]
    return Panorama(
        picture=develop(radiance / np.float32(samples), rng),
        classes=CLASS_OF[hits.surfaces].reshape(shape),
        depth_m=hits.distance_m.reshape(shape),
        bare_classes=CLASS_OF[bare_surfaces].reshape(shape),
        bare_depth_m=bare_depth_m.reshape(shape),
    )


def exact_gvi(tracer: Tracer, view: Viewpoint, size_px: int = 384) -> float:
    """The percentage of greenery in four level 90° views: north, east, south and west.

    It traces those views' own rays, so it shares no resampling with the code that it checks.
    """
    steps = (np.arange(size_px) + 0.5) / size_px * 2 - 1
    across, up = (grid.ravel() for grid in np.meshgrid(steps, steps))
    ahead = np.ones_like(across)
    views = [(across, ahead), (ahead, -across), (-across, -ahead), (-ahead, across)]
    rays = unit(np.concatenate([np.column_stack([east, north, up]) for east, north in views]))
    classes = CLASS_OF[tracer.trace(_position(view), rays).surfaces]
    return 100 * float(np.mean(is_class(classes, "greenery")))


def _position(view: Viewpoint) -> Floats:
    return np.array([view.x_m, view.y_m, view.ground_m + view.height_m], np.float32)
