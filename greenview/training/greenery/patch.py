"""Train a patch model: the chopped picture method, as Kameoka et al. (2022) apply it."""

import logging
import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import parametrize

from greenview.imagery.decoding import Pixels, Size
from greenview.models.classes import GREENERY_OR_NOT
from greenview.models.folder import PATCH, PATCH_SIDE, ModelFolder
from greenview.models.greenery.networks import PatchNetwork
from greenview.models.greenery.runtime import ViewScale
from greenview.options import FilePath
from greenview.training.augment import as_rgbx
from greenview.training.card import (
    NOTHING_HELD_OUT,
    made_by,
    markdown_table,
    settings_table,
    write_card,
    write_curves,
)
from greenview.training.export import round_weights, write_model
from greenview.training.files import make_empty_folder
from greenview.training.greenery.augment import augment_patches
from greenview.training.greenery.rectangles import (
    MarkedPhoto,
    hold_out_photos,
    read_pixels,
    read_rectangles,
    refuse_small,
)
from greenview.training.loop import Step, Validation, choose_device, fit, mixed_precision
from greenview.training.recipe import PatchRecipe

# The size of the paper's Street View pictures.
SCALE = ViewScale(640, by_width=True)
STRIDE = PATCH_SIDE // 2

_SAMPLE_PATCHES = 2000
# Variance below this, in 0-1 colour, is a camera's own noise and is not amplified.
_NOISE_VARIANCE = 3e-4

CURVES_FILE = "training.png"
_PANELS = {
    "Accuracy on patches": ("accuracy", "held_out_accuracy"),
    "Loss on patches": ("loss", "held_out_loss"),
}

_log = logging.getLogger(__name__)
# Patches are varied this many at a time, since a batch of 32 would be mostly overhead.
_CHUNK = 256
_CALIBRATION_CHUNKS = 16
# Shares of the training.
_ROUND_STEM_AT, _ROUND_REST_AT = 0.6, 0.97


class Patches(NamedTuple):
    """RGB bytes [N, 32, 32, 3], and whether each patch is greenery."""

    pixels: Pixels
    greenery: NDArray[np.bool_]


class Epoch(NamedTuple):
    """The figures of held-out patches are None if there are none."""

    epoch: int
    loss: float
    accuracy: float
    held_out_loss: float | None
    held_out_accuracy: float | None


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
    network = PatchNetwork(GREENERY_OR_NOT).to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    whiten_stem(network, kept.pixels)
    epochs = _fit(network, kept, held, recipe, device)
    _log.info("exporting")
    typical = _chunks(kept, _CHUNK, recipe.augment, torch.device("cpu"))
    calibration = [as_rgbx(colours).numpy() for colours, _ in islice(typical, _CALIBRATION_CHUNKS)]
    model = write_model(network, calibration, out, PATCH, SCALE.side, GREENERY_OR_NOT)
    write_curves([epoch._asdict() for epoch in epochs], out / CURVES_FILE, _PANELS)
    _write_card(out, sets, (kept, held), recipe, epochs[-1])
    return TrainedPatchModel(model, epochs)


def check_sizes(photos: Sequence[MarkedPhoto]) -> None:
    refuse_small(photos, scaled_size, PATCH_SIDE)


def chop(photos: Sequence[MarkedPhoto]) -> Patches:
    """Chop each rectangle at the scale at which the model will see its photo."""
    parts, labels = [np.empty((0, PATCH_SIDE, PATCH_SIDE, 3), np.uint8)], []
    for photo in photos:
        size = scaled_size(photo)
        pixels = read_pixels(photo, size)
        for rectangle in photo.rectangles:
            inside = pixels[rectangle.box.slices(photo.size, size)][..., :3]
            windows = sliding_window_view(inside, parts[0].shape[1:])[::STRIDE, ::STRIDE]
            parts.append(windows.reshape(-1, *parts[0].shape[1:]))
            labels += [rectangle.greenery] * len(parts[-1])
    return Patches(np.concatenate(parts), np.array(labels, np.bool_))


def scaled_size(photo: MarkedPhoto) -> Size:
    return photo.size if photo.camera is None else SCALE.working_size(photo.size, photo.camera)


class _Whitened(nn.Module):
    def __init__(self, matrix: Tensor) -> None:
        super().__init__()
        self._matrix = matrix

    def forward(self, weight: Tensor) -> Tensor:
        return (weight.flatten(1) @ self._matrix).view(weight.shape)


