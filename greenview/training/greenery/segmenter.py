"""Train the greenery network, from photos on disk to a model folder."""

import logging
import math
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import torch
from torch import Tensor, nn

from greenview.errors import InputError
from greenview.models.folder import CARD_FILE, ModelFolder
from greenview.models.greenery.networks import GreeneryNetwork
from greenview.options import FilePath
from greenview.training.card import describe_training
from greenview.training.export import round_weights, write_model
from greenview.training.greenery.augment import augment
from greenview.training.greenery.evaluation import evaluate_examples
from greenview.training.greenery.labelled import Example, find_labelled, find_unlabelled, hold_out
from greenview.training.greenery.photos import PhotoBank, as_rgbx, load_photos
from greenview.training.greenery.teacher import relabel, train_teacher
from greenview.training.loop import (
    choose_device,
    fit,
    make_empty_folder,
    mixed_precision,
    segmentation_loss,
)
from greenview.training.recipe import Recipe

_log = logging.getLogger(__name__)
# Heights and widths in short sides. Wide crops teach what a wide photo's middle looks like, where
# no padding is within the network's reach.
_CROP_SHAPES = ((0.9, 0.9), (0.6, 1.4))
_SETTLING_SHARE = 0.02
_CALIBRATION_BATCHES, _CALIBRATION_BATCH_SIZE = 32, 4


def train_greenery(
    data: FilePath, out: FilePath, recipe: Recipe | None = None, unlabelled: Sequence[FilePath] = ()
) -> ModelFolder:
    """Train on a labelled set and, with a teacher, on folders of unlabelled photos too."""
    data, out, recipe = Path(data), Path(out), recipe or Recipe()
    labelled, validation = hold_out(find_labelled(data), recipe.validation_share)
    extra = [example for folder in unlabelled for example in find_unlabelled(Path(folder))]
    _check_sources(recipe, labelled, extra)
    device = choose_device(recipe.device)
    make_empty_folder(out)

    torch.manual_seed(recipe.seed)
    bank = _prepare_bank(labelled, extra, recipe, device)
    network = GreeneryNetwork(recipe.pretrained).to(device)
    model = fit_and_write(network, bank, recipe, _CROP_SHAPES, augment, out)
    figures = evaluate_examples(validation, model) if validation else {}
    card = describe_training(recipe, labelled + extra, figures)
    (out / CARD_FILE).write_text(card, encoding="utf-8")
    return model


def _check_sources(recipe: Recipe, labelled: list[Example], extra: list[Example]) -> None:
    if recipe.teacher is None and (extra or recipe.noisy):
        raise InputError("--unlabelled and --noisy need a --teacher to label those photos.")
    check_source_names(recipe, labelled + extra)
    if {example.source for example in labelled} <= set(recipe.noisy):
        raise InputError("Every labelled source is --noisy; the teacher needs one to trust.")


def check_source_names(recipe: Recipe, examples: Sequence[Example]) -> None:
    sources = {example.source for example in examples}
    if unknown := {*recipe.weights, *recipe.noisy} - sources:
        raise InputError(f'No source "{min(unknown)}"; there are {", ".join(sorted(sources))}.')


def _prepare_bank(
    labelled: list[Example], extra: list[Example], recipe: Recipe, device: torch.device
) -> PhotoBank:
    _log.info("reading %d labelled and %d unlabelled photos", len(labelled), len(extra))
    photos = load_photos(labelled, recipe.short_side, device)
    others = load_photos(extra, recipe.short_side, device)
    if recipe.teacher is not None:
        teacher = train_teacher(recipe.teacher, photos, recipe)
        _log.info("labelling with the teacher")
        relabel(teacher, photos + others, recipe)
    return PhotoBank(photos + others, recipe.weights, recipe.short_side)


def fit_and_write(
    network: nn.Module,
    bank: PhotoBank,
    recipe: Recipe,
    crop_shapes: Sequence[tuple[float, float]],
    vary: Callable[[Tensor, Tensor], tuple[Tensor, Tensor]],
    out: Path,
) -> ModelFolder:
    """Train on varied crops, round the weights, let the rest settle, and write the folder."""
    network.to(memory_format=torch.channels_last)
    side = recipe.short_side

    def batch(count: int, height: int, width: int) -> tuple[Tensor, Tensor]:
        colours, targets = vary(*bank.crops(count, height, width)[:2])
        return as_rgbx(colours), targets

    def loss(height: float, width: float) -> Tensor:
        pixels, targets = batch(recipe.batch_size, *map(recipe.crop_side, (height, width)))
        with mixed_precision(bank.device):
            logits = network(pixels)
        return segmentation_loss(logits, targets)

    def rates(rate: float) -> list[tuple[nn.Parameter, float]]:
        return [(parameter, rate) for parameter in network.parameters() if parameter.requires_grad]

    losses = [partial(loss, *shape) for shape in crop_shapes]
    fit("network", network, rates(recipe.learning_rate), losses, recipe.steps)
    round_weights(network)
    settling = math.ceil(_SETTLING_SHARE * recipe.steps)
    fit("rounded network", network, rates(recipe.learning_rate / 10), losses, settling)
    _log.info("exporting")
    calibration = [
        batch(_CALIBRATION_BATCH_SIZE, side, side)[0].cpu().numpy()
        for _ in range(_CALIBRATION_BATCHES)
    ]
    return write_model(network, calibration, out, side)
