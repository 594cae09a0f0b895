"""Give the channels of each of a network's tensors like ranges, without changing its answers.

In 8 bits all channels of a tensor share one scale, and a few of the encoder's are thirty times as
large as the rest, which are then rounded to almost nothing.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from greenview.models.greenery.networks import GreeneryNetwork

_EVENNESS = 0.75
_MOST_ENLARGED = 4


@torch.no_grad()
def balance_channels(network: GreeneryNetwork, pixels: Tensor) -> None:
    """Divide each channel where it is made, and multiply it where it is read."""
    peaks: dict[nn.Module, Tensor] = {}

    def note(norm: nn.Module, _: object, planes: Tensor) -> None:
        peaks[norm] = planes.abs().amax((2, 3)).quantile(0.9, 0)

    tensors = list(_tensors(network))
    hooks = [norm.register_forward_hook(note) for norms, _ in tensors for norm in norms]
    network.eval()(pixels)
    for hook in hooks:
        hook.remove()
    for norms, readers in tensors:
        peak = torch.stack([peaks[norm] for norm in norms]).norm(dim=0)
        size = (peak / peak.mean().clamp(min=1e-6)).pow(_EVENNESS).clamp(min=1 / _MOST_ENLARGED)
        for norm in norms:
            norm.weight /= size
            norm.bias /= size
        for reader in readers:
            reader.weight *= size.view(-1, 1, 1, 1) if reader.groups > 1 else size.view(-1, 1, 1)


def _tensors(network: GreeneryNetwork) -> Iterator[tuple[list[nn.BatchNorm2d], list[nn.Conv2d]]]:
    """Give the norms that add up to each tensor of the encoder, and the layers that read it."""
    stages: Sequence[tuple[nn.Sequential, list[nn.Module]]] = (
        (nn.Sequential(network.stem), []),
        (network.to_stride4, [network.from_stride4]),
        (network.to_stride8, [network.from_stride8]),
        (network.to_stride16, [network.from_stride16]),
        (network.to_stride32, [network.from_stride32]),
    )
    norms: list[nn.BatchNorm2d] = []
    readers: list[nn.Conv2d] = []
    for blocks, branches in stages:
        for block in blocks:
            layers = _layers(block)
            readers.append(layers[0][0])
            if not getattr(block, "has_skip", False):
                if norms:
                    yield norms, readers
                norms, readers = [], []
            norms.append(layers[-1][1])
            yield from (([norm], [reader]) for (_, norm), (reader, _) in pairwise(layers))
        readers += [_layers(branch)[0][0] for branch in branches]
    yield norms, readers


def _layers(block: nn.Module) -> list[tuple[nn.Conv2d, nn.BatchNorm2d]]:
    convolutions = [each for each in block.modules() if isinstance(each, nn.Conv2d)]
    norms = [each for each in block.modules() if isinstance(each, nn.BatchNorm2d)]
    return list(zip(convolutions, norms, strict=True))
