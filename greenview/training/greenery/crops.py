"""Random crops of the training photos, changed to stand in for cameras and places that they lack.

They are made one by one with OpenCV, which on a CPU is several times faster than PyTorch.
"""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np
from numpy.random import Generator

from greenview.models.classes import Classes, channels_of
from greenview.models.folder import OUTPUT_STRIDE
from greenview.training.greenery.photos import Array, Photo

_ZOOM_RANGE = (0.7, 1.35)
_MOST_STRETCH = 0.15
_MOST_TILT_RAD = 0.12
_PLANTS = ("greenery", "dormant")
_LUMINANCE = np.array([0.3, 0.59, 0.11], np.float32)
# Below this brightness a plant's colour cannot be seen, so a withered one may be either.
_DARKEST_COLOUR = 24


@dataclass(frozen=True, slots=True)
class Crop:
    """RGB bytes [H, W, 3] and targets [C, H/4, W/4] from 0 to 1. Changes are made in place."""

    pixels: Array
    targets: Array
    classes: Classes

    def share(self, *names: str) -> Array:
        channels = [channel for name in names for channel in channels_of(name, self.classes)]
        return np.asarray(self.targets[channels].sum(0).clip(max=1))


class Cropper:
    """Draws a source by its weight and the root of its size, and favours photos with plants.

    Without `recolour`, nothing is painted or withered, since a user's own definition of greenery
    may turn on just those colours.
    """

    def __init__(
        self,
        photos: Sequence[Photo],
        classes: Classes,
        weights: Mapping[str, float],
        short_side: int,
        recolour: bool = True,
    ) -> None:
        self._photos, self._classes, self._short_side = photos, classes, short_side
        self._recolour = recolour
        plants = [Crop(p.pixels, p.targets.T / 255, classes).share(*_PLANTS).mean() for p in photos]
        appeal = 0.1 + np.minimum(plants, 0.3)
        sources = np.array([photo.source for photo in photos])
        for source, count in Counter(photo.source for photo in photos).items():
            own = sources == source
            appeal[own] *= weights.get(source, 1) * math.sqrt(count) / appeal[own].sum()
        self._thresholds = (appeal.cumsum() / appeal.sum())[:-1]

    def batch(self, rng: Generator, count: int, height: int, width: int) -> tuple[Array, Array]:
        """Give RGBX bytes [N, H, W, 4] and targets [N, C, H/4, W/4]."""
        crops = [self.crop(rng, height, width) for _ in range(count)]
        for crop in crops:
            for change, chance in ((paint_green, 0.2), (paint_brown, 0.25), (wither, 0.16)):
                if self._recolour and rng.random() < chance:
                    change(rng, crop)
        for crop, neighbour in pairwise(crops):
            if rng.random() < 0.3:
                paste_neighbour(rng, crop, neighbour)
            if self._recolour and rng.random() < 0.12:
                paste_sign(rng, crop)
        seen = (change_optics(rng, change_colours(rng, crop.pixels)) for crop in crops)
        pixels = [cv2.cvtColor(picture, cv2.COLOR_RGB2RGBA) for picture in seen]
        return np.stack(pixels), np.stack([crop.targets for crop in crops])

    def crop(self, rng: Generator, height: int, width: int) -> Crop:
        """Cut one crop, after a random zoom, tilt, flip and shift."""
        photo = self._photos[int(np.searchsorted(self._thresholds, rng.random()))]
        rows, columns = photo.pixels.shape[:2]
        zoom = math.exp(rng.uniform(*np.log(_ZOOM_RANGE)))
        # A crop may be wider than its photo, since a mirrored street is still a street, but not
        # taller, which would put sky under the road. A small photo is enlarged less.
        side = max(min(rows, columns), (min(rows, columns) + self._short_side) / 2)
        step_y = min(side / self._short_side / zoom, rows / height)
        step_x = step_y * math.exp(rng.uniform(-_MOST_STRETCH, _MOST_STRETCH))
        centre = np.array([columns, rows]) / 2 + rng.uniform(-0.6, 0.6, 2).clip(-0.5, 0.5) * (
            columns - step_x * width,
            rows - step_y * height,
        )
        tilt = rng.uniform(-1, 1) ** 3 * _MOST_TILT_RAD
        turn = np.array([[math.cos(tilt), -math.sin(tilt)], [math.sin(tilt), math.cos(tilt)]])
        steps = turn * (step_x * rng.choice((-1, 1)), step_y)

        def cut(planes: Array, stride: int) -> Array:
            scale = np.array([planes.shape[1] / columns, planes.shape[0] / rows])
            size = width // stride, height // stride
            linear = scale[:, None] * steps * stride
            shift = scale * centre - 0.5 - linear @ ((np.array(size) - 1) / 2)
            flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
            matrix = np.column_stack([linear, shift])
            return cv2.warpAffine(planes, matrix, size, None, flags, cv2.BORDER_REFLECT)

        targets = cut(photo.targets, OUTPUT_STRIDE).transpose(2, 0, 1)
        return Crop(cut(photo.pixels, 1), targets.astype(np.float32, "C") / 255, self._classes)


