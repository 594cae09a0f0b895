"""Random views of the scenes, passed once through the frozen encoder and kept for many steps."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from greenview.models.depth.contract import Inputs, Network
from greenview.models.depth.maps import FAR_M
from greenview.models.depth.network import Encoder, seen_classes
from greenview.models.folder import OUTPUT_STRIDE
from greenview.training.depth.bank import SceneBank
from greenview.training.depth.feed import augmented_inputs, found_sky
from greenview.training.photo_bank import uniform

_MOST_RESCALING = 0.12


class Views(NamedTuple):
    """The decoder's inputs, and the true metres [N, 2, H/4, W/4], NaN where unknown."""

    stride8: Tensor
    stride16: Tensor
    stride32: Tensor
    classes: Tensor
    camera: Tensor
    depth_m: Tensor


@torch.no_grad()
def encode_view(
    bank: SceneBank, greenery: Network, encoder: Encoder
) -> tuple[Views, Inputs[Tensor]]:
    """Draw one view, and give it in half precision, with the inputs that it was made from."""
    batch = bank.draw()
    inputs = augmented_inputs(batch, greenery)
    # The product overwrites the sky that it finds, and a skyline stays sharper without it.
    depth_m = torch.where(found_sky(inputs) & (batch.depth_m >= FAR_M), math.nan, batch.depth_m)
    cells = depth_m.unfold(2, OUTPUT_STRIDE, OUTPUT_STRIDE).unfold(3, OUTPUT_STRIDE, OUTPUT_STRIDE)
    parts = (
        *encoder(inputs.pixels),
        seen_classes(inputs.pixels, inputs.classes),
        inputs.camera,
        cells.flatten(4).nanmedian(4).values,
    )
    return Views(*(part.half() for part in parts)), inputs


def draw_views(views: Sequence[Views], count: int) -> Views:
    chosen = [views[index] for index in torch.randint(len(views), (count,)).tolist()]
    batch = Views(*(torch.cat(parts).float() for parts in zip(*chosen, strict=True)))
    # A larger world seen from higher up looks the same, so only the height tells them apart.
    scale = uniform(-_MOST_RESCALING, _MOST_RESCALING, count, device=batch.camera.device).exp()
    batch.camera[:, 1] *= scale
    scaled_m = (batch.depth_m * scale.view(-1, 1, 1, 1)).clamp(max=FAR_M)
    return batch._replace(depth_m=torch.where(batch.depth_m >= FAR_M, FAR_M, scaled_m))
