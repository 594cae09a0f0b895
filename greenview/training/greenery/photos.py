"""Training photos and their targets: read as scoring reads them, and cut into random crops.

A small network trains faster than any CPU can decode and augment for it, so nothing is loaded
once training has begun.
"""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from greenview.imagery.decoding import Pixels, decode
from greenview.imagery.pictures import Camera
from greenview.imagery.tags import read_tags
from greenview.imagery.views import cut_view, plan_views, working_size
from greenview.models.classes import MASK_CODES, Classes, channel_for
from greenview.training.augment import as_rgbx, uniform
from greenview.training.files import load_all, reading
from greenview.training.greenery.labelled import Example, read_codes

_ZOOM_RANGE = (0.7, 1.6)
_MOST_STRETCH = 0.15
_MOST_TILT_RAD = 0.12

# Photos are kept somewhat larger than the network sees them, so that zooming in stays sharp.
_HEADROOM = 1.3

ReadCodes = Callable[[], NDArray[np.uint8]]


@dataclass(slots=True)
class Photo:
    """RGB bytes [H, W, 3], and each class's probability [H, W, C] in 255ths (all 0: unknown)."""

    pixels: Tensor
    targets: Tensor
    source: str


class PhotoBank:
    """Photos of any size in one flat tensor, so that a batch of crops is four gathers."""

    def __init__(
        self, photos: Sequence[Photo], weights: Mapping[str, float], short_side: int
    ) -> None:
        self.device = photos[0].pixels.device
        self._short_side = short_side
        self._classes = photos[0].targets.shape[-1]
        self._records = torch.cat([_as_words(photo) for photo in photos])
        self._sizes = torch.tensor([p.pixels.shape[:2] for p in photos], device=self.device)
        areas = self._sizes.prod(1)
        self._starts = areas.cumsum(0) - areas
        counts = Counter(photo.source for photo in photos)
        chances = torch.tensor([weights.get(p.source, 1) / counts[p.source] ** 0.5 for p in photos])
        self._thresholds = (chances.cumsum(0) / chances.sum())[:-1].to(self.device)

    def crops(self, count: int, height: int, width: int) -> tuple[Tensor, Tensor, Tensor]:
        """Draw colours [N, 3, H, W] and targets [N, C, H, W], both 0-1, and the photos' indices."""
        chosen = torch.searchsorted(self._thresholds, torch.rand(count, device=self.device))
        rows, columns = self._sizes[chosen].view(count, 2, 1, 1).unbind(1)
        y, x = self._positions(rows, columns, height, width)
        top, left = y.floor(), x.floor()
        corner = self._starts[chosen].view(count, 1, 1) + top.long() * columns + left.long()
        down, across = (y - top)[..., None], (x - left)[..., None]

        def along_row(index: Tensor) -> Tensor:
            first, second = (self._records[i].view(torch.uint8) for i in (index, index + 1))
            return torch.lerp(first.float(), second.float(), across)

        planes = torch.lerp(along_row(corner), along_row(corner + columns), down).permute(
            0, 3, 1, 2
        )
        colours, targets = planes[:, :3], planes[:, 3 : 3 + self._classes]
        return colours.contiguous() / 255, targets.contiguous() / 255, chosen

    def _positions(
        self, rows: Tensor, columns: Tensor, height: int, width: int
    ) -> tuple[Tensor, Tensor]:
        """Where each crop's pixels lie in its photo, after a random zoom, tilt, flip and shift."""

        def each(low: float, high: float) -> Tensor:
            return uniform(low, high, len(rows), 1, 1, device=self.device)

        zoom = each(*map(math.log, _ZOOM_RANGE)).exp()
        # A crop may be wider than its photo, since a mirrored street is still a street, but not
        # taller, which would put sky under the road.
        step_y = (rows.minimum(columns) / self._short_side / zoom).minimum(rows / height)
        step_x = step_y * each(-_MOST_STRETCH, _MOST_STRETCH).exp()
        centre_y = (rows - 1) / 2 + each(-0.6, 0.6).clamp(-0.5, 0.5) * (rows - step_y * height)
        centre_x = (columns - 1) / 2 + each(-0.5, 0.5) * (columns - step_x * width)
        tilt = each(-1, 1) ** 3 * _MOST_TILT_RAD
        v = (torch.arange(height, device=self.device).view(-1, 1) - (height - 1) / 2) * step_y
        u = (torch.arange(width, device=self.device) - (width - 1) / 2) * step_x
        u = u * (1 - 2 * each(0, 1).round())
        return (
            _mirrored(centre_y + v * tilt.cos() + u * tilt.sin(), rows),
            _mirrored(centre_x + u * tilt.cos() - v * tilt.sin(), columns),
        )