def whiten_stem(network: PatchNetwork, patches: Pixels) -> None:
    """Parametrise the stem by the statistics of RGB patches [N, 32, 32, 3].

    Neighbouring pixels are nearly equal, so a filter on raw pixels sees little but brightness, and
    takes most of a short training to find texture. Whitening is linear, so it folds into weights.
    """
    sample = torch.tensor(patches[:: len(patches) // _SAMPLE_PATCHES + 1]).permute(0, 3, 1, 2) / 255
    windows = functional.unfold(sample, network.stem.kernel_size, stride=4)
    variances, axes = torch.linalg.eigh(windows.transpose(0, 1).flatten(1).cov())
    matrix = (axes * (variances + _NOISE_VARIANCE).rsqrt()) @ axes.T
    whitened = _Whitened(matrix.to(network.stem.weight.device))
    parametrize.register_parametrization(network.stem, "weight", whitened)


def _fit(
    network: PatchNetwork, kept: Patches, held: Patches, recipe: PatchRecipe, device: torch.device
) -> list[Epoch]:
    optimiser = torch.optim.Adam(network.parameters(), recipe.learning_rate, fused=True)
    chunk = recipe.batch_size * math.ceil(_CHUNK / recipe.batch_size)
    total, totals = recipe.epochs * len(kept.pixels), torch.zeros(3, device=device)

    def steps_of(epoch: int) -> Iterator[Step]:
        seen = epoch * len(kept.pixels)
        for colours, greenery in _chunks(kept, chunk, recipe.augment, device):
            for start in range(0, len(colours), recipe.batch_size):
                batch = slice(start, start + recipe.batch_size)
                loss = partial(_loss, network, colours[batch], greenery[batch], totals)
                # The rate falls to 0, so that the model does not depend on its last few batches.
                yield Step(loss, 1 - seen / total)
            seen += len(colours)
            _round_when_due(network, seen / total)

    def measure() -> dict[str, float]:
        metrics = _take_means(totals)
        if len(held.pixels):
            for batch in _chunks(held, _CHUNK, False, device):
                _loss(network, *batch, totals)
            metrics |= {f"held_out_{name}": mean for name, mean in _take_means(totals).items()}
        return metrics

    history = fit("patch", network, optimiser, steps_of, recipe.epochs, Validation(measure))
    return [Epoch._make(map(row.get, Epoch._fields)) for row in history]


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


def _loss(network: PatchNetwork, colours: Tensor, greenery: Tensor, totals: Tensor) -> Tensor:
    """Give a batch's mean loss, and add its loss, right answers and count to `totals`."""
    with mixed_precision(colours.device, on_cpu=True):
        logits = network(as_rgbx(colours)).float().flatten(1)
    losses = functional.cross_entropy(logits, greenery.long(), reduction="none")
    right = (logits.argmax(1) == greenery).float()
    totals += torch.stack((losses.detach(), right, torch.ones_like(right))).sum(1)
    return losses.mean()


def _take_means(totals: Tensor) -> dict[str, float]:
    loss, right, count = totals.tolist()
    totals.zero_()
    return {"loss": loss / count, "accuracy": right / count}


def _write_card(
    out: Path,
    sets: Sequence[Sequence[MarkedPhoto]],
    patches: Sequence[Patches],
    recipe: PatchRecipe,
    last: Epoch,
) -> None:
    counts = [
        (len(photos), sum(len(p.rectangles) for p in photos), len(greenery), greenery.sum())
        for photos, (_, greenery) in zip(sets, patches, strict=True)
    ]
    titles = ("Photos", "Rectangles", "Patches", "Patches of greenery")
    held_out = NOTHING_HELD_OUT
    if last.held_out_accuracy is not None:
        held_out = (
            f"Its accuracy on the patches of held-out photos is {last.held_out_accuracy:.3f}."
        )
    sections = {
        "Data": markdown_table([("", "Training", "Held out"), *zip(titles, *counts, strict=True)]),
        "Settings": settings_table(asdict(recipe)),
        "Validation": f"{held_out}\n\n![Accuracy and loss by epoch]({CURVES_FILE})",
    }
    write_card(out, "Patch model", made_by("patch"), sections)
