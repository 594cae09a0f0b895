"""What every training checks before it begins, and the loop that it then runs."""

import logging
import math
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from greenview.errors import InputError, ModelError
from greenview.models.folder import OUTPUT_STRIDE
from greenview.training.greenery.photos import CLASS_INDEX


def choose_device(name: str) -> torch.device:
    kind, _, number = name.partition(":")
    if name == "cpu":
        return torch.device(name)
    if kind != "cuda" or not (number or "0").isdecimal():
        raise InputError(f'No device "{name}"; give cpu or cuda:N.')
    if (index := int(number or 0)) >= (found := torch.cuda.device_count()):
        raise ModelError(f"Cannot train on {name}: PyTorch finds {found} CUDA devices.")
    torch.cuda.set_device(index)
    return torch.device("cuda", index)


def make_empty_folder(out: Path) -> None:
    """Done first, so that a long training does not end on a folder that cannot be written."""
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {out}: {error.strerror}.") from error
    if any(out.iterdir()):
        raise InputError(f"{out} is not empty. Give --out a new folder.")


_log = logging.getLogger(__name__)
_WARM_UP_SHARE = 0.04
_REPORTS = 10
_EAGER_STEPS = 3


def mixed_precision(device: torch.device) -> torch.autocast:
    return torch.autocast(
        device.type, torch.bfloat16, enabled=device.type == "cuda", cache_enabled=False
    )


def segmentation_loss(logits: Tensor, targets: Tensor) -> Tensor:
    """Cross-entropy against soft targets, plus one minus greenery's soft IoU.

    Pixels whose targets are all zero are unlabelled, and add nothing to either term.
    """
    targets = functional.avg_pool2d(targets, OUTPUT_STRIDE)
    known = targets.sum(1)
    log_chances = logits.float().log_softmax(1)
    entropy = -(targets * log_chances).sum() / known.sum().clamp(min=1)
    greenery = CLASS_INDEX["greenery"]
    found, wanted = log_chances[:, greenery].exp() * known, targets[:, greenery]
    return entropy + (found - wanted).abs().sum() / found.maximum(wanted).sum().clamp(min=1)


def fit(
    name: str,
    network: nn.Module,
    rates: Iterable[tuple[nn.Parameter, float]],
    losses: Sequence[Callable[[], Tensor]],
    steps: int,
) -> None:
    """Train with AdamW, giving each parameter its own peak learning rate.

    The `losses` take turns. Each draws its own batch, always of one shape.
    """
    device = next(network.parameters()).device
    groups: dict[tuple[float, float], list[nn.Parameter]] = {}
    for parameter, rate in rates:
        groups.setdefault((rate, 0.05 if parameter.ndim > 1 else 0.0), []).append(parameter)
    optimiser = torch.optim.AdamW(
        [
            {"params": group, "lr": torch.tensor(rate, device=device), "weight_decay": decay}
            for (rate, decay), group in groups.items()
        ],
        fused=True,
        capturable=device.type == "cuda",
    )

    def stepper(loss_of_batch: Callable[[], Tensor]) -> Callable[[], Tensor]:
        def step() -> Tensor:
            optimiser.zero_grad()
            loss = loss_of_batch()
            torch.autograd.backward(loss)
            nn.utils.clip_grad_norm_(network.parameters(), 2.0)
            optimiser.step()
            return loss.detach()

        return _Replayed(step) if device.type == "cuda" else step

    network.train()
    steppers = [stepper(loss) for loss in losses]
    began, recent = time.monotonic(), []
    for done in range(1, steps + 1):
        for group, (rate, _) in zip(optimiser.param_groups, groups, strict=True):
            group["lr"].fill_(rate * _schedule((done - 0.5) / steps))
        recent.append(steppers[done % len(steppers)]().clone())
        if done % math.ceil(steps / _REPORTS) == 0 or done == steps:
            loss, elapsed = torch.stack(recent).mean().item(), time.monotonic() - began
            _log.info("%s: step %d of %d, loss %.3f, %.0f s", name, done, steps, loss, elapsed)
            recent.clear()
    optimiser.zero_grad()
    network.eval()


def _schedule(progress: float) -> float:
    return min(progress / _WARM_UP_SHARE, (1 + math.cos(math.pi * progress)) / 2)


class _Replayed:
    """Records a step as a CUDA graph: launching its small kernels costs more than running them."""

    def __init__(self, step: Callable[[], Tensor]) -> None:
        self._step = step
        self._calls = 0
        self._graph = torch.cuda.CUDAGraph()
        self._stream = torch.cuda.Stream()  # type: ignore[no-untyped-call]

    def __call__(self) -> Tensor:
        self._calls += 1
        # The first steps run as usual, so that workspaces and optimiser state exist before capture.
        if self._calls <= _EAGER_STEPS:
            torch.cuda.synchronize()
            with torch.cuda.stream(self._stream):
                self._loss = self._step()
            torch.cuda.synchronize()
            return self._loss
        if self._calls == _EAGER_STEPS + 1:
            with torch.cuda.graph(self._graph, stream=self._stream):
                self._loss = self._step()
        self._graph.replay()
        return self._loss
