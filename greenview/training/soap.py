"""SOAP (Vyas et al. 2024): Adam, along the main axes of each convolution's gradients.

A network as small as ours is held back by its optimiser, and with this one it learns in far fewer
steps. It is written here because its products must be in bfloat16 for a CPU to gain by it.
"""

from typing import Any

import torch
from torch import Tensor
from torch.optim import Optimizer

from greenview.training.loop import Rates, mixed_precision

# The share that each step has in the running means of gradients, their squares and their products.
_IN_MEAN, _IN_SQUARE, _IN_PRODUCT = 0.1, 0.01, 0.02
_STEPS_PER_AXES = 40
# A convolution's step is this many times the learning rate, as a share of its weights' size.
_RELATIVE_RATE = 8
_LONGEST_STEP = 3.0


class Soap(Optimizer):
    """Biases, norms and depthwise layers have no axes to turn, so for them it is plain Adam."""

    def __init__(self, rates: Rates) -> None:
        super().__init__(
            [{"params": [one], "initial_lr": rate, "lr": rate} for one, rate in rates], {}
        )

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            (weights,) = group["params"]
            if weights.grad is not None:
                weights -= group["lr"] * _direction(weights, self.state[weights])


def _direction(weights: Tensor, state: dict[str, Any]) -> Tensor:
    assert weights.grad is not None
    gradient = weights.grad.reshape(len(weights), -1)
    turns = weights.ndim > 1 and weights.shape[1] > 1
    if not state:
        state.update(step=0, mean=torch.zeros_like(gradient), square=torch.zeros_like(gradient))
        state["scale"] = _RELATIVE_RATE * weights.square().mean().sqrt().item() if turns else 1
    state["step"] += 1
    if turns:
        _follow_axes(gradient, state)

    def turned(matrix: Tensor, back: bool = False) -> Tensor:
        if not turns:
            return matrix
        rows, columns = state["axes"]
        with mixed_precision(matrix.device, on_cpu=True):
            product: Tensor = rows @ matrix @ columns.T if back else rows.T @ matrix @ columns
        return product.float()

    mean = state["mean"].lerp_(gradient, _IN_MEAN) / (1 - (1 - _IN_MEAN) ** state["step"])
    square = state["square"].lerp_(turned(gradient).square(), _IN_SQUARE)
    spread = (square / (1 - (1 - _IN_SQUARE) ** state["step"])).sqrt_().add_(1e-10)
    step = turned((turned(mean) / spread).clamp_(-_LONGEST_STEP, _LONGEST_STEP), back=True)
    scaled: Tensor = state["scale"] * step
    return scaled.view(weights.shape)


def _follow_axes(gradient: Tensor, state: dict[str, Any]) -> None:
    """Keep the eigenvectors of the gradients' products, by a power iteration now and then."""
    unit = gradient / gradient.norm().clamp(min=1e-12)
    with mixed_precision(gradient.device, on_cpu=True):
        products = [(unit @ unit.T).float(), (unit.T @ unit).float()]
    if state["step"] == 1:
        state["products"] = products
        state["axes"] = [torch.linalg.eigh(each.double())[1].float() for each in products]
    for side, (kept, new) in enumerate(zip(state["products"], products, strict=True)):
        kept.lerp_(new, _IN_PRODUCT)
        # The first gradients say little, so the axes are renewed sooner at the start.
        if state["step"] % _STEPS_PER_AXES == 0 or state["step"] in (4, 12):
            axes = state["axes"][side]
            stretched = kept @ axes
            order = (axes * stretched).sum(0).argsort(descending=True)
            state["square"] = state["square"].index_select(side, order)
            state["axes"][side] = torch.linalg.qr(stretched[:, order])[0].contiguous()
