"""The loop of every training: steps, validation, keeping the best, stopping early and resuming."""

import copy
import logging
import math
import pickle
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from greenview.errors import InputError, ModelError
from greenview.models.devices import CUDA_NAME
from greenview.models.torch_runtime import find_device

_log = logging.getLogger(__name__)

CHECKPOINT_FILE = "checkpoint.pt"
# A checkpoint of release 0.1.0 is always of pix2pix, and does not name its history's columns.
_PIX2PIX_COLUMNS = (
    *("epoch", "generator_gan", "l1", "discriminator_real", "discriminator_fake"),
    *("validation_rmse", "seconds"),
)
_WARM_UP_SHARE = 0.04
_WEIGHT_DECAY = 0.05
_LONGEST_GRADIENT = 2.0

Loss = Callable[[], Tensor]
Rates = Iterable[tuple[nn.Parameter, float]]
EpochMetrics = Mapping[str, float]
History = list[dict[str, float]]
"""A row for each epoch: `epoch`, the metrics of training and of validation, and `seconds`."""


class Step(NamedTuple):
    """The loss of one batch, and the share of the peak learning rate at which to learn from it."""

    loss: Loss
    rate: float


@dataclass(frozen=True, slots=True)
class Validation:
    """`measure` runs after each epoch, in evaluation mode and without gradients.

    With `lowest`, the network is left as it was when that metric was lowest. With `patience` too,
    training stops once that many epochs have passed since.
    """

    measure: Callable[[], EpochMetrics]
    lowest: str | None = None
    patience: int | None = None


@dataclass(frozen=True, slots=True)
class Checkpoint:
    """A file that is written after each epoch. With `resume`, training goes on from it.

    It can be resumed only with the same `settings`. Training stops after the epoch in which
    `max_minutes` pass.
    """

    path: Path
    settings: Mapping[str, Any]
    resume: bool = False
    max_minutes: float = math.inf

    def read(self, device: torch.device | str = "cpu") -> dict[str, Any]:
        path = self.path
        try:
            state: dict[str, Any] = torch.load(path, device, weights_only=True)
        except (OSError, RuntimeError, EOFError, pickle.UnpicklingError) as error:
            raise InputError(f"Cannot resume from {path}: it is missing or damaged.") from error
        # Release 0.1.0 did not count the pictures.
        saved = {"pictures": self.settings.get("pictures")} | state["recipe"]
        for name, value in self.settings.items():
            if (was := saved.get(name)) != value:
                raise InputError(f"Cannot resume with {name} {value}: {path} was made with {was}.")
        return state


def choose_device(name: str) -> torch.device:
    if name != "cpu" and not CUDA_NAME.fullmatch(name):
        raise InputError(f'No device "{name}"; give cpu or cuda:N.')
    if (device := find_device(name)).type == "cuda":
        torch.cuda.set_device(device)
    return device


def mixed_precision(device: torch.device, on_cpu: bool = False) -> torch.autocast:
    """Compute in bfloat16 on a GPU and, with `on_cpu`, on a CPU that has instructions for it."""
    enabled = device.type == "cuda" or (on_cpu and torch.cpu._is_avx512_bf16_supported())
    return torch.autocast(device.type, torch.bfloat16, enabled=enabled, cache_enabled=False)


def descend(optimiser: Optimizer, loss: Tensor, clipped: nn.Module | None = None) -> Tensor:
    """Take one step, limiting the length of the gradient of the network that is `clipped`."""
    optimiser.zero_grad()
    torch.autograd.backward(loss)
    if clipped is not None:
        nn.utils.clip_grad_norm_(clipped.parameters(), _LONGEST_GRADIENT)
    optimiser.step()
    return loss.detach()


def run_epochs(
    name: str,
    network: nn.Module,
    others: Sequence[nn.Module | Optimizer],
    train_epoch: Callable[[int], EpochMetrics],
    epochs: int,
    validation: Validation | None = None,
    checkpoint: Checkpoint | None = None,
    report: Callable[[History], None] | None = None,
) -> History:
    """Train epoch by epoch, counted from 0, and leave the network in evaluation mode.

    `others` are whatever else a checkpoint must hold. `report` is told of each finished epoch.
    """
    state = _State([network, *others])
    if checkpoint and checkpoint.resume:
        state.load(checkpoint)
    history, validation = state.history, validation or Validation(dict)
    deadline = time.monotonic() + 60 * (checkpoint.max_minutes if checkpoint else math.inf)
    while len(history) < epochs and not _is_stale(history, validation):
        began, done = time.monotonic(), len(history)
        network.train()
        metrics = dict(train_epoch(done))
        network.eval()
        with torch.no_grad():
            metrics.update(validation.measure())
        history.append({"epoch": done + 1, **metrics, "seconds": time.monotonic() - began})
        if validation.lowest and best_epoch(history, validation.lowest) is history[-1]:
            state.best = copy.deepcopy(network.state_dict())
        if checkpoint:
            state.save(checkpoint)
        if report:
            report(history)
        told = ", ".join(f"{key.replace('_', ' ')} {value:.3f}" for key, value in metrics.items())
        _log.info("%s, %d of %d: %s, %.0f s", name, done + 1, epochs, told, history[-1]["seconds"])
        if time.monotonic() > deadline:
            break
    if validation.lowest:
        if not state.best:
            raise ModelError(f"Training {name} diverged. Give a lower --learning-rate.")
        network.load_state_dict(state.best)
    network.eval().zero_grad()
    return history


