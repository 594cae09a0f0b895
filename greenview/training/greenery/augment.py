"""Random changes to what a batch shows, which stand in for the streets that the data lacks.

Colours are [N, 3, H, W] and targets [N, C, H, W], both 0-1. No change to crops reads a value back
from the device, so a GPU never waits for Python.
"""

import math

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from greenview.models.classes import Classes, channels_of
from greenview.models.torch_runtime import sum_channels
from greenview.training.augment import (
    change_colour_response,
    change_optics,
    luminance,
    per_picture,
    sometimes,
)


def augment(
    colours: Tensor, targets: Tensor, classes: Classes, strength: float = 1.0
) -> tuple[Tensor, Tensor]:
    """Apply every change; `strength` scales how often a scene's content is altered."""
    colours = paint_green(colours, targets, classes, 0.3 * strength)
    # Where autumn colour is a class of its own, turned leaves would be taught as green ones.
    if "dormant" not in classes:
        colours = turn_leaves(colours, targets, classes, 0.15 * strength)
    colours, targets = paste_neighbour(colours, targets, classes, 0.35 * strength)
    colours, targets = paste_sign(colours, targets, classes, 0.2 * strength)
    return change_optics(change_colour_response(colours)), targets


def paint_green(colours: Tensor, targets: Tensor, classes: Classes, chance: float) -> Tensor:
    """Paint part of the vehicles, walls or road green, keeping their shading and their class."""
    pick = per_picture(colours, 0, 1)
    ground = pick >= 0.8
    surface = torch.where(
        pick < 0.45, _plane(targets, classes, "other"), _plane(targets, classes, "building")
    )
    surface = torch.where(ground, _plane(targets, classes, "ground"), surface)
    # Ground is painted only in strips: a wholly green road would look too much like a lawn.
    region = torch.where(ground, _strip(colours), _blobs(colours, 3) > -0.3)
    cover = (2 * surface - 1).clamp(min=0) * region * sometimes(colours, chance)
    painted = (luminance(colours) + per_picture(colours, 0, 0.15)) * _green(colours)
    return colours.lerp(painted.clamp(0, 1), cover)


def turn_leaves(colours: Tensor, targets: Tensor, classes: Classes, chance: float) -> Tensor:
    """Shift foliage towards autumn's and dry grass's colours, which still count as greenery."""
    cover = _plane(targets, classes, "greenery") * _blobs(colours, 4).mul(3).sigmoid()
    gains = torch.cat(
        [per_picture(colours, *span) for span in ((1, 1.6), (0.85, 1.1), (0.6, 1))], 1
    )
    return colours.lerp((colours * gains).clamp(0, 1), cover * sometimes(colours, chance))


def paste_neighbour(
    colours: Tensor, targets: Tensor, classes: Classes, chance: float
) -> tuple[Tensor, Tensor]:
    """Paste a strip, the plants or the objects of another crop, so that context cannot decide."""
    their_colours, their_targets = colours.roll(1, 0), targets.roll(1, 0)
    pick = per_picture(colours, 0, 1)
    things = torch.where(
        pick < 0.7,
        _plane(their_targets, classes, "greenery"),
        _plane(their_targets, classes, "other"),
    )
    x, _ = _coordinates(colours)
    side = (x - per_picture(colours, 0, 1)).abs() < per_picture(colours, 0.15, 0.4)
    cover = torch.where(pick < 0.45, side, things > 0.5) & sometimes(colours, chance)
    return torch.where(cover, their_colours, colours), torch.where(cover, their_targets, targets)


def paste_sign(
    colours: Tensor, targets: Tensor, classes: Classes, chance: float
) -> tuple[Tensor, Tensor]:
    """Paste a sign or a logo band, mostly green, with marks on it like lettering."""
    x, y = _coordinates(colours)
    board = ((x - per_picture(colours, 0, 1)).abs() < per_picture(colours, 0.03, 0.2)) & (
        (y - per_picture(colours, 0, 1)).abs() < per_picture(colours, 0.03, 0.15)
    )
    band = y - per_picture(colours, -0.4, 0.4) * (x - 0.5) ** 2 > per_picture(colours, 0.7, 0.95)
    cover = torch.where(sometimes(colours, 0.35), band, board) & sometimes(colours, chance)
    any_colour = per_picture(colours, 0, 1, channels=3) * sometimes(colours, 0.6)
    green = _green(colours) * per_picture(colours, 0.25, 0.7)
    paper = torch.where(sometimes(colours, 0.7), green, any_colour)
    ink = torch.where(sometimes(colours, 0.5), per_picture(colours, 0.8, 1), any_colour.roll(1, 0))
    marks = (_blobs(colours, 36) > 0) & (_blobs(colours, 5) > per_picture(colours, 0, 1.5))
    sign = torch.where(marks, ink, paper).clamp(0, 1)
    other = torch.arange(targets.shape[1], device=targets.device).view(
        1, -1, 1, 1
    ) == classes.index("other")
    return torch.where(cover, sign, colours), torch.where(cover, other.float(), targets)


def _plane(targets: Tensor, classes: Classes, name: str) -> Tensor:
    return sum_channels(targets, channels_of(name, classes))


