"""Train a patch model: the chopped picture method, as Kameoka et al. (2022) apply it."""

import csv
import logging
import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import torch
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import parametrize

from greenview.imagery.decoding import Pixels, Size
from greenview.models.folder import CARD_FILE, PATCH, PATCH_SIDE, ModelFolder
from greenview.models.greenery.networks import PatchNetwork
from greenview.models.greenery.runtime import Scale
from greenview.options import FilePath
from greenview.training.card import markdown_table, settings_table
from greenview.training.export import round_weights, write_model
from greenview.training.greenery.augment import change_colour_response
from greenview.training.greenery.photos import as_rgbx, uniform
from greenview.training.greenery.rectangles import (
    MarkedPhoto,
    hold_out_photos,
    read_pixels,
    read_rectangles,
    refuse_small,
)
from greenview.training.loop import choose_device, make_empty_folder
from greenview.training.recipe import PatchRecipe

# The size of the paper's Street View pictures.
SCALE = Scale(640, by_width=True)
STRIDE = PATCH_SIDE // 2


class Patches(NamedTuple):
    """RGB bytes [N, 32, 32, 3], and whether each patch is greenery."""

    pixels: Pixels
    greenery: NDArray[np.bool_]


def check_sizes(photos: Sequence[MarkedPhoto]) -> None:
    refuse_small(photos, scaled_size, PATCH_SIDE)


def chop(photos: Sequence[MarkedPhoto]) -> Patches:
    """Chop each rectangle at the scale at which the model will see its photo."""
    parts, labels = [np.empty((0, PATCH_SIDE, PATCH_SIDE, 3), np.uint8)], []
    for photo in photos:
        size = scaled_size(photo)
        pixels = read_pixels(photo, size)
        for box, greenery, _ in photo.rectangles:
            inside = pixels[box.slices(photo.size, size)][..., :3]
            windows = sliding_window_view(inside, parts[0].shape[1:])[::STRIDE, ::STRIDE]
            parts.append(windows.reshape(-1, *parts[0].shape[1:]))
            labels += [greenery] * len(parts[-1])
    return Patches(np.concatenate(parts), np.array(labels, np.bool_))


def scaled_size(photo: MarkedPhoto) -> Size:
    return photo.size if photo.camera is None else SCALE.working_size(photo.size, photo.camera)


# Random changes to patches, which stand in for the cameras and surfaces that the data lacks.
# Colours are [N, 3, 32, 32] and 0-1. A batch is shuffled, so a change for some of its patches is
# made to a slice, which is cheaper than making it to all and choosing.


