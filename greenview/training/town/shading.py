"""The light that reaches the camera: sun and shadow, skylight, reflections and haze."""

import cv2
import numpy as np
from numpy.typing import NDArray

from greenview.training.town.mesh import Floats, dot, unit
from greenview.training.town.sky import Sky, rgb
from greenview.training.town.surfaces import Surface
from greenview.training.town.textures import albedo, linear
from greenview.training.town.tracer import STEP_M, Hits, Tracer

_HAZE_M = 3500.0
_SUN_REACH_M = 90.0
_SKY_REACH_M = 22.0
_SUN_RADIUS_RAD = 0.006
_PROBE_TILE_PX = 4
_THROUGH_LEAF = rgb(0.62, 0.66, 0.25)
_HEAD_ON_REFLECTANCE = {
    Surface.WINDOW: 0.11,
    Surface.SHOPFRONT: 0.08,
    Surface.CAR_GLASS: 0.07,
    Surface.CAR_PAINT: 0.05,
}
_GLOSS = np.array([_HEAD_ON_REFLECTANCE.get(surface, 0) for surface in Surface], np.float32)


def shade(
    tracer: Tracer, sky: Sky, origin: Floats, rays: Floats, hits: Hits, rng: np.random.Generator
) -> Floats:
    """Give linear colours for a panorama's rays, of shape (height, width, 3), and their hits."""
    height, width = rays.shape[:2]
    directions = rays.reshape(-1, 3)
    is_sky = hits.surfaces == Surface.SKY
    distance_m = np.where(is_sky, np.float32(1), hits.distance_m)
    points = origin + directions * distance_m[:, None]
    lifted = points + hits.normals * STEP_M
    facing = -dot(hits.normals, directions)
    footprint_m = distance_m * (2 * np.pi / width) / np.sqrt(np.maximum(facing, 0.02))

    openness = _openness(tracer, lifted, hits, distance_m.reshape(height, width), rng)
    light = _ambient(sky, openness)
    if sky.sunlight.any():
        light += _sunlight(tracer, sky, lifted, hits, rng)
    colours = albedo(hits, points, footprint_m) * light

    glossy = np.flatnonzero(_GLOSS.take(hits.surfaces))
    mirrored = directions[glossy] + 2 * facing[glossy, None] * hits.normals[glossy]
    gloss = _GLOSS.take(hits.surfaces[glossy])
    fresnel = (gloss + (0.7 - gloss) * (1 - facing[glossy]) ** 5)[:, None]
    colours[glossy] += fresnel * (
        _reflection(tracer, sky, lifted[glossy], mirrored) - colours[glossy]
    )

    colours += (sky.horizon - colours) * (distance_m / (distance_m + _HAZE_M))[:, None]
    colours[is_sky] = sky.radiance(directions[is_sky])
    return colours.reshape(rays.shape)


def develop(radiance: Floats, rng: np.random.Generator) -> NDArray[np.uint8]:
    """Expose for the street as a camera would, roll off the highlights and apply gamma."""
    height = len(radiance)
    street = radiance[height * 3 // 8 : height * 5 // 8 : 2, ::4]
    exposure = float(np.clip(0.26 / street.mean(), 0.85, 1.7) * rng.uniform(0.85, 1.15))
    toned = (1 - np.exp(radiance * -exposure)) ** 0.5
    return np.asarray(toned * 255 + 0.5, np.uint8)


def _ambient(sky: Sky, openness: Floats) -> Floats:
    """Skylight where the sky shows, and elsewhere an estimate of what bounces off the street."""
    bounced = 0.12 * sky.skylight + 0.085 * sky.sunlight
    light: Floats = bounced + (sky.skylight - bounced) * openness[:, None]
    return light


def _openness(
    tracer: Tracer, points: Floats, hits: Hits, distance_m: Floats, rng: np.random.Generator
) -> Floats:
    """The share of the sky that each hit sees.

    A pixel sends one ray. Neighbours send theirs in other directions, and those that lie on the
    same surface pool their answers.
    """
    height, width = distance_m.shape
    tile = _PROBE_TILE_PX
    order = rng.permutation(tile**2)
    up = (2 * order + 1) / tile**2 - 1
    around = order * np.pi * (3 - np.sqrt(5)) + rng.uniform(0, 2 * np.pi)
    ring = np.sqrt(1 - up**2)
    sphere = unit(np.column_stack([ring * np.cos(around), ring * np.sin(around), up]))
    probes = np.tile(sphere.reshape(tile, tile, 3), (height // tile + 1, width // tile + 1, 1))
    # A normal plus a point on the unit sphere is spread as a matt surface gathers light.
    directions = unit(hits.normals + probes[:height, :width].reshape(-1, 3))
    is_leaf = hits.surfaces == Surface.LEAF
    directions[:, 2] = np.where(is_leaf, np.abs(directions[:, 2]), directions[:, 2])
    solid = hits.surfaces != Surface.SKY
    # Light from below has bounced off open ground, and is worth a part of the sky's.
    seen = np.where(directions[:, 2] > 0, np.float32(1), np.float32(0.12))
    rising = np.flatnonzero(solid & (directions[:, 2] > 0))
    seen[rising] = tracer.is_open(points.take(rising, 0), directions.take(rising, 0), _SKY_REACH_M)

    # The filter weighs by the difference over all channels, so the faint first one is smoothed
    # wherever distance and slope agree.
    faint = 1e-3
    slope = np.where(is_leaf, np.float32(2), np.where(solid, hits.normals[:, 2], np.float32(4)))
    guide = np.dstack(
        [seen.reshape(height, width) * faint, 3 * np.log(distance_m), slope.reshape(height, width)]
    )
    wrapped = cv2.copyMakeBorder(guide, 0, 0, tile, tile, cv2.BORDER_WRAP)
    pooled = cv2.bilateralFilter(wrapped, 2 * tile + 1, 0.35, 0.7 * tile)
    return np.asarray(pooled[:, tile:-tile, 0].ravel() / faint, np.float32)


def _sunlight(
    tracer: Tracer, sky: Sky, points: Floats, hits: Hits, rng: np.random.Generator
) -> Floats:
    toward_sun = unit(sky.toward_sun + rng.normal(0, _SUN_RADIUS_RAD / 2, 3))
    incidence = hits.normals @ toward_sun
    backlit = (hits.surfaces == Surface.LEAF) & (incidence < 0)
    facing = np.flatnonzero((incidence > 0) | backlit)
    # A leaf lit from behind glows, so its ray must start on the far side.
    starts = points.take(facing, 0) + backlit[facing, None] * (toward_sun * np.float32(0.05))
    lit = np.zeros_like(incidence)
    lit[facing] = tracer.is_open(starts, np.tile(toward_sun, (len(facing), 1)), _SUN_REACH_M)
    light: Floats = (lit * np.abs(incidence))[:, None] * sky.sunlight
    light[backlit] *= _THROUGH_LEAF
    return light


def _reflection(tracer: Tracer, sky: Sky, points: Floats, directions: Floats) -> Floats:
    """What glass and paint mirror, lit without shadows since it is seen only faintly."""
    hits = tracer.trace(points, directions)
    sunny = np.maximum(hits.normals @ sky.toward_sun, 0)[:, None]
    colours: Floats = linear(hits.colours) * (0.5 * sky.skylight + 0.6 * sunny * sky.sunlight)
    is_sky = hits.surfaces == Surface.SKY
    colours[is_sky] = 1.6 * sky.radiance(directions[is_sky])
    return colours