def paint_green(rng: Generator, crop: Crop) -> None:
    """Paint part of the vehicles, walls or road green, keeping their shading and their class."""
    name = str(rng.choice(("other", "building", "ground"), p=(0.45, 0.35, 0.2)))
    surface = crop.share(name)
    # Ground is painted only in strips: a wholly green road would look too much like a lawn.
    region = _strip(rng, surface) if name == "ground" else _blobs(rng, surface, 3) > -0.3
    _tint(crop, _green(rng), region * (2 * surface - 1).clip(0), lift=rng.uniform(0, 38))


def paint_brown(rng: Generator, crop: Crop) -> None:
    """Give the road or the walls the colours of dead plants, or cobbles would pass for straw."""
    surface = crop.share("building" if rng.random() < 0.3 else "ground")
    cover = _large_part(rng, surface) * (2 * surface - 1).clip(0)
    _tint(crop, _brown(rng, rng.uniform(0.05, 0.35)), cover)


def wither(rng: Generator, crop: Crop) -> None:
    """Turn plants to the colours of autumn, dead leaves or straw, which makes them dormant."""
    plants, only_grass = crop.share(*_PLANTS), rng.random() < 0.3
    region = _large_part(rng, plants)
    if only_grass:
        region *= crop.share("grass") > crop.share("tree")
    redness = rng.uniform(0.13, 0.3) if only_grass else rng.uniform(0.17, 0.55)
    _tint(crop, _brown(rng, redness), region * (1.5 * plants - 0.25).clip(0, 1))
    if "dormant" in crop.classes:
        grey = (
            cv2.resize(crop.pixels, region.shape[::-1], interpolation=cv2.INTER_AREA) @ _LUMINANCE
        )
        dormant = crop.targets[crop.classes.index("dormant")]
        dormant += region * (plants - dormant)
        region *= cv2.blur(grey, (5, 5)) > _DARKEST_COLOUR
        crop.targets[channels_of("greenery", crop.classes)] *= 1 - region


def paste_neighbour(rng: Generator, crop: Crop, neighbour: Crop) -> None:
    """Paste a strip, the plants or the objects of another crop, so that context cannot decide."""
    cover = neighbour.share(*_PLANTS) if rng.random() < 0.5 else neighbour.share("other")
    if rng.random() < 0.5:
        cover = abs(_coordinates(cover)[0] - rng.random()) < rng.uniform(0.15, 0.4)
    _paste(crop, neighbour.pixels, neighbour.targets, cover)


def paste_sign(rng: Generator, crop: Crop) -> None:
    """Paste a sign or a logo band, mostly green, with marks on it like lettering."""
    x, y = _coordinates(crop.targets[0])
    if rng.random() < 0.35:
        cover = y - rng.uniform(-0.4, 0.4) * (x - 0.5) ** 2 > rng.uniform(0.7, 0.95)
    else:
        across, down = abs(x - rng.random()), abs(y - rng.random())
        cover = (across < rng.uniform(0.03, 0.2)) & (down < rng.uniform(0.03, 0.15))
    paper = _green(rng) * rng.uniform(0.25, 0.7) if rng.random() < 0.7 else rng.random(3) ** 2
    ink = np.full(3, rng.uniform(0.8, 1)) if rng.random() < 0.5 else rng.random(3)
    marks = (_blobs(rng, crop.pixels, 36) > 0) & (_blobs(rng, crop.pixels, 5) > rng.uniform(0, 1.5))
    sign = (255 * np.array([paper, ink])).astype(np.uint8).take(marks.view(np.uint8), axis=0)
    _paste(crop, sign, (np.array(crop.classes) == "other")[:, None, None], cover)


