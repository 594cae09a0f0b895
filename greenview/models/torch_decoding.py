"""Decoding JPEG files on a GPU, and cutting views from pictures held as [3, H, W] tensors."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torchvision.io import ImageReadMode, decode_jpeg

from greenview.imagery.decoding import ORIENTATION_STEPS, Decoded, Layout, Pixels
from greenview.imagery.sphere import Fractions
from greenview.imagery.views import View
from greenview.models.runtime import Cut


def decode_jpegs(
    files: Sequence[bytes], layouts: Sequence[Layout], device: torch.device
) -> list[Decoded[Tensor] | None]:
    """Give each file's upright, reduced pixels, or None where the device's decoder refuses it."""
    alike = defaultdict(list)
    for index, pixels in enumerate(_decode_or_none(files, device)):
        if pixels is not None:
            layout = layouts[index]
            alike[pixels.shape, layout.reduction, layout.orientation].append((index, pixels))
    decoded: list[Decoded[Tensor] | None] = [None] * len(files)
    for (_, reduction, orientation), members in alike.items():
        indices, pictures = zip(*members, strict=True)
        batch = reduce_pixels(torch.stack(pictures), reduction)
        for index, upright in zip(indices, _turn_upright(batch, orientation), strict=True):
            decoded[index] = Decoded(upright, layouts[index].size)
    return decoded


def reduce_pixels(pixels: Tensor, factor: int) -> Tensor:
    """Average square blocks, as libjpeg's reduced decoding does."""
    if factor == 1:
        return pixels
    return _as_bytes(functional.avg_pool2d(pixels.float(), factor, ceil_mode=True))


def upload(images: Sequence[Decoded[Pixels]], device: torch.device) -> list[Decoded[Tensor]]:
    """Move pictures that the CPU decoded to the device, all in one transfer."""
    if not images:
        return []
    lengths = [image.pixels.size for image in images]
    staging = torch.empty(sum(lengths), dtype=torch.uint8, pin_memory=device.type == "cuda")
    np.concatenate([image.pixels.reshape(-1) for image in images], out=staging.numpy())
    parts = torch.split(staging.to(device, non_blocking=True), lengths)
    return [
        Decoded(part.view(pixels.shape).permute(2, 0, 1)[:3], size)
        for part, (pixels, size) in zip(parts, images, strict=True)
    ]


def cut_views(cuts: Sequence[Cut[Tensor]]) -> Tensor:
    """Give views of one size as uint8 [N, 3, H, W], as `imagery.views.cut_view` gives each."""
    parts = []
    for source, run in groupby(cuts, _source):
        pictures, views = zip(*run, strict=True)
        if isinstance(source, torch.Size):
            batch = torch.stack(pictures)
            if (size := views[0].size[::-1]) != source[1:]:
                batch = _as_bytes(functional.interpolate(batch.float(), size, mode="bilinear"))
            parts.append(batch)
        else:
            parts.append(_sample_panorama(pictures[0], views))
    return torch.cat(parts)


def _source(cut: Cut[Tensor]) -> torch.Size | int:
    """Flat pictures of one shape are resized together, as the views of one panorama are sampled."""
    return cut.pixels.shape if cut.view.grid is None else id(cut.pixels)


def _sample_panorama(pixels: Tensor, views: Sequence[View]) -> Tensor:
    grids = [view.grid for view in views if view.grid]
    columns = _on_device(np.stack([columns for columns, _ in grids]), pixels.device)[:, None]
    # Level views differ only in their columns.
    rows = _on_device(grids[0][1], pixels.device)
    shape = (len(views), *views[0].size[::-1])
    grid = torch.stack((columns.expand(shape), rows.expand(shape)), dim=-1) * 2 - 1
    pictures = pixels.float().expand(len(views), -1, -1, -1)
    return _as_bytes(functional.grid_sample(pictures, grid, "bilinear", "reflection", False))


def _on_device(fractions: Fractions, device: torch.device) -> Tensor:
    return torch.tensor(fractions, device=device)


def _decode_or_none(files: Sequence[bytes], device: torch.device) -> list[Tensor | None]:
    if not files:
        return []
    encoded = [torch.frombuffer(bytearray(data), dtype=torch.uint8) for data in files]
    if device.type == "cuda":
        # The decoder writes on a stream of its own, into memory that this one may still be using.
        torch.cuda.current_stream(device).synchronize()
    try:
        return list(decode_jpeg(encoded, ImageReadMode.RGB, device))
    except torch.OutOfMemoryError:
        raise
    except RuntimeError:
        # One file fails its whole batch, and the error does not say which.
        if len(files) == 1:
            return [None]
        half = len(files) // 2
        return _decode_or_none(files[:half], device) + _decode_or_none(files[half:], device)


def _turn_upright(batch: Tensor, orientation: int) -> Tensor:
    transpose, *flips = ORIENTATION_STEPS[orientation]
    if transpose:
        batch = batch.transpose(2, 3)
    axes = [axis for axis, flip in zip((2, 3), flips, strict=True) if flip]
    return batch.flip(axes) if axes else batch


def _as_bytes(levels: Tensor) -> Tensor:
    return levels.round_().to(torch.uint8)