def _green(batch: Tensor) -> Tensor:
    """Channel gains from lime through olive to teal."""
    return torch.cat(
        [per_picture(batch, *span) for span in ((0.2, 1.05), (1.05, 1.4), (0.15, 1))], 1
    )


def _coordinates(batch: Tensor) -> tuple[Tensor, Tensor]:
    height, width = batch.shape[2:]
    x, y = (torch.linspace(0, 1, size, device=batch.device) for size in (width, height))
    return x.view(1, 1, 1, -1), y.view(1, 1, -1, 1)


def _strip(batch: Tensor) -> Tensor:
    x, y = _coordinates(batch)
    angle = per_picture(batch, 0, math.pi)
    distance = (x - per_picture(batch, 0, 1)) * angle.cos() + (
        y - per_picture(batch, 0.7, 1)
    ) * angle.sin()
    return distance.abs() < per_picture(batch, 0.02, 0.12)


def _blobs(batch: Tensor, cells: int) -> Tensor:
    """Smooth noise with about `cells` bumps along each side."""
    coarse = torch.randn(len(batch), 1, cells, cells, device=batch.device)
    return functional.interpolate(coarse, batch.shape[2:], mode="bilinear")


def augment_patches(colours: Tensor, greenery: Tensor) -> Tensor:
    """Vary patches [N, 3, 32, 32]. A batch is shuffled, so a change for some of them is made to a
    slice, which is cheaper than making it to all and choosing."""
    count = len(colours)
    colours[::2] = colours[::2].flip(3)
    rough, painted = slice(count // 3), slice(count // 3, count * 2 // 5)
    colours[rough] = _roughen(colours[rough], ~greenery[rough])
    colours[painted] = _paint(colours[painted], ~greenery[painted])
    colours = _refocus(change_colour_response(colours))
    colours[::2] = _compress(colours[::2])
    return colours


def _roughen(colours: Tensor, allowed: Tensor) -> Tensor:
    """Add the grain of asphalt, gravel or render. Otherwise anything speckled passes for leaves."""
    noise = torch.randn_like(colours[:, :1])
    noise = noise.sign() * noise.abs() ** per_picture(colours, 1, 3)
    grain = _blurred(noise, per_picture(colours, 0.4, 1.3), per_picture(colours, 0.4, 1.1))
    grain += per_picture(colours, 0, 2) * _blurred(noise, *[per_picture(colours, 1.5, 3)] * 2)
    grain /= grain.square().mean((2, 3), keepdim=True).sqrt()
    strength = per_picture(colours, -3.5, -1.3).exp() * allowed.view(-1, 1, 1, 1)
    return (colours * (1 + strength * grain)).clamp(0, 1)


def _paint(colours: Tensor, allowed: Tensor) -> Tensor:
    """Tint what is not greenery green, like a painted wall, a car or a sign."""
    spans = ((0.4, 1.0), (1.05, 1.25), (0.4, 1.05))
    gains = torch.cat([per_picture(colours, *span) for span in spans], 1)
    grey = colours.mean(1, keepdim=True)
    # Smooth green on its own is as likely to be a lawn, so only patches with edges are painted.
    has_edges = (grey - grey.mean((2, 3), keepdim=True)).abs().mean((1, 2, 3)) > 0.07
    return torch.where((allowed & has_edges).view(-1, 1, 1, 1), (grey * gains).clamp(0, 1), colours)


def _refocus(colours: Tensor) -> Tensor:
    """From sharpened to as soft as a view cut from a small panorama."""
    spread = per_picture(colours, 0.5, 1.5)
    amount = per_picture(colours, -1, 1.6).clamp(max=1)
    return colours.lerp(_blurred(colours, spread, spread), amount).clamp(0, 1)


def _blurred(planes: Tensor, across: Tensor, down: Tensor) -> Tensor:
    """Blur each patch by its own Gaussians, as two small matrix products."""
    places = torch.arange(planes.shape[-1], device=planes.device)
    distances = (places - places[:, None]).square() / -2
    # The floor keeps denormal numbers, which are very slow, out of the products.
    rows, columns = ((distances / s**2).clamp(min=-20).softmax(-1) for s in (down, across))
    return rows @ planes @ columns.transpose(2, 3)


def _compress(colours: Tensor) -> Tensor:
    """Pass the patches through JPEG, as one strip."""
    strip = (colours * 255).round().byte().permute(0, 2, 3, 1).cpu().numpy()
    quality = int(torch.randint(50, 96, ()))
    # JPEG allows at most 65,500 rows.
    parts = np.array_split(strip, len(strip) // 2000 + 1)
    for part in parts:
        picture = np.ascontiguousarray(part[..., ::-1]).reshape(-1, *part.shape[2:])
        _, data = cv2.imencode(".jpg", picture, (cv2.IMWRITE_JPEG_QUALITY, quality))
        part[:] = np.reshape(np.asarray(cv2.imdecode(data, cv2.IMREAD_COLOR)), part.shape)[
            ..., ::-1
        ]
    return torch.from_numpy(strip).to(colours.device).permute(0, 3, 1, 2) / 255
