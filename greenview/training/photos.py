"""Read examples into tensors, through the same decoding and view cutting as scoring."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from greenview.errors import InputError, UnreadableImageError
from greenview.imagery.decoding import Pixels, decode
from greenview.imagery.pictures import Camera
from greenview.imagery.tags import read_tags
from greenview.imagery.views import cut_view, plan_views, working_size
from greenview.models.contract import CLASS_CODES
from greenview.training.labelled import Example, read_codes
from greenview.training.photo_bank import Photo

# Photos are kept somewhat larger than the network sees them, so that zooming in stays sharp.
_HEADROOM = 1.3


ReadCodes = Callable[[], NDArray[np.uint8]]


def load_photos(
    examples: Sequence[Example],
    short_side: int,
    device: torch.device,
    labels: Mapping[Example, ReadCodes] | None = None,
) -> list[Photo]:
    """Load examples in order. An unlabelled panorama gives the views of both schemes.

    `labels` takes the place of the examples' own label files.
    """
    labels = labels or {e: partial(read_codes, e) for e in examples if e.labels}

    def load(example: Example) -> list[Photo]:
        try:
            return _load(example, labels.get(example), round(short_side * _HEADROOM), device)
        except (OSError, UnreadableImageError) as error:
            raise InputError(f"Cannot train on {example.image}: {error}") from error

    with ThreadPoolExecutor() as pool:
        return [photo for photos in pool.map(load, examples) for photo in photos]


def _load(
    example: Example, labels: ReadCodes | None, side: int, device: torch.device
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
            _targets(labels, picture.shape[0], picture.shape[1], device),
            example.source,
        )
        for picture in pictures
    ]


def _shrunk(pixels: Pixels, side: int) -> Pixels:
    scale = side / min(pixels.shape[:2])
    if scale >= 1:
        return pixels
    return np.asarray(cv2.resize(pixels, None, None, scale, scale, cv2.INTER_AREA), np.uint8)


def _targets(labels: ReadCodes | None, height: int, width: int, device: torch.device) -> Tensor:
    if labels is None:
        return torch.zeros(height, width, len(CLASS_CODES), dtype=torch.uint8, device=device)
    codes = cv2.resize(labels(), (width, height), interpolation=cv2.INTER_NEAREST_EXACT)
    classes = torch.tensor(list(CLASS_CODES.values()), dtype=torch.uint8, device=device)
    return (torch.tensor(codes, device=device)[..., None] == classes).byte() * 255


def network_input(pixels: Tensor, short_side: int) -> Tensor:
    """Scale whole RGB photos [N, H, W, 3] to RGBX at the size that scoring would give them."""
    width, height = working_size((pixels.shape[2], pixels.shape[1]), Camera("flat"), short_side)
    colours = pixels.permute(0, 3, 1, 2) / 255
    return as_rgbx(functional.interpolate(colours, (height, width), mode="bilinear"))


def as_rgbx(colours: Tensor) -> Tensor:
    """Turn 0-1 colours [N, 3, H, W] into a network's input."""
    return functional.pad((colours * 255).round().byte().permute(0, 2, 3, 1), (0, 1)).contiguous()
