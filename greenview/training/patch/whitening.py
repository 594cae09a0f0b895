"""Learn the first layer's filters in whitened coordinates.

Neighbouring pixels are nearly equal, so a filter on raw pixels sees little but brightness, and
takes most of a short training to find texture. Whitening is linear, so it folds into the weights.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import parametrize

from greenview.imagery.decoding import Pixels
from greenview.models.patch_network import PatchNetwork

_SAMPLE_PATCHES = 2000
# Variance below this, in 0-1 colour, is a camera's own noise and is not amplified.
_NOISE_VARIANCE = 3e-4


class _Whitened(nn.Module):
    def __init__(self, matrix: Tensor) -> None:
        super().__init__()
        self._matrix = matrix

    def forward(self, weight: Tensor) -> Tensor:
        return (weight.flatten(1) @ self._matrix).view(weight.shape)


def whiten_stem(network: PatchNetwork, patches: Pixels) -> None:
    """Parametrise the stem by the statistics of RGB patches [N, 32, 32, 3]."""
    sample = torch.tensor(patches[:: len(patches) // _SAMPLE_PATCHES + 1]).permute(0, 3, 1, 2) / 255
    windows = functional.unfold(sample, network.stem.kernel_size, stride=4)
    variances, axes = torch.linalg.eigh(windows.transpose(0, 1).flatten(1).cov())
    matrix = (axes * (variances + _NOISE_VARIANCE).rsqrt()) @ axes.T
    whitened = _Whitened(matrix.to(network.stem.weight.device))
    parametrize.register_parametrization(network.stem, "weight", whitened)
