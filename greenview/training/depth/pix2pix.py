"""Train pix2pix on rendered panoramas, as Takizawa and Kinugawa (2020) do."""

import csv
import logging
import math
import pickle
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
import torch
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from torch import Tensor, nn
from torch.nn import functional

from greenview.errors import InputError
from greenview.models.depth.maps import GREY_LEVELS_PER_M
from greenview.models.depth.networks import (
    FULL_WIDTH,
    Pix2PixNetwork,
    UNet,
    from_metres,
    squeezed,
    to_metres,
)
from greenview.models.folder import ModelFolder
from greenview.training.depth.examples import (
    Example,
    Selection,
    is_rendered_set,
    labelled_scene,
    read_rendered,
)
from greenview.training.depth.export import write_card, write_pix2pix
from greenview.training.loop import choose_device, make_empty_folder, mixed_precision
from greenview.training.recipe import Pix2PixRecipe


class PatchGan(nn.Module):
    """Judges each 70×70 patch of colours [N, 3, H, W] with a depth [N, 1, H, W], as a logit."""

    def __init__(self, width: int = FULL_WIDTH) -> None:
        super().__init__()
        self.layers = nn.Sequential(nn.Conv2d(4, width, 4, 2, 1), nn.LeakyReLU(0.2))
        for inputs, stride in ((width, 2), (2 * width, 2), (4 * width, 1)):
            conv = nn.Conv2d(inputs, 2 * inputs, 4, stride, 1)
            self.layers.extend([conv, nn.InstanceNorm2d(2 * inputs), nn.LeakyReLU(0.2)])
        self.layers.append(nn.Conv2d(8 * width, 1, 4, 1, 1))

    def forward(self, colours: Tensor, depth: Tensor) -> Tensor:
        logits: Tensor = self.layers(torch.cat([colours, depth], 1))
        return logits.float()

    def losses(self, colours: Tensor, made: Tensor, true: Tensor) -> tuple[Tensor, Tensor]:
        """Give its own cross-entropies, on the true depth and on the generated one."""
        return (
            functional.softplus(-self(colours, true)).mean(),
            functional.softplus(self(colours, made.detach())).mean(),
        )

    def generator_loss(self, colours: Tensor, made: Tensor) -> Tensor:
        """Give how far the generator is from fooling it. This trains only the generator."""
        frozen = {name: parameter.detach() for name, parameter in self.named_parameters()}
        return functional.softplus(
            -torch.func.functional_call(self, frozen, (colours, made))
        ).mean()


_PANELS = {
    "Adversarial losses": ("generator_gan", "discriminator_real", "discriminator_fake"),
    "Generator's L1 loss": ("l1",),
    "Validation RMSE (grey levels)": ("validation_rmse",),
}


class Epoch(NamedTuple):
    """Mean losses. L1 is in the generator's units, of which 2 span 100 m."""

    epoch: int
    generator_gan: float
    l1: float
    discriminator_real: float
    discriminator_fake: float
    validation_rmse: float
    seconds: float


