"""Random changes to patches, which stand in for the cameras and surfaces that the data lacks."""

import cv2
import numpy as np
import torch
from torch import Tensor

from greenview.training.augment import change_colour_response, per_picture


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
