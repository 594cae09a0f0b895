"""Train pix2pix on rendered panoramas, as Takizawa and Kinugawa (2020) do."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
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
from greenview.training.card import write_curves
from greenview.training.depth.examples import (
    Example,
    Selection,
    is_rendered_set,
    labelled_scene,
    read_rendered,
)
from greenview.training.depth.export import write_depth_card, write_pix2pix
from greenview.training.files import load_all, make_empty_folder
from greenview.training.loop import (
    CHECKPOINT_FILE,
    Checkpoint,
    Validation,
    choose_device,
    descend,
    mixed_precision,
    run_epochs,
)
from greenview.training.recipe import Pix2PixRecipe

_LOSSES = ("generator_gan", "l1", "discriminator_real", "discriminator_fake")
_RMSE = "validation_rmse"
_PANELS = {
    "Adversarial losses": ("generator_gan", "discriminator_real", "discriminator_fake"),
    "Generator's L1 loss": ("l1",),
    "Validation RMSE (grey levels)": (_RMSE,),
}


def train_pix2pix(
    sets: Sequence[Path],
    out: Path,
    recipe: Pix2PixRecipe,
    *,
    device: str = "cpu",
    resume: bool = False,
    max_minutes: float = math.inf,
    patience: int | None = None,
) -> ModelFolder:
    """Train, and keep the epoch with the least validation RMSE.

    It stops after the epoch in which `max_minutes` pass, or once `patience` epochs have brought no
    improvement. `resume` goes on from the last epoch.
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
    gan = Gan(recipe, chosen)
    if not resume:
        make_empty_folder(out)
    training, validation = (Pairs(examples, recipe, chosen) for examples in splits)
    settings = {**asdict(recipe), "pictures": sum(map(len, splits))}
    # A training may be resumed for more epochs than it was first given.
    del settings["epochs"]
    history = run_epochs(
        "pix2pix",
        gan.generator,
        [gan.discriminator, *gan.optimisers],
        partial(gan.train_epoch, training),
        recipe.epochs,
        Validation(partial(gan.validate, validation), lowest=_RMSE, patience=patience),
        Checkpoint(out / CHECKPOINT_FILE, settings, resume, max_minutes),
        partial(write_curves, picture=out / "losses.png", panels=_PANELS),
    )
    model = write_pix2pix(Pix2PixNetwork(gan.generator), out, recipe.side)
    summary = (
        f"Its validation RMSE is {min(row[_RMSE] for row in history):.2f} grey levels, "
        "before the sky is set to the far limit."
    )
    write_depth_card(out, "depth", {"rendered panoramas": len(splits[0])}, recipe, summary)
    return model


class Pairs:
    """Panoramas and their depth without traffic, each in every one of its rotations."""

    def __init__(self, examples: Sequence[Example], recipe: Pix2PixRecipe, device: torch.device):
        size = 2 * recipe.side, recipe.side

        def load(example: Example) -> list[np.typing.NDArray[Any]]:
            scene = labelled_scene(example, recipe.side)
            layers = scene.pixels[..., :3], scene.depth_m[..., 1].astype(np.float32)
            return [cv2.resize(layer, size, interpolation=cv2.INTER_AREA) for layer in layers]

        layers = zip(*load_all(load, examples), strict=True)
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
            yield squeezed(self._pixels[cells]), from_metres(depth_m)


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


class Gan:
    """The two networks and their optimisers."""

    def __init__(self, recipe: Pix2PixRecipe, device: torch.device) -> None:
        self._recipe, self._device = recipe, device
        self.generator, self.discriminator = UNet(recipe.side, recipe.width), PatchGan(recipe.width)
        for network in (self.generator, self.discriminator):
            network.apply(_initialise).to(device).to(memory_format=torch.channels_last)
        self.optimisers = [
            torch.optim.Adam(network.parameters(), betas=(0.5, 0.999), fused=True)
            for network in (self.generator, self.discriminator)
        ]

    def train_epoch(self, pairs: Pairs, done: int) -> dict[str, float]:
        """Give the mean losses. L1 is in the generator's units, of which 2 span 100 m."""
        recipe = self._recipe
        # Seeded by the epoch, so that a resumed training takes the same course on any device.
        torch.manual_seed(int(np.random.SeedSequence([recipe.seed, done]).generate_state(1)[0]))
        for optimiser in self.optimisers:
            fading = min(2 * (recipe.epochs - done) / recipe.epochs, 1)
            optimiser.param_groups[0]["lr"] = recipe.learning_rate * fading
        losses = torch.stack([self._step(*batch) for batch in pairs.batches(shuffle=True)])
        return dict(zip(_LOSSES, losses.mean(0).tolist(), strict=True))

    def validate(self, pairs: Pairs) -> dict[str, float]:
        if not math.isfinite(rmse := self._rmse(pairs)):
            raise InputError("The training diverged. Give a lower --learning-rate.")
        return {_RMSE: rmse}

    def _step(self, colours: Tensor, true: Tensor) -> Tensor:
        for_generator, for_discriminator = self.optimisers
        with mixed_precision(self._device, on_cpu=True):
            made = self.generator(colours)
            real, fake = self.discriminator.losses(colours, made, true)
        descend(for_discriminator, (real + fake) / 2)
        with mixed_precision(self._device, on_cpu=True):
            gan, l1 = self.discriminator.generator_loss(colours, made), (made - true).abs().mean()
        descend(for_generator, gan + self._recipe.l1_weight * l1)
        return torch.stack([gan, l1, real, fake]).detach()

    def _rmse(self, pairs: Pairs) -> float:
        """The paper's figure: each picture's RMSE in grey levels, averaged."""
        with mixed_precision(self._device, on_cpu=True):
            squares = [
                (to_metres(self.generator(colours)) - to_metres(true)).square().mean((1, 2, 3))
                for colours, true in pairs.batches(shuffle=False)
            ]
        return torch.cat(squares).sqrt().mean().item() * GREY_LEVELS_PER_M


def _initialise(layer: nn.Module) -> None:
    if isinstance(layer, nn.Conv2d | nn.ConvTranspose2d) and layer.bias is not None:
        nn.init.normal_(layer.weight, std=0.02)
        nn.init.zeros_(layer.bias)