def augment_patches(colours: Tensor, greenery: Tensor) -> Tensor:
    count = len(colours)
    colours[::2] = colours[::2].flip(3)
    rough, painted = slice(count // 3), slice(count // 3, count * 2 // 5)
    colours[rough] = _roughen(colours[rough], ~greenery[rough])
    colours[painted] = _paint(colours[painted], ~greenery[painted])
    colours = _refocus(change_colour_response(colours))
    colours[::2] = _compress(colours[::2])
    return colours


def _roughen(colours: Tensor, allowed: Tensor) -> Tensor:
    """Add the grain of asphalt, gravel or render. Otherwise anything speckled passes for leaves."""
    noise = torch.randn_like(colours[:, :1])
    noise = noise.sign() * noise.abs() ** _each(colours, 1, 3)
    grain = _blurred(noise, _each(colours, 0.4, 1.3), _each(colours, 0.4, 1.1))
    grain += _each(colours, 0, 2) * _blurred(noise, *[_each(colours, 1.5, 3)] * 2)
    grain /= grain.square().mean((2, 3), keepdim=True).sqrt()
    strength = _each(colours, -3.5, -1.3).exp() * allowed.view(-1, 1, 1, 1)
    return (colours * (1 + strength * grain)).clamp(0, 1)


def _paint(colours: Tensor, allowed: Tensor) -> Tensor:
    """Tint what is not greenery green, like a painted wall, a car or a sign."""
    spans = ((0.4, 1.0), (1.05, 1.25), (0.4, 1.05))
    gains = torch.cat([_each(colours, *span) for span in spans], 1)
    grey = colours.mean(1, keepdim=True)
    # Smooth green on its own is as likely to be a lawn, so only patches with edges are painted.
    has_edges = (grey - grey.mean((2, 3), keepdim=True)).abs().mean((1, 2, 3)) > 0.07
    return torch.where((allowed & has_edges).view(-1, 1, 1, 1), (grey * gains).clamp(0, 1), colours)


def _refocus(colours: Tensor) -> Tensor:
    """From sharpened to as soft as a view cut from a small panorama."""
    spread = _each(colours, 0.5, 1.5)
    amount = _each(colours, -1, 1.6).clamp(max=1)
    return colours.lerp(_blurred(colours, spread, spread), amount).clamp(0, 1)


def _blurred(planes: Tensor, across: Tensor, down: Tensor) -> Tensor:
    """Blur each patch by its own Gaussians, as two small matrix products."""
    places = torch.arange(planes.shape[-1], device=planes.device)
    distances = (places - places[:, None]).square() / -2
    # The floor keeps denormal numbers, which are very slow, out of the products.
    rows, columns = ((distances / s**2).clamp(min=-20).softmax(-1) for s in (down, across))
    return rows @ planes @ columns.transpose(2, 3)


def _compress(colours: Tensor) -> Tensor:
    """Pass the patches through JPEG, as one strip."""
    strip = (colours * 255).round().byte().permute(0, 2, 3, 1).cpu().numpy()
    quality = int(torch.randint(50, 96, ()))
    # JPEG allows at most 65,500 rows.
    parts = np.array_split(strip, len(strip) // 2000 + 1)
    for part in parts:
        picture = np.ascontiguousarray(part[..., ::-1]).reshape(-1, *part.shape[2:])
        _, data = cv2.imencode(".jpg", picture, (cv2.IMWRITE_JPEG_QUALITY, quality))
        part[:] = np.reshape(np.asarray(cv2.imdecode(data, cv2.IMREAD_COLOR)), part.shape)[
            ..., ::-1
        ]
    return torch.from_numpy(strip).to(colours.device).permute(0, 3, 1, 2) / 255


def _each(colours: Tensor, low: float, high: float) -> Tensor:
    return uniform(low, high, len(colours), 1, 1, 1, device=colours.device)


# Learn the first layer's filters in whitened coordinates.
# Neighbouring pixels are nearly equal, so a filter on raw pixels sees little but brightness, and
# takes most of a short training to find texture. Whitening is linear, so it folds into the weights.


_SAMPLE_PATCHES = 2000
# Variance below this, in 0-1 colour, is a camera's own noise and is not amplified.
_NOISE_VARIANCE = 3e-4


class _Whitened(nn.Module):
    def __init__(self, matrix: Tensor) -> None:
        super().__init__()
        self._matrix = matrix

    def forward(self, weight: Tensor) -> Tensor:
        return (weight.flatten(1) @ self._matrix).view(weight.shape)


def whiten_stem(network: PatchNetwork, patches: Pixels) -> None:
    """Parametrise the stem by the statistics of RGB patches [N, 32, 32, 3]."""
    sample = torch.tensor(patches[:: len(patches) // _SAMPLE_PATCHES + 1]).permute(0, 3, 1, 2) / 255
    windows = functional.unfold(sample, network.stem.kernel_size, stride=4)
    variances, axes = torch.linalg.eigh(windows.transpose(0, 1).flatten(1).cov())
    matrix = (axes * (variances + _NOISE_VARIANCE).rsqrt()) @ axes.T
    whitened = _Whitened(matrix.to(network.stem.weight.device))
    parametrize.register_parametrization(network.stem, "weight", whitened)


CURVES_FILE = "training.png"
HISTORY_FILE = "training.csv"


class Epoch(NamedTuple):
    """The figures of held-out patches are None if there are none."""

    epoch: int
    loss: float
    accuracy: float
    held_out_loss: float | None
    held_out_accuracy: float | None

    def __str__(self) -> str:
        text = f"epoch {self.epoch}: loss {self.loss:.3f}, accuracy {self.accuracy:.3f}"
        if self.held_out_loss is None:
            return text
        return f"{text}; held out, {self.held_out_loss:.3f} and {self.held_out_accuracy:.3f}"


def write_curves(epochs: Sequence[Epoch], folder: Path) -> None:
    with (folder / HISTORY_FILE).open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([Epoch._fields, *epochs])
    figure = Figure((9, 3.5), layout="constrained")
    numbers = [epoch.epoch for epoch in epochs]
    for axes, measure in zip(figure.subplots(1, 2), ("accuracy", "loss"), strict=True):
        for label, field in (("training", measure), ("held-out photos", f"held_out_{measure}")):
            values = [getattr(epoch, field) for epoch in epochs]
            if None not in values:
                axes.plot(numbers, values, marker=".", label=label)
        axes.set(xlabel="Epoch", title=f"{measure.capitalize()} on patches")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.grid(alpha=0.3)
        axes.legend(frameon=False)
    figure.savefig(folder / CURVES_FILE, dpi=110)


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
