"""From a batch of scenes to a depth network's input."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from greenview.models.depth.contract import Inputs, Network
from greenview.training.augment import change_colour_response, change_optics
from greenview.training.depth.bank import Batch
from greenview.training.photo_bank import CLASS_INDEX, uniform
from greenview.training.photos import as_rgbx

_MOUNT_CHANCE = 0.5


def augmented_inputs(batch: Batch, greenery: Network) -> Inputs[Tensor]:
    """The classes are the greenery network's, so that depth learns to live with their mistakes."""
    pixels = as_rgbx(change_optics(change_colour_response(_with_mounts(batch))))
    pixels[..., 3] = batch.seen[:, 0] * 255
    logits = torch.from_numpy(greenery(pixels.numpy()))
    return Inputs(pixels, logits.softmax(1), batch.camera)


def found_sky(inputs: Inputs[Tensor]) -> Tensor:
    """Give [N, 1, H, W], true where the product would put the sky at the far limit."""
    sky = inputs.classes[:, CLASS_INDEX["sky"], None]
    return functional.interpolate(sky, inputs.pixels.shape[1:3], mode="bilinear") > 0.5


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
