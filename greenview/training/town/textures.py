"""Procedural, tiling textures, looked up by world position."""

from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter

from greenview.training.town.mesh import Floats
from greenview.training.town.surfaces import Surface
from greenview.training.town.tracer import Hits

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
    tiles = [patterns.get(surface, 1 + 0.02 * mottle) for surface in Surface]
    sigmas = [0.5 * (2**level - 1) for level in range(_BLUR_LEVELS)]
    blurred = [gaussian_filter(tile, sigma, mode="wrap") for tile in tiles for sigma in sigmas]
    return np.array(blurred, np.float32).ravel()