def fit(
    name: str,
    network: nn.Module,
    optimiser: Optimizer,
    steps_of: Callable[[int], Iterable[Step]],
    epochs: int,
    validation: Validation | None = None,
    checkpoint: Checkpoint | None = None,
    learn: Callable[[Loss], Tensor] | None = None,
) -> History:
    """Train one network on the steps of each epoch. `learn` replaces the plain descent."""
    learn = learn or (lambda loss: descend(optimiser, loss()))
    peaks = [group.get("initial_lr", group["lr"]) for group in optimiser.param_groups]

    def train_epoch(epoch: int) -> EpochMetrics:
        losses = []
        for loss, rate in steps_of(epoch):
            for group, peak in zip(optimiser.param_groups, peaks, strict=True):
                group["lr"] = peak * rate
            losses.append(learn(loss))
        return {"loss": torch.stack(losses).mean().item()}

    return run_epochs(name, network, [optimiser], train_epoch, epochs, validation, checkpoint)


def _adamw(rates: Rates) -> Optimizer:
    alike: dict[tuple[float, float], list[nn.Parameter]] = {}
    for parameter, rate in rates:
        alike.setdefault((rate, _WEIGHT_DECAY if parameter.ndim > 1 else 0.0), []).append(parameter)
    groups = [
        {"params": parameters, "initial_lr": rate, "lr": rate, "weight_decay": decay}
        for (rate, decay), parameters in alike.items()
    ]
    return torch.optim.AdamW(groups, fused=True)


def fit_random_batches(
    name: str,
    network: nn.Module,
    rates: float | Rates,
    losses: Sequence[Loss],
    steps: int,
    validation: Validation | None = None,
    checkpoint: Checkpoint | None = None,
    epochs: int = 10,
    method: Callable[[Rates], Optimizer] = _adamw,
) -> History:
    """Train at one peak learning rate or at one for each parameter.

    The `losses` take turns. Each draws its own batch. Such data has no end, so the steps are shared
    out among at most `epochs`.
    """
    if isinstance(rates, int | float):
        rates = [
            (parameter, rates) for parameter in network.parameters() if parameter.requires_grad
        ]
    optimiser = method(rates)
    length = max(math.ceil(steps / epochs), 1)

    def steps_of(epoch: int) -> Iterator[Step]:
        for done in range(epoch * length + 1, min((epoch + 1) * length, steps) + 1):
            yield Step(losses[done % len(losses)], _warm_cosine((done - 0.5) / steps))

    def step(loss: Loss) -> Tensor:
        return descend(optimiser, loss(), clipped=network)

    count = math.ceil(steps / length)
    return fit(name, network, optimiser, steps_of, count, validation, checkpoint, step)


def best_epoch(history: History, metric: str) -> dict[str, float] | None:
    """Give the first epoch with the lowest value, or None if no value is finite."""
    finite = (row for row in history if math.isfinite(row[metric]))
    return min(finite, key=lambda row: row[metric], default=None)


def _is_stale(history: History, validation: Validation) -> bool:
    if validation.lowest is None or validation.patience is None:
        return False
    best = best_epoch(history, validation.lowest)
    return len(history) - (best["epoch"] if best else 0) >= validation.patience


def _warm_cosine(progress: float) -> float:
    return min(progress / _WARM_UP_SHARE, (1 + math.cos(math.pi * progress)) / 2)


class _State:
    """All that a training needs to take the same course after an interruption."""

    def __init__(self, parts: Sequence[Any]) -> None:
        self._parts = parts
        self._device = next(parts[0].parameters()).device
        self.history: History = []
        self.best: dict[str, Tensor] = {}

    def save(self, checkpoint: Checkpoint) -> None:
        state = {
            "recipe": dict(checkpoint.settings),
            "parts": [part.state_dict() for part in self._parts],
            "columns": list(self.history[0]),
            "history": [tuple(map(_plain, row.values())) for row in self.history],
            "best": self.best,
            "random": {kind: each.get_state() for kind, each in self._generators().items()},
        }
        # Renamed into place, so that an interruption leaves the last whole checkpoint.
        unfinished = checkpoint.path.with_suffix(".part")
        torch.save(state, unfinished)
        unfinished.replace(checkpoint.path)

    def load(self, checkpoint: Checkpoint) -> None:
        state = checkpoint.read(self._device)
        for part, saved in zip(self._parts, state["parts"], strict=True):
            part.load_state_dict(saved)
        columns = state.get("columns", _PIX2PIX_COLUMNS)
        self.history = [dict(zip(columns, row, strict=True)) for row in state["history"]]
        self.best = state["best"]
        for kind, generator in self._generators().items():
            if kind in state.get("random", {}):
                generator.set_state(state["random"][kind].cpu())

    def _generators(self) -> dict[str, torch.Generator]:
        generators = {"cpu": torch.default_generator}
        if self._device.type == "cuda":
            generators["cuda"] = torch.cuda.default_generators[self._device.index]
        return generators


def _plain(number: float) -> float:
    """A checkpoint is loaded without running code, which NumPy's numbers would need."""
    return number if isinstance(number, int) else float(number)