def _as_words(photo: Photo) -> Tensor:
    """Pack each pixel's colours and targets into 64-bit words, which take fewer reads to fetch."""
    record = torch.cat([photo.pixels, photo.targets], -1).flatten(0, 1)
    return functional.pad(record, (0, -record.shape[1] % 8)).view(torch.int64)


def _mirrored(position: Tensor, size: Tensor) -> Tensor:
    """Fold a position into the photo, just short of its last pixel, which has no next one."""
    last = size - 1.01
    return (last - (position.remainder(2 * last) - last).abs()).clamp(min=0)


def load_photos(
    examples: Sequence[Example],
    classes: Classes,
    short_side: int,
    device: torch.device,
    labels: Mapping[Example, ReadCodes] | None = None,
) -> list[Photo]:
    """Load examples in order. An unlabelled panorama gives the views of both schemes.

    `labels` takes the place of the examples' own label files.
    """
    labels = labels or {e: partial(read_codes, e) for e in examples if e.labels}

    def load(example: Example) -> list[Photo]:
        with reading(example.image, "train on"):
            side = round(short_side * _HEADROOM)
            return _load(example, labels.get(example), classes, side, device)

    return [photo for photos in load_all(load, examples) for photo in photos]


def _load(
    example: Example, labels: ReadCodes | None, classes: Classes, side: int, device: torch.device
) -> list[Photo]:
    data = example.image.read_bytes()
    camera = Camera("flat") if labels else read_tags(data).camera
    pixels, size = decode(data, lambda size: working_size(size, camera, side))
    if camera.projection == "panorama":
        views = plan_views(size, camera, "compass", side) + plan_views(size, camera, "sphere", side)
        pictures = [cut_view(pixels, view) for view in views]
    else:
        pictures = [_shrunk(pixels, side)]
    return [
        Photo(
            torch.tensor(picture[..., :3], device=device),
            torch.tensor(_targets(labels, classes, *picture.shape[:2]), device=device),
            example.source,
        )
        for picture in pictures
    ]


def _shrunk(pixels: Pixels, side: int) -> Pixels:
    scale = side / min(pixels.shape[:2])
    if scale >= 1:
        return pixels
    return np.asarray(cv2.resize(pixels, None, None, scale, scale, cv2.INTER_AREA), np.uint8)


def _targets(
    labels: ReadCodes | None, classes: Classes, height: int, width: int
) -> NDArray[np.uint8]:
    if labels is None:
        return np.zeros((height, width, len(classes)), np.uint8)
    of_code = np.zeros((256, len(classes)), np.uint8)
    for name, code in MASK_CODES.items():
        of_code[code] = 255 * (np.arange(len(classes)) == channel_for(name, classes))
    codes = cv2.resize(labels(), (width, height), interpolation=cv2.INTER_NEAREST_EXACT)
    return of_code[np.asarray(codes, np.uint8)]


def network_input(pixels: Tensor, short_side: int) -> Tensor:
    """Scale whole RGB photos [N, H, W, 3] to RGBX at the size that scoring would give them."""
    width, height = working_size((pixels.shape[2], pixels.shape[1]), Camera("flat"), short_side)
    colours = pixels.permute(0, 3, 1, 2) / 255
    return as_rgbx(functional.interpolate(colours, (height, width), mode="bilinear"))
