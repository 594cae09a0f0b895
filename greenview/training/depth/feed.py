"""From a batch of scenes to a depth network's input."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from greenview.models.depth.contract import Inputs
from greenview.training.augment import change_colour_response, change_optics
from greenview.training.depth.bank import Batch
from greenview.training.fitting import mixed_precision
from greenview.training.photo_bank import CLASS_INDEX, uniform
from greenview.training.photos import as_rgbx

_MOUNT_CHANCE = 0.5


def augmented_inputs(batch: Batch, greenery: nn.Module) -> Inputs[Tensor]:
    colours = change_optics(change_colour_response(_with_mounts(batch)))
    pixels = as_rgbx(colours)
    pixels[..., 3] = batch.seen[:, 0] * 255
    return network_inputs(pixels, batch.camera, greenery)


@torch.no_grad()
def network_inputs(pixels: Tensor, camera: Tensor, greenery: nn.Module) -> Inputs[Tensor]:
    """Add the greenery network's classes, so that depth learns to live with their mistakes."""
    with mixed_precision(pixels.device):
        logits = greenery(pixels)
    return Inputs(pixels, logits.float().softmax(1), camera)


def found_sky(inputs: Inputs[Tensor]) -> Tensor:
    """Give [N, 1, H, W], true where the product would put the sky at the far limit."""
    chances = functional.interpolate(inputs.classes, inputs.pixels.shape[1:3], mode="bilinear")
    return chances.argmax(1, keepdim=True) == CLASS_INDEX["sky"]


def _with_mounts(batch: Batch) -> Tensor:
    """Hide the ground below the camera, as a car's roof, a helmet or a logo does."""
    colours = batch.colours
    count, _, height, width = colours.shape

    def each(low: float, high: float, *shape: int) -> Tensor:
        return uniform(low, high, count, *(shape or (1, 1, 1)), device=colours.device)

    turns = torch.linspace(0, 4 * math.pi, width, device=colours.device) + each(0, 2 * math.pi)
    edge = each(-1.2, -0.5) + each(-0.1, 0.25).relu() * turns.sin()
    hidden = (batch.elevations < edge) & (each(0, 1) < _MOUNT_CHANCE)
    patches = functional.interpolate(each(0, 1, 1, 8, 12), (height, width), mode="bilinear")
    paint = (each(-0.3, 1.2) + each(-0.25, 0.25, 3, 1, 1) + each(0, 1) * (patches - 0.5)).clamp(
        0, 1
    )
    # Paint mirrors the street above it.
    return torch.where(hidden, paint.lerp(colours.flip(2), each(-0.5, 0.7).relu()), colours)
