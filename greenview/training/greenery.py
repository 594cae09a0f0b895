"""Train the greenery network, from photos on disk to a model folder."""

import logging
import math
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import torch
from torch import Tensor, nn

from greenview.errors import InputError
from greenview.models.folder import CARD_FILE, ModelFolder
from greenview.models.network import GreeneryNetwork
from greenview.training.augment import augment
from greenview.training.card import describe_training
from greenview.training.evaluation import evaluate_examples
from greenview.training.export import round_weights, write_model
from greenview.training.fitting import fit, mixed_precision, segmentation_loss
from greenview.training.labelled import Example, find_labelled, find_unlabelled, hold_out
from greenview.training.photo_bank import PhotoBank
from greenview.training.photos import as_rgbx, load_photos
from greenview.training.recipe import Recipe
from greenview.training.start import choose_device, make_empty_folder
from greenview.training.teacher import relabel, train_teacher

_log = logging.getLogger(__name__)
# Heights and widths in short sides. Wide crops teach what a wide photo's middle looks like, where
# no padding is within the network's reach.
_CROP_SHAPES = ((0.9, 0.9), (0.6, 1.4))
_SETTLING_SHARE = 0.02
_CALIBRATION_BATCHES, _CALIBRATION_BATCH_SIZE = 32, 4


def train_greenery(
    data: Path, out: Path, recipe: Recipe, unlabelled: Sequence[Path] = ()
) -> ModelFolder:
    """Train on a labelled set and, with a teacher, on folders of unlabelled photos too."""
    labelled, validation = hold_out(find_labelled(data), recipe.validation_share)
    extra = [example for folder in unlabelled for example in find_unlabelled(folder)]
    _check_sources(recipe, labelled, extra)
    device = choose_device(recipe.device)
    make_empty_folder(out)

    torch.manual_seed(recipe.seed)
    bank = _prepare_bank(labelled, extra, recipe, device)
    network = _train_network(bank, recipe)
    _log.info("exporting")
    side = recipe.short_side
    calibration = [
        _batch(bank, _CALIBRATION_BATCH_SIZE, side, side)[0].cpu().numpy()
        for _ in range(_CALIBRATION_BATCHES)
    ]
    model = write_model(network, calibration, out, side)
    figures = evaluate_examples(validation, model) if validation else {}
    card = describe_training(recipe, labelled + extra, figures)
    (out / CARD_FILE).write_text(card, encoding="utf-8")
    return model


def _check_sources(recipe: Recipe, labelled: list[Example], extra: list[Example]) -> None:
    if recipe.teacher is None and (extra or recipe.noisy):
        raise InputError("--unlabelled and --noisy need a --teacher to label those photos.")
    sources = {example.source for example in labelled + extra}
    if unknown := {*recipe.weights, *recipe.noisy} - sources:
        raise InputError(f'No source "{min(unknown)}"; there are {", ".join(sorted(sources))}.')
    if {example.source for example in labelled} <= set(recipe.noisy):
        raise InputError("Every labelled source is --noisy; the teacher needs one to trust.")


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


def _batch(bank: PhotoBank, count: int, height: int, width: int) -> tuple[Tensor, Tensor]:
    colours, targets, _ = bank.crops(count, height, width)
    colours, targets = augment(colours, targets)
    return as_rgbx(colours), targets


def _train_network(bank: PhotoBank, recipe: Recipe) -> nn.Module:
    network = GreeneryNetwork(recipe.pretrained).to(bank.device)
    network.to(memory_format=torch.channels_last)

    def loss(height: int, width: int) -> Tensor:
        pixels, targets = _batch(bank, recipe.batch_size, height, width)
        with mixed_precision(bank.device):
            logits = network(pixels)
        return segmentation_loss(logits, targets)

    losses = [partial(loss, *map(recipe.crop_side, shape)) for shape in _CROP_SHAPES]
    rates = [(parameter, recipe.learning_rate) for parameter in network.parameters()]
    fit("network", network, rates, losses, recipe.steps)
    round_weights(network)
    rates = [(parameter, rate / 10) for parameter, rate in rates if parameter.requires_grad]
    fit("rounded network", network, rates, losses, math.ceil(_SETTLING_SHARE * recipe.steps))
    return network
