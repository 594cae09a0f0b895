"""Train a patch model, from rectangles on disk to a model folder."""

import logging
import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils import parametrize

from greenview.models.folder import CARD_FILE, PATCH, ModelFolder
from greenview.models.patch_network import PatchNetwork
from greenview.options import FilePath
from greenview.training.card import markdown_table, settings_table
from greenview.training.export import round_weights, write_model
from greenview.training.patch.augment import augment_patches
from greenview.training.patch.chopping import SCALE, Patches, check_sizes, chop
from greenview.training.patch.curves import CURVES_FILE, Epoch, write_curves
from greenview.training.patch.whitening import whiten_stem
from greenview.training.photos import as_rgbx
from greenview.training.recipe import PatchRecipe
from greenview.training.rectangles import MarkedPhoto, hold_out_photos, read_rectangles
from greenview.training.start import choose_device, make_empty_folder

_log = logging.getLogger(__name__)
# Patches are varied this many at a time, since a batch of 32 would be mostly overhead.
_CHUNK = 256
_CALIBRATION_CHUNKS = 16
# Shares of the training.
_ROUND_STEM_AT, _ROUND_REST_AT = 0.6, 0.97


@dataclass(frozen=True, slots=True)
class TrainedPatchModel:
    model: ModelFolder
    epochs: list[Epoch]


def train_patch(
    data: FilePath,
    out: FilePath,
    recipe: PatchRecipe | None = None,
    *,
    greenery: Sequence[str] = (),
) -> TrainedPatchModel:
    """Train on rectangles. `greenery` names the labels that count, if not the usual words."""
    data, out = Path(data), Path(out)
    recipe = recipe or PatchRecipe()
    photos = read_rectangles(data, greenery)
    check_sizes(photos)
    device = choose_device(recipe.device)
    make_empty_folder(out)
    sets = hold_out_photos(photos, recipe.validation_share, recipe.seed)
    kept, held = map(chop, sets)
    _log.info("%d patches to train on, and %d held out", len(kept.pixels), len(held.pixels))
    if recipe.validation_share and not sets[1]:
        _log.warning("There are too few photos to hold one out, so accuracy is not validated.")

    torch.manual_seed(recipe.seed)
    network = PatchNetwork().to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    whiten_stem(network, kept.pixels)
    epochs = list(_fit(network, kept, held, recipe, device))
    _log.info("exporting")
    typical = _chunks(kept, _CHUNK, recipe.augment, torch.device("cpu"))
    calibration = [as_rgbx(colours).numpy() for colours, _ in islice(typical, _CALIBRATION_CHUNKS)]
    model = write_model(network, calibration, out, SCALE.side, PATCH)
    write_curves(epochs, out)
    card = _describe(sets, (kept, held), recipe, epochs[-1])
    (out / CARD_FILE).write_text(card, encoding="utf-8")
    return TrainedPatchModel(model, epochs)


def _fit(
    network: PatchNetwork, kept: Patches, held: Patches, recipe: PatchRecipe, device: torch.device
) -> Iterator[Epoch]:
    optimiser = torch.optim.Adam(network.parameters(), recipe.learning_rate, fused=True)
    chunk = recipe.batch_size * math.ceil(_CHUNK / recipe.batch_size)
    began, seen, total = time.monotonic(), 0, recipe.epochs * len(kept.pixels)
    for number in range(1, recipe.epochs + 1):
        network.train()
        totals = torch.zeros(3, device=device)
        for colours, greenery in _chunks(kept, chunk, recipe.augment, device):
            # The rate falls to 0, so that the model does not depend on its last few batches.
            optimiser.param_groups[0]["lr"] = recipe.learning_rate * (1 - seen / total)
            for start in range(0, len(colours), recipe.batch_size):
                batch = slice(start, start + recipe.batch_size)
                loss = _judge(network, colours[batch], greenery[batch], totals)
                optimiser.zero_grad()
                torch.autograd.backward(loss)
                optimiser.step()
            seen += len(colours)
            _round_when_due(network, seen / total)
        epoch = Epoch(number, *_means(totals), *_validate(network, held, device))
        _log.info("%s, %.0f s", epoch, time.monotonic() - began)
        yield epoch


def _round_when_due(network: PatchNetwork, progress: float) -> None:
    """Round weights to 7 bits while the layers after them can still make up for it."""
    if progress >= _ROUND_STEM_AT and parametrize.is_parametrized(network.stem):
        parametrize.remove_parametrizations(network.stem, "weight")
        round_weights(network.stem)
    if progress >= _ROUND_REST_AT and any(
        p.requires_grad and p.ndim > 1 for p in network.parameters()
    ):
        round_weights(network)


def _chunks(
    patches: Patches, size: int, augment: bool, device: torch.device
) -> Iterator[tuple[Tensor, Tensor]]:
    """Give every patch once, shuffled, as 0-1 colours [N, 3, 32, 32] with their labels."""
    for chosen in torch.split(torch.randperm(len(patches.pixels)), size):
        pixels, greenery = (torch.from_numpy(part[chosen.numpy()]).to(device) for part in patches)
        colours = pixels.permute(0, 3, 1, 2).contiguous() / 255
        yield (augment_patches(colours, greenery) if augment else colours), greenery


def _judge(network: PatchNetwork, colours: Tensor, greenery: Tensor, totals: Tensor) -> Tensor:
    """Give a batch's mean loss, and add its loss, right answers and count to `totals`."""
    logits = network(as_rgbx(colours)).flatten(1)
    losses = functional.cross_entropy(logits, greenery.long(), reduction="none")
    right = (logits.argmax(1) == greenery).float()
    totals += torch.stack((losses.detach(), right, torch.ones_like(right))).sum(1)
    return losses.mean()


@torch.no_grad()
def _validate(
    network: PatchNetwork, held: Patches, device: torch.device
) -> tuple[float, float] | tuple[None, None]:
    network.eval()
    if not len(held.pixels):
        return None, None
    totals = torch.zeros(3, device=device)
    for batch in _chunks(held, _CHUNK, False, device):
        _judge(network, *batch, totals)
    return _means(totals)


def _means(totals: Tensor) -> tuple[float, float]:
    loss, right, count = totals.tolist()
    return loss / count, right / count


def _describe(
    sets: Sequence[Sequence[MarkedPhoto]],
    patches: Sequence[Patches],
    recipe: PatchRecipe,
    last: Epoch,
) -> str:
    counts = [
        (len(photos), sum(len(p.rectangles) for p in photos), len(greenery), greenery.sum())
        for photos, (_, greenery) in zip(sets, patches, strict=True)
    ]
    titles = ("Photos", "Rectangles", "Patches", "Patches of greenery")
    rows = [[str(cell) for cell in row] for row in zip(titles, *counts, strict=True)]
    sections = [
        "# Patch model",
        "Made by `greenview train patch`. The terms of its training data apply to it.",
        "## Data",
        markdown_table([["", "Training", "Held out"], *rows]),
        "## Settings",
        settings_table(recipe),
        "## Training",
        f"After {last}.",
        f"![Accuracy and loss by epoch]({CURVES_FILE})",
    ]
    return "\n\n".join(sections) + "\n"
