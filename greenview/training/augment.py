"""Random changes to a batch, which stand in for the cameras that the data lacks.

Colours are [N, 3, H, W], from 0 to 1.
"""

import torch
from torch import Tensor
from torch.nn import functional


def change_colour_response(colours: Tensor) -> Tensor:
    """Vary saturation, white balance, exposure, contrast and haze, as cameras do."""
    grey = luminance(colours)
    colours = grey + (colours - grey) * per_picture(colours, -0.7, 0.45).exp()
    # Car-mounted machine-vision cameras give a dull, dim picture with a green or olive cast.
    dull = sometimes(colours, 0.25) * per_picture(colours, 0.4, 1)
    cast = torch.cat(
        [per_picture(colours, *span) for span in ((-0.2, -0.05), (0, 0.05), (-0.25, -0.05))], 1
    )
    log_gains = per_picture(colours, -0.1, 0.1, channels=3) + per_picture(colours, -0.3, 0.3)
    colours = (colours * (log_gains + dull * (cast - 0.2)).exp()).clamp(0, 1)
    gamma = (
        per_picture(colours, -0.35, 0.35) + per_picture(colours, -0.06, 0.06, channels=3)
    ).exp()
    haze = per_picture(colours, -0.06, 0.1) + 0.15 * dull
    veil = 0.45 * (1 + 2 * dull * cast)
    return (colours**gamma * (1 - haze) + haze * veil).clamp(0, 1)


def per_picture(batch: Tensor, low: float, high: float, channels: int = 1) -> Tensor:
    return uniform(low, high, len(batch), channels, 1, 1, device=batch.device)


def sometimes(batch: Tensor, chance: float) -> Tensor:
    return per_picture(batch, 0, 1) < chance


def luminance(colours: Tensor) -> Tensor:
    return 0.3 * colours[:, :1] + 0.59 * colours[:, 1:2] + 0.11 * colours[:, 2:]


def uniform(low: float, high: float, *shape: int, device: torch.device) -> Tensor:
    return torch.empty(shape, device=device).uniform_(low, high)


def as_rgbx(colours: Tensor) -> Tensor:
    """Turn 0-1 colours [N, 3, H, W] into a network's input."""
    return functional.pad((colours * 255).round().byte().permute(0, 2, 3, 1), (0, 1)).contiguous()
