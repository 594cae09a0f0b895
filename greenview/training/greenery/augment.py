"""Random changes to a batch, which stand in for the cameras and streets that the data lacks.

Colours are [N, 3, H, W] and targets [N, 5, H, W], both 0-1. Nothing here reads a value back from
the device, so a GPU never waits for Python.
"""

import math

import torch
from torch import Tensor
from torch.nn import functional

from greenview.training.greenery.photos import CLASS_INDEX, uniform

_OTHER = CLASS_INDEX["other"]


def augment(colours: Tensor, targets: Tensor, strength: float = 1.0) -> tuple[Tensor, Tensor]:
    """Apply every change; `strength` scales how often a scene's content is altered."""
    colours = paint_green(colours, targets, 0.3 * strength)
    colours = turn_leaves(colours, targets, 0.15 * strength)
    colours, targets = paste_neighbour(colours, targets, 0.35 * strength)
    colours, targets = paste_sign(colours, targets, 0.2 * strength)
    return change_optics(change_colour_response(colours)), targets


def paint_green(colours: Tensor, targets: Tensor, chance: float) -> Tensor:
    """Paint part of the vehicles, walls or road green, keeping their shading and their class."""
    pick = _each(colours, 0, 1)
    ground = pick >= 0.8
    surface = torch.where(pick < 0.45, _plane(targets, "other"), _plane(targets, "building"))
    surface = torch.where(ground, _plane(targets, "ground"), surface)
    # Ground is painted only in strips: a wholly green road would look too much like a lawn.
    region = torch.where(ground, _strip(colours), _blobs(colours, 3) > -0.3)
    cover = (2 * surface - 1).clamp(min=0) * region * _sometimes(colours, chance)
    painted = (_luminance(colours) + _each(colours, 0, 0.15)) * _green(colours)
    return colours.lerp(painted.clamp(0, 1), cover)


def turn_leaves(colours: Tensor, targets: Tensor, chance: float) -> Tensor:
    """Shift foliage towards autumn's and dry grass's colours, which still count as greenery."""
    cover = _plane(targets, "greenery") * _blobs(colours, 4).mul(3).sigmoid()
    gains = torch.cat([_each(colours, *span) for span in ((1, 1.6), (0.85, 1.1), (0.6, 1))], 1)
    return colours.lerp((colours * gains).clamp(0, 1), cover * _sometimes(colours, chance))


def paste_neighbour(colours: Tensor, targets: Tensor, chance: float) -> tuple[Tensor, Tensor]:
    """Paste a strip, the plants or the objects of another crop, so that context cannot decide."""
    their_colours, their_targets = colours.roll(1, 0), targets.roll(1, 0)
    pick = _each(colours, 0, 1)
    things = torch.where(
        pick < 0.7, _plane(their_targets, "greenery"), _plane(their_targets, "other")
    )
    x, _ = _coordinates(colours)
    side = (x - _each(colours, 0, 1)).abs() < _each(colours, 0.15, 0.4)
    cover = torch.where(pick < 0.45, side, things > 0.5) & _sometimes(colours, chance)
    return torch.where(cover, their_colours, colours), torch.where(cover, their_targets, targets)


def paste_sign(colours: Tensor, targets: Tensor, chance: float) -> tuple[Tensor, Tensor]:
    """Paste a sign or a logo band, mostly green, with marks on it like lettering."""
    x, y = _coordinates(colours)
    board = ((x - _each(colours, 0, 1)).abs() < _each(colours, 0.03, 0.2)) & (
        (y - _each(colours, 0, 1)).abs() < _each(colours, 0.03, 0.15)
    )
    band = y - _each(colours, -0.4, 0.4) * (x - 0.5) ** 2 > _each(colours, 0.7, 0.95)
    cover = torch.where(_sometimes(colours, 0.35), band, board) & _sometimes(colours, chance)
    any_colour = _each(colours, 0, 1, channels=3) * _sometimes(colours, 0.6)
    green = _green(colours) * _each(colours, 0.25, 0.7)
    paper = torch.where(_sometimes(colours, 0.7), green, any_colour)
    ink = torch.where(_sometimes(colours, 0.5), _each(colours, 0.8, 1), any_colour.roll(1, 0))
    marks = (_blobs(colours, 36) > 0) & (_blobs(colours, 5) > _each(colours, 0, 1.5))
    sign = torch.where(marks, ink, paper).clamp(0, 1)
    other = torch.arange(targets.shape[1], device=targets.device).view(1, -1, 1, 1) == _OTHER
    return torch.where(cover, sign, colours), torch.where(cover, other.float(), targets)


