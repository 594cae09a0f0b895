"""The light that reaches the camera: skies, textures, sun and shadow, reflections and haze."""

import math
from dataclasses import dataclass
from functools import cache
from typing import Literal

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter, map_coordinates

from greenview.town.mesh import Floats, Surface, dot, unit
from greenview.town.tracer import STEP_M, Hits, Tracer

_TEXELS = 256
_TILE_M = 4.0
_BLUR_LEVELS = 5
_WEATHERING_TILE_M = 31.0
_LINEAR = ((np.arange(256) / 255) ** 2.2).astype(np.float32)

# How broad stains, wear and dry patches shift red, green and blue.
_WEATHERING = {
    Surface.ASPHALT: (0.12, 0.115, 0.11),
    Surface.GRASS: (0.27, 0.15, 0.17),
    Surface.SHOPFRONT: (0.3, 0.2, 0.1),
    Surface.ROOF: (0.14, 0.12, 0.1),
}
_STAINS = np.array([_WEATHERING.get(s, (0.05, 0.055, 0.06)) for s in Surface], np.float32)

Weather = Literal["blue", "cloudy"]

_HAZE_M = 3500.0
_SUN_REACH_M = 90.0
_SKY_REACH_M = 22.0
_SUN_RADIUS_RAD = 0.006
_PROBE_TILE_PX = 4
_HEAD_ON_REFLECTANCE = {
    Surface.WINDOW: 0.11,
    Surface.SHOPFRONT: 0.08,
    Surface.CAR_GLASS: 0.07,
    Surface.CAR_PAINT: 0.05,
}
_GLOSS = np.array([_HEAD_ON_REFLECTANCE.get(surface, 0) for surface in Surface], np.float32)


@cache
def noise(smoothness: float, seed: int = 0) -> Floats:
    """A tile of unit variance whose amplitude falls as frequency ** -smoothness."""
    steps = np.fft.fftfreq(_TEXELS, 1 / _TEXELS)
    frequency = np.maximum(np.hypot(*np.meshgrid(steps, steps)), 2.0)
    white = np.random.default_rng(seed).normal(size=frequency.shape)
    tile = np.fft.ifft2(np.fft.fft2(white) / frequency**smoothness).real
    scaled: Floats = ((tile - tile.mean()) / tile.std()).astype(np.float32)
    return scaled


def linear(colours: NDArray[np.uint8]) -> Floats:
    """Turn stored colours into the share of light that they reflect."""
    return _LINEAR.take(colours)


def albedo(hits: Hits, points: Floats, footprint_m: Floats) -> Floats:
    """The colour at each hit, blurred to what one pixel covers there so that nothing shimmers."""
    tilt = np.abs(hits.normals)
    level = tilt[:, 2] > 0.97
    u = np.where(level | (tilt[:, 1] > tilt[:, 0]), points[:, 0], points[:, 1])
    v = np.where(level, points[:, 1], points[:, 2])
    blur = np.log2(np.maximum(footprint_m * (_TEXELS / _TILE_M), 1)).astype(np.int32)
    layer = hits.surfaces.astype(np.int32) * _BLUR_LEVELS + np.minimum(blur, _BLUR_LEVELS - 1)
    pattern = _atlas().take(layer * _TEXELS**2 + _texel(u, v, _TILE_M))
    stain = noise(1.3, seed=1).take(_texel(u, v, _WEATHERING_TILE_M))
    shade = pattern[:, None] + _STAINS.take(hits.surfaces, axis=0) * stain[:, None]
    colours: Floats = linear(hits.colours) * np.maximum(shade, 0.1)
    return colours


def _texel(u: Floats, v: Floats, tile_m: float) -> NDArray[np.int32]:
    row, column = (
        np.floor(w * (_TEXELS / tile_m)).astype(np.int32) & (_TEXELS - 1) for w in (v, u)
    )
    index: NDArray[np.int32] = row * _TEXELS + column
    return index


