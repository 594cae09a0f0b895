"""Bringing a picture's colours to sRGB, in which the models and the colour rule expect them.

Read as sRGB, the numbers of a wider space are paler than the scene, and those of HDR are greyer.
"""

import io
from collections.abc import Callable
from functools import lru_cache, partial
from itertools import product

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFilter

Conversion = Callable[[Image.Image], Image.Image]
"""From an RGBX image to one in sRGB, with the same fourth bytes."""

Levels = NDArray[np.float64]

# The many profiles of sRGB itself differ by this much.
_SAME_LEVELS = 2

# The codes are those of ITU-T H.273, which has none for the primaries of Adobe RGB.
_ADOBE, _GAMMA_22, _PQ, _HLG = -1, 4, 16, 18
# The chromaticities of red, green and blue.
_PRIMARIES = {
    _ADOBE: ((0.640, 0.330), (0.210, 0.710), (0.150, 0.060)),
    9: ((0.708, 0.292), (0.170, 0.797), (0.131, 0.046)),  # BT.2020
    12: ((0.680, 0.320), (0.265, 0.690), (0.150, 0.060)),  # Display P3
}
_SRGB, _WHITE = ((0.64, 0.33), (0.30, 0.60), (0.15, 0.06)), (0.3127, 0.3290)
# BT.2408 shows an ordinary picture's white this bright, in cd/m².
_WHITE_NITS = 203
_KNEE = 0.75
_TABLE_SIDE = 52
# EXIF's InteroperabilityIndex with the value R03, in either byte order.
_ADOBE_TAGS = (b"\1\0\2\0\4\0\0\0R03\0", b"\0\1\0\2\0\0\0\4R03\0")


def from_exif(exif: bytes) -> Conversion | None:
    """A camera that is set to Adobe RGB writes a tag, and no profile."""
    return from_codes(_ADOBE, _GAMMA_22) if any(tag in exif for tag in _ADOBE_TAGS) else None


@lru_cache(16)
def from_profile(icc: bytes) -> Conversion | None:
    """Give None for sRGB, and for a profile that is damaged or not of RGB, as a viewer would."""
    # Here, because most photos have no profile, and loading this takes as long as scoring several.
    from PIL import ImageCms

    try:
        transform = ImageCms.buildTransform(
            io.BytesIO(icc), ImageCms.createProfile("sRGB"), "RGBX", "RGBX"
        )
    except ImageCms.PyCMSError:
        return None
    probe = np.array([[*product(range(0, 256, 51), repeat=3)]], np.uint8)
    converted = np.asarray(transform.apply(Image.fromarray(probe).convert("RGBX")), int)
    return transform.apply if abs(converted[..., :3] - probe).max() > _SAME_LEVELS else None


@lru_cache(4)
def from_codes(primaries: int, transfer: int) -> Conversion | None:
    """Convert by the codes with which a video, or a HEIC file without a profile, names its colours.

    Give None for those of an ordinary screen.
    """
    if primaries not in _PRIMARIES and transfer not in (_PQ, _HLG):
        return None
    # Pillow's table runs through red first.
    signal = np.indices((_TABLE_SIDE,) * 3)[::-1].reshape(3, -1) / (_TABLE_SIDE - 1)
    to_xyz = _to_xyz(_PRIMARIES.get(primaries, _SRGB))
    light = np.linalg.solve(_to_xyz(_SRGB), to_xyz @ _light(signal, transfer, to_xyz[1])).clip(0)
    if transfer in (_PQ, _HLG):
        # Roll off towards white, so that a leaf that is brighter keeps its hue and its texture.
        peak = light.max(axis=0).clip(_KNEE)
        light *= (1 - (1 - _KNEE) ** 2 / (peak + 1 - 2 * _KNEE)) / peak
    levels = np.where(light > 0.0031308, 1.055 * light ** (1 / 2.4) - 0.055, 12.92 * light)
    table = ImageFilter.Color3DLUT(_TABLE_SIDE, levels.T.astype(np.float32, order="C").ravel())
    return partial(Image.Image.filter, filter=table)


def _to_xyz(primaries: tuple[tuple[float, float], ...]) -> Levels:
    *colours, white = (np.array([x, y, 1 - x - y]) / y for x, y in (*primaries, _WHITE))
    matrix = np.column_stack(colours)
    return matrix * np.linalg.solve(matrix, white)


def _light(signal: Levels, transfer: int, luminance: Levels) -> Levels:
    """Give the light of [3, N] levels, with 1 for an ordinary white. BT.2100 has the formulas."""
    light: Levels
    if transfer == _PQ:
        root = signal ** (1 / 78.84375)
        share = (root - 0.8359375).clip(0) / (18.8515625 - 18.6875 * root)
        light = share ** (1 / 0.1593017578125) * 10_000 / _WHITE_NITS
    elif transfer == _HLG:
        upper = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        scene = np.where(signal > 0.5, upper, signal**2 / 3)
        light = scene * (luminance @ scene) ** 0.2 * 1000 / _WHITE_NITS
    elif transfer == _GAMMA_22:
        light = signal**2.2
    else:
        light = np.where(signal > 0.04045, ((signal + 0.055) / 1.055) ** 2.4, signal / 12.92)
    return light
