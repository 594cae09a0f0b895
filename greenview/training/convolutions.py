"""Ways round what is slow when a CPU trains a small convolutional network."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import pairwise

import torch
from torch import Tensor, nn

_STEPS_PER_SLOW_STEP = 9


@contextmanager
def quick_convolutions(network: nn.Module, trained: bool) -> Iterator[None]:
    """Halve the time of a step, within this block.

    A network that is `trained` keeps its normalisation's statistics, since small batches would give
    worse ones. That lets each normalisation be folded into the weights before it.
    """
    replaced: dict[nn.Module, object] = {}
    for parent in network.modules():
        for child, norm in pairwise(parent.children()):
            # A depth network's convolutions lie inside a module that wraps their input around.
            layer = getattr(child, "conv", child)
            if isinstance(layer, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
                replaced[layer] = partial(_convolve, layer, norm if trained else None)
                if trained:
                    # timm's normalisation holds the activation too.
                    replaced[norm] = getattr(norm, "act", nn.Identity()).forward
    for module, forward in replaced.items():
        vars(module)["forward"] = forward
    try:
        yield
    finally:
        for module in replaced:
            del vars(module)["forward"]


def _convolve(layer: nn.Conv2d, norm: nn.BatchNorm2d | None, planes: Tensor) -> Tensor:
    convolve: Callable[..., Tensor] = layer._conv_forward
    weight, bias = layer.weight, None
    if norm is not None:
        assert norm.running_var is not None
        assert norm.running_mean is not None
        scale = norm.weight * (norm.running_var + norm.eps).rsqrt()
        weight, bias = weight * scale.view(-1, 1, 1, 1), norm.bias - norm.running_mean * scale
        # Depthwise layers have few weights, whose gradients take a third of the time.
        if layer.groups > 1 and torch.randint(_STEPS_PER_SLOW_STEP, ()):
            weight, bias = weight.detach(), bias.detach()
    # In bfloat16, a CPU takes ten times as long over a strided depthwise layer's gradient.
    if layer.groups > 1 and layer.stride[0] > 1:
        with torch.autocast("cpu", enabled=False):
            return convolve(planes.float(), weight, bias).to(planes.dtype)
    return convolve(planes, weight, bias)