def write_history(history: Sequence[Epoch], folder: Path) -> None:
    """Write `losses.csv` and `losses.png`."""
    with (folder / "losses.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, lineterminator="\n").writerows([Epoch._fields, *history])
    figure = Figure((12, 3.5), layout="constrained")
    for axes, (title, names) in zip(figure.subplots(1, len(_PANELS)), _PANELS.items(), strict=True):
        for name in names:
            values = [getattr(epoch, name) for epoch in history]
            axes.plot([e.epoch for e in history], values, ".-", label=name.replace("_", " "))
        axes.set(title=title, xlabel="Epoch", ylim=0)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    figure.axes[0].legend()
    figure.savefig(folder / "losses.png")


CHECKPOINT_FILE = "checkpoint.pt"
_log = logging.getLogger(__name__)


def train_pix2pix(
    sets: Sequence[Path],
    out: Path,
    recipe: Pix2PixRecipe,
    *,
    device: str = "cpu",
    resume: bool = False,
    max_minutes: float = math.inf,
) -> ModelFolder:
    """Train, and keep the epoch with the least validation RMSE.

    It stops after the epoch in which `max_minutes` pass. `resume` goes on from the last epoch.
    """
    if not max_minutes >= 0:
        raise InputError(f"--max-minutes must be at least 0, not {max_minutes}.")
    for data in sets:
        if not is_rendered_set(data):
            raise InputError(f"pix2pix needs sets from `greenview render`. {data} is not one.")
    chosen = choose_device(device)
    splits = [
        [e for data in sets for e in read_rendered(data, Selection(split, recipe.town, recipe.sky))]
        for split in ("train", "validation")
    ]
    torch.manual_seed(recipe.seed)
    contest = _Contest(recipe, chosen)
    if resume:
        contest.load(out / CHECKPOINT_FILE)
    else:
        make_empty_folder(out)
    training, validation = (Pairs(examples, recipe, chosen) for examples in splits)

    deadline = time.monotonic() + 60 * max_minutes
    while len(contest.history) < recipe.epochs:
        epoch = contest.run_epoch(training, validation)
        contest.save(out / CHECKPOINT_FILE)
        write_history(contest.history, out)
        _log.info(
            "epoch %d of %d: L1 %.4f, validation RMSE %.2f grey levels, %.0f s",
            *(epoch.epoch, recipe.epochs, epoch.l1, epoch.validation_rmse, epoch.seconds),
        )
        if time.monotonic() > deadline:
            break

    contest.generator.load_state_dict(contest.best)
    model = write_pix2pix(Pix2PixNetwork(contest.generator), out, recipe.side)
    best = min(contest.history, key=lambda epoch: epoch.validation_rmse)
    summary = (
        f"Epoch {best.epoch} of {len(contest.history)} had the least validation RMSE: "
        f"{best.validation_rmse:.2f} grey levels, before the sky is set to the far limit."
    )
    write_card(out, "depth", {"rendered panoramas": len(splits[0])}, recipe, summary)
    return model


class Pairs:
    """Panoramas and their depth without traffic, each in every one of its rotations."""

    def __init__(self, examples: Sequence[Example], recipe: Pix2PixRecipe, device: torch.device):
        size = 2 * recipe.side, recipe.side

        def load(example: Example) -> list[np.typing.NDArray[Any]]:
            scene = labelled_scene(example, recipe.side)
            layers = scene.pixels[..., :3], scene.depth_m[..., 1].astype(np.float32)
            return [cv2.resize(layer, size, interpolation=cv2.INTER_AREA) for layer in layers]

        with ThreadPoolExecutor() as pool:
            layers = zip(*pool.map(load, examples), strict=True)
        self._pixels, self._depth_m = (torch.from_numpy(np.stack(x)).to(device) for x in layers)
        self._recipe = recipe

    def batches(self, shuffle: bool) -> Iterator[tuple[Tensor, Tensor]]:
        """Give the generator's input and its target. Shuffled ones are also mirrored at random."""
        rotations, (count, height, width) = self._recipe.rotations, self._depth_m.shape
        order = torch.randperm(count * rotations) if shuffle else torch.arange(count * rotations)
        mirrored = torch.rand(len(order)) < (0.5 if shuffle else 0)
        device = self._pixels.device
        rows, columns = (torch.arange(side, device=device) for side in (height, width))
        parts = (torch.split(x.to(device), self._recipe.batch_size) for x in (order, mirrored))
        for chosen, mirror in zip(*parts, strict=True):
            shifts = (chosen % rotations * width / rotations).round().long()
            turned = (torch.where(mirror[:, None], -columns, columns) + shifts[:, None]) % width
            cells = (chosen // rotations)[:, None, None], rows[:, None], turned[:, None]
            depth_m = functional.avg_pool2d(self._depth_m[cells][:, None], (1, 2))
            yield squeezed(self._pixels[cells]).contiguous(), from_metres(depth_m)


class _Contest:
    """The two networks, and all else that a checkpoint must hold."""

    def __init__(self, recipe: Pix2PixRecipe, device: torch.device) -> None:
        self._recipe, self._device = recipe, device
        self.generator, self._judge = UNet(recipe.side, recipe.width), PatchGan(recipe.width)
        for network in (self.generator, self._judge):
            network.apply(_initialise).to(device)
        self._optimisers = [
            torch.optim.Adam(network.parameters(), betas=(0.5, 0.999), fused=True)
            for network in (self.generator, self._judge)
        ]
        self.history: list[Epoch] = []
        self.best: dict[str, Tensor] = {}

    def run_epoch(self, training: Pairs, validation: Pairs) -> Epoch:
        recipe, done, began = self._recipe, len(self.history), time.monotonic()
        # Seeded by the epoch, so that a resumed training takes the same course.
        torch.manual_seed(int(np.random.SeedSequence([recipe.seed, done]).generate_state(1)[0]))
        for optimiser in self._optimisers:
            fading = min(2 * (recipe.epochs - done) / recipe.epochs, 1)
            optimiser.param_groups[0]["lr"] = recipe.learning_rate * fading
        self.generator.train()
        losses = torch.stack([self._step(*batch) for batch in training.batches(shuffle=True)])
        gan, l1, real, fake = losses.mean(0).tolist()
        rmse = self._rmse(validation)
        if not math.isfinite(rmse):
            raise InputError("The training diverged. Give a lower --learning-rate.")
        if all(rmse < earlier.validation_rmse for earlier in self.history):
            self.best = {name: x.clone() for name, x in self.generator.state_dict().items()}
        self.history.append(Epoch(done + 1, gan, l1, real, fake, rmse, time.monotonic() - began))
        return self.history[-1]

    def _step(self, colours: Tensor, true: Tensor) -> Tensor:
        for_generator, for_judge = self._optimisers
        with mixed_precision(self._device):
            made = self.generator(colours).float()
            real, fake = self._judge.losses(colours, made, true)
        _descend(for_judge, (real + fake) / 2)
        with mixed_precision(self._device):
            gan, l1 = self._judge.generator_loss(colours, made), (made - true).abs().mean()
        _descend(for_generator, gan + self._recipe.l1_weight * l1)
        return torch.stack([gan, l1, real, fake]).detach()

    @torch.no_grad()
    def _rmse(self, pairs: Pairs) -> float:
        """The paper's figure: each picture's RMSE in grey levels, averaged."""
        self.generator.eval()
        errors = [
            (to_metres(self.generator(colours)) - to_metres(true)).square().mean((1, 2, 3)).sqrt()
            for colours, true in pairs.batches(shuffle=False)
        ]
        return torch.cat(errors).mean().item() * GREY_LEVELS_PER_M

    def save(self, path: Path) -> None:
        state = {
            "recipe": asdict(self._recipe),
            "parts": [part.state_dict() for part in self._parts()],
            "history": [tuple(epoch) for epoch in self.history],
            "best": self.best,
        }
        # Renamed into place, so that an interruption leaves the last whole checkpoint.
        unfinished = path.with_suffix(".part")
        torch.save(state, unfinished)
        unfinished.replace(path)

    def load(self, path: Path) -> None:
        try:
            state = torch.load(path, self._device, weights_only=True)
        except (OSError, RuntimeError, EOFError, pickle.UnpicklingError) as error:
            raise InputError(f"Cannot resume from {path}: it is missing or damaged.") from error
        for name, value in asdict(self._recipe).items():
            if name != "epochs" and (was := state["recipe"][name]) != value:
                raise InputError(f"Cannot resume with {name} {value}: {path} was made with {was}.")
        for part, saved in zip(self._parts(), state["parts"], strict=True):
            part.load_state_dict(saved)
        self.history, self.best = [Epoch(*row) for row in state["history"]], state["best"]

    def _parts(self) -> list[nn.Module | torch.optim.Optimizer]:
        return [self.generator, self._judge, *self._optimisers]


def _initialise(layer: nn.Module) -> None:
    if isinstance(layer, nn.Conv2d | nn.ConvTranspose2d) and layer.bias is not None:
        nn.init.normal_(layer.weight, std=0.02)
        nn.init.zeros_(layer.bias)


def _descend(optimiser: torch.optim.Optimizer, loss: Tensor) -> None:
    optimiser.zero_grad()
    torch.autograd.backward(loss)
    optimiser.step()