def _courses(length: int, height: int, joint: float, variation: float) -> Floats:
    """Staggered bricks, slabs or tiles of a size in texels, each of its own shade."""
    rows, columns = np.indices((_TEXELS, _TEXELS))
    columns = (columns + rows // height % 2 * length // 2) % _TEXELS
    shades = 1 + variation * noise(0.0)[rows // height, columns // length]
    return np.where((rows % height == 0) | (columns % length == 0), joint, shades).astype(
        np.float32
    )


@cache
def _atlas() -> Floats:
    grain, mottle = noise(0.3), noise(1.0)
    streaks = gaussian_filter(noise(0.5, seed=2), (14, 0.6), mode="wrap") * 3
    cracks = (np.abs(noise(2.0, seed=3)) < 0.012) & (noise(2.0, seed=4) > 0.5)
    patterns = {
        Surface.ASPHALT: 1 + 0.09 * grain + 0.04 * mottle - 0.3 * cracks,
        Surface.MARKING: 1 - 0.5 * np.clip(mottle + 0.5 * grain - 0.5, 0, 1),
        Surface.PAVING: _courses(32, 32, 0.6, 0.07) + 0.05 * mottle,
        Surface.GRAVEL: 1 + 0.2 * grain + 0.07 * mottle,
        Surface.GRASS: 1 + 0.3 * noise(0.55) + 0.14 * mottle,
        Surface.THICKET: 0.5 + 0.35 * noise(0.7),
        Surface.BARK: 1 + 0.3 * streaks + 0.2 * mottle,
        Surface.PLASTER: 1 + 0.025 * mottle + 0.035 * streaks,
        Surface.GARDEN_WALL: 1 + 0.08 * mottle + 0.09 * streaks,
        Surface.BRICK: _courses(16, 4, 1.45, 0.2) + 0.06 * mottle,
        Surface.STONE: _courses(64, 32, 0.5, 0.08) + 0.05 * mottle + 0.04 * streaks,
        Surface.ROOF: _courses(16, 8, 0.45, 0.16) + 0.08 * mottle,
        Surface.SHOPFRONT: np.maximum(_courses(16, 32, 0.3, 0.6), 0.2) ** 2 * (0.8 + 0.3 * mottle),
    }
    patterns[Surface.BARE_WOOD] = patterns[Surface.BARK]
    tiles = [patterns.get(surface, 1 + 0.02 * mottle) for surface in Surface]
    sigmas = [0.5 * (2**level - 1) for level in range(_BLUR_LEVELS)]
    blurred = [gaussian_filter(tile, sigma, mode="wrap") for tile in tiles for sigma in sigmas]
    return np.array(blurred, np.float32).ravel()


def rgb(red: float, green: float, blue: float) -> Floats:
    return np.array([red, green, blue], np.float32)


_THIN_CLOUD, _THICK_CLOUD = rgb(2.5, 2.48, 2.46), rgb(0.46, 0.51, 0.6)


@dataclass(frozen=True, slots=True)
class Sky:
    """Linear colours. `sunlight` and `skylight` are what a white surface facing each gives back."""

    toward_sun: Floats
    sunlight: Floats
    skylight: Floats
    zenith: Floats
    horizon: Floats
    cloud_cover: float
    cloud_shift: float

    def radiance(self, directions: Floats) -> Floats:
        """The sky's colour in each direction."""
        up = np.maximum(directions[:, 2:], 0)
        clear = self.zenith + (self.horizon - self.zenith) * (1 - up) ** 3.5
        nearness = np.maximum(directions @ self.toward_sun, 0)[:, None]
        clear += self.sunlight * (0.1 * nearness**10 + 0.25 * nearness**120 + 4 * nearness**3000)
        # Clouds lie on a level sheet, so they crowd together toward the horizon.
        on_sheet = directions[:, :2] / (up + 0.18) * 34 + self.cloud_shift
        density = map_coordinates(noise(1.5, seed=5), on_sheet.T, order=1, mode="grid-wrap")
        thickness = density[:, None] + self.cloud_cover
        cloud = _THICK_CLOUD + (_THIN_CLOUD - _THICK_CLOUD) * np.exp(
            np.maximum(thickness, 0) * -0.6
        )
        opacity = np.clip(thickness, 0, 1) * np.minimum(up * 8, 1)
        colours: Floats = clear + (cloud - clear) * opacity
        return colours


def make_sky(weather: Weather, rng: np.random.Generator) -> Sky:
    """Draw a sun position, a depth of blue and clouds."""
    azimuth, elevation = rng.uniform(0, 2 * math.pi), math.radians(rng.uniform(25, 65))
    level = math.cos(elevation)
    toward_sun = rgb(level * math.sin(azimuth), level * math.cos(azimuth), math.sin(elevation))
    shift = rng.uniform(0, 256)
    if weather == "cloudy":
        grey = rgb(1.3, 1.36, 1.46)
        skylight = rgb(1.36, 1.4, 1.46)
        return Sky(toward_sun, rgb(0, 0, 0), skylight, grey, grey, rng.uniform(1.6, 2.8), shift)
    haze = rng.uniform(0, 0.18)
    zenith, horizon = rgb(0.11, 0.32, 0.88) + haze, rgb(0.85, 1.1, 1.45)
    sunlight, skylight = rgb(2.25, 2.12, 1.96), rgb(0.64, 0.74, 0.9)
    return Sky(toward_sun, sunlight, skylight, zenith, horizon, rng.uniform(-2.0, 0.0), shift)


_THROUGH_LEAF = rgb(0.62, 0.66, 0.25)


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