def change_colours(rng: Generator, pixels: Array) -> Array:
    """Vary saturation, white balance, exposure, contrast and haze, as cameras and light do."""
    saturation = math.exp(rng.uniform(-0.5, 0.4))
    mixing = saturation * np.eye(3) + (1 - saturation) * _LUMINANCE
    cast, haze = rng.uniform(-0.06, 0.06, 3), rng.uniform(-0.05, 0.08)
    exposure, pick = rng.uniform(-0.3, 0.3), rng.random()
    if pick < 0.15:  # Machine-vision cameras and windscreens: dull, and green or olive.
        dullness = rng.uniform(0.4, 1)
        cast += dullness * rng.uniform((-0.2, 0, -0.25), (-0.05, 0.05, -0.05))
        haze += 0.15 * dullness
    elif pick < 0.35:  # Low sun, or blue shade.
        cast += rng.uniform(-1, 1) * np.array([0.17, 0, -0.28])
    elif pick < 0.45:  # Exposed for a bright sky.
        exposure -= rng.uniform(0.2, 0.7)
    gamma = np.exp(rng.uniform(-0.3, 0.3) + rng.uniform(-0.04, 0.04, 3))
    levels = (np.linspace(0, 1, 256)[:, None] * np.exp(cast + exposure)).clip(0, 1) ** gamma
    curve = (levels * (1 - haze) + haze * 0.5 * np.exp(cast)).clip(0, 1)
    return cv2.LUT(cv2.transform(pixels, mixing), (255 * curve[None]).round().astype(np.uint8))


def change_optics(rng: Generator, pixels: Array) -> Array:
    """Soften or sharpen, add sensor noise, and compress."""
    if rng.random() < 0.6:
        softness = rng.uniform(-1, 0.9)
        pixels = cv2.addWeighted(pixels, 1 - softness, cv2.blur(pixels, (3, 3)), softness, 0)
    if rng.random() < 0.2:
        noise, strength = rng.integers(256, size=pixels.shape, dtype=np.uint8), rng.uniform(0, 0.1)
        pixels = cv2.addWeighted(pixels, 1, noise, strength, -128 * strength)
    if rng.random() < 0.15:
        quality = cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(35, 85))
        pixels = np.asarray(cv2.imdecode(cv2.imencode(".jpg", pixels, quality)[1], 1))
    return pixels


def _tint(crop: Crop, gains: Array, cover: Array, lift: float = 0) -> None:
    tinted = cv2.transform(crop.pixels, np.outer(gains, [*_LUMINANCE, lift]))
    share = cv2.resize(cover.astype(np.float32), crop.pixels.shape[1::-1])
    crop.pixels[:] = cv2.blendLinear(tinted, crop.pixels, share, 1 - share)


def _paste(crop: Crop, pixels: Array, targets: Array, cover: Array) -> None:
    inside = cv2.resize(cover.astype(np.float32), pixels.shape[1::-1]) > 0.5
    cv2.copyTo(pixels, inside.view(np.uint8), crop.pixels)
    share = cv2.resize(inside.astype(np.float32), cover.shape[::-1], interpolation=cv2.INTER_AREA)
    crop.targets[:] += share * (targets - crop.targets)


def _green(rng: Generator) -> Array:
    """Channel gains from lime through olive to teal."""
    return np.asarray(rng.uniform((0.2, 1.05, 0.15), (1.05, 1.4, 1)))


def _brown(rng: Generator, redness: float) -> Array:
    """Channel gains from straw through rust to orange."""
    tint = np.exp([redness, 0, -rng.uniform(0.1, 0.45) - redness * rng.random()])
    return np.asarray(tint * rng.uniform(0.85, 1.4) / (tint @ _LUMINANCE))


def _coordinates(like: Array) -> tuple[Array, Array]:
    x, y = np.meshgrid(*(np.linspace(0, 1, size) for size in like.shape[1::-1]))
    return x, y


def _strip(rng: Generator, like: Array) -> Array:
    x, y = _coordinates(like)
    angle = rng.uniform(0, math.pi)
    distance = (x - rng.random()) * math.cos(angle) + (y - rng.uniform(0.7, 1)) * math.sin(angle)
    return np.asarray(abs(distance) < rng.uniform(0.02, 0.12))


def _blobs(rng: Generator, like: Array, cells: int) -> Array:
    """Smooth noise with about `cells` bumps along each side."""
    return cv2.resize(rng.standard_normal((cells, cells), np.float32), like.shape[1::-1])


def _large_part(rng: Generator, like: Array) -> Array:
    return np.asarray(np.clip(4 * _blobs(rng, like, 3) + rng.uniform(0, 6), 0, 1))
