"""Give the channels of each of a network's tensors like ranges, without changing its answers.

In 8 bits all channels of a tensor share one scale, and a few of the encoder's are thirty times as
large as the rest, which are then rounded to almost nothing.
"""

from collections.abc import Iterator
from itertools import pairwise

import torch
from torch import Tensor, nn

from greenview.models.depth.networks import DepthNetwork
from greenview.models.greenery.networks import GreeneryNetwork

_EVENNESS = 0.75
_MOST_ENLARGED = 4


@torch.no_grad()
def balance_channels(network: GreeneryNetwork | DepthNetwork, pixels: Tensor) -> None:
    """Divide each channel where it is made, and multiply it where it is read."""
    peaks: dict[nn.Module, Tensor] = {}

    def note(norm: nn.Module, _: object, planes: Tensor) -> None:
        peaks[norm] = planes.abs().amax((2, 3)).quantile(0.9, 0)

    tensors = list(_tensors(network))
    hooks = [norm.register_forward_hook(note) for norms, _ in tensors for norm in norms]
    network.eval()
    (network.encoder if isinstance(network, DepthNetwork) else network)(pixels)
    for hook in hooks:
        hook.remove()
    for norms, readers in tensors:
        peak = torch.stack([peaks[norm] for norm in norms]).norm(dim=0)
        size = (peak / peak.mean().clamp(min=1e-6)).pow(_EVENNESS).clamp(min=1 / _MOST_ENLARGED)
        for norm in norms:
            norm.weight.div_(size)
            norm.bias.div_(size)
        for reader in readers:
            by_input = reader.weight if reader.groups > 1 else reader.weight.transpose(0, 1)
            # A depth decoder reads its hints after the features.
            by_input[: len(size)] *= size.view(-1, 1, 1, 1)


def _stages(network: GreeneryNetwork | DepthNetwork) -> list[tuple[nn.Sequential, list[nn.Module]]]:
    """Give the encoder's blocks, with the layers of the decoder that read each stage."""
    if isinstance(network, DepthNetwork):
        encoder, decoder = network.encoder, network.decoder
        return [
            (nn.Sequential(encoder.to_stride8), [decoder.from_stride8]),
            (encoder.to_stride16, [decoder.from_stride16]),
            (encoder.to_stride32, [decoder.from_stride32]),
        ]
    return [
        (nn.Sequential(network.stem), []),
        (network.to_stride4, [network.from_stride4]),
        (network.to_stride8, [network.from_stride8]),
        (network.to_stride16, [network.from_stride16]),
        (network.to_stride32, [network.from_stride32]),
    ]


def _tensors(
    network: GreeneryNetwork | DepthNetwork,
) -> Iterator[tuple[list[nn.BatchNorm2d], list[nn.Conv2d]]]:
    """Give the norms that add up to each tensor of the encoder, and the layers that read it."""
    norms: list[nn.BatchNorm2d] = []
    readers: list[nn.Conv2d] = []
    for blocks, branches in _stages(network):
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