def change_colour_response(colours: Tensor) -> Tensor:
    """Vary saturation, white balance, exposure, contrast and haze, as cameras do."""
    grey = _luminance(colours)
    colours = grey + (colours - grey) * _each(colours, -0.7, 0.45).exp()
    # Car-mounted machine-vision cameras give a dull, dim picture with a green or olive cast.
    dull = _sometimes(colours, 0.25) * _each(colours, 0.4, 1)
    cast = torch.cat(
        [_each(colours, *span) for span in ((-0.2, -0.05), (0, 0.05), (-0.25, -0.05))], 1
    )
    log_gains = _each(colours, -0.1, 0.1, channels=3) + _each(colours, -0.3, 0.3)
    colours = (colours * (log_gains + dull * (cast - 0.2)).exp()).clamp(0, 1)
    gamma = (_each(colours, -0.35, 0.35) + _each(colours, -0.06, 0.06, channels=3)).exp()
    haze = _each(colours, -0.06, 0.1) + 0.15 * dull
    veil = 0.45 * (1 + 2 * dull * cast)
    return (colours**gamma * (1 - haze) + haze * veil).clamp(0, 1)


def change_optics(colours: Tensor) -> Tensor:
    """Soften or sharpen, smear colour as JPEG does, and add sensor noise."""
    soft = functional.avg_pool2d(colours, 3, stride=1, padding=1, count_include_pad=False)
    colours = colours.lerp(soft, _each(colours, -0.8, 1) * _sometimes(colours, 0.6))
    grey = _luminance(colours)
    smeared = functional.interpolate(functional.avg_pool2d(colours - grey, 4), scale_factor=4.0)
    colours = torch.where(_sometimes(colours, 0.15), grey + smeared, colours)
    noise = torch.randn_like(colours) * 0.035 * _each(colours, 0, 1) ** 3
    return (colours + noise).clamp(0, 1)


def _each(batch: Tensor, low: float, high: float, channels: int = 1) -> Tensor:
    return uniform(low, high, len(batch), channels, 1, 1, device=batch.device)


def _sometimes(batch: Tensor, chance: float) -> Tensor:
    return _each(batch, 0, 1) < chance


def _plane(targets: Tensor, name: str) -> Tensor:
    return targets[:, CLASS_INDEX[name], None]


def _luminance(colours: Tensor) -> Tensor:
    return 0.3 * colours[:, :1] + 0.59 * colours[:, 1:2] + 0.11 * colours[:, 2:]


def _green(batch: Tensor) -> Tensor:
    """Channel gains from lime through olive to teal."""
    return torch.cat([_each(batch, *span) for span in ((0.2, 1.05), (1.05, 1.4), (0.15, 1))], 1)


def _coordinates(batch: Tensor) -> tuple[Tensor, Tensor]:
    height, width = batch.shape[2:]
    x, y = (torch.linspace(0, 1, size, device=batch.device) for size in (width, height))
    return x.view(1, 1, 1, -1), y.view(1, 1, -1, 1)


def _strip(batch: Tensor) -> Tensor:
    x, y = _coordinates(batch)
    angle = _each(batch, 0, math.pi)
    distance = (x - _each(batch, 0, 1)) * angle.cos() + (y - _each(batch, 0.7, 1)) * angle.sin()
    return distance.abs() < _each(batch, 0.02, 0.12)


def _blobs(batch: Tensor, cells: int) -> Tensor:
    """Smooth noise with about `cells` bumps along each side."""
    coarse = torch.randn(len(batch), 1, cells, cells, device=batch.device)
    return functional.interpolate(coarse, batch.shape[2:], mode="bilinear")
