"""Train the greenery network, from photos on disk to a model folder.

A large teacher may first learn from the labels, and then label every photo for the small network.
"""

import logging
import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from greenview.errors import InputError
from greenview.models.classes import Classes, channels_of, classes_fault
from greenview.models.folder import OUTPUT_STRIDE, SEGMENTER, ModelFolder, open_model
from greenview.models.greenery.networks import GreeneryNetwork
from greenview.models.torch_runtime import conv_norm, create_encoder, sum_channels
from greenview.options import FilePath
from greenview.training.augment import as_rgbx
from greenview.training.card import (
    NOTHING_HELD_OUT,
    made_by,
    markdown_table,
    settings_table,
    write_card,
)
from greenview.training.export import round_weights, write_model
from greenview.training.files import make_empty_folder
from greenview.training.greenery.augment import augment
from greenview.training.greenery.evaluation import evaluate_examples
from greenview.training.greenery.labelled import (
    Example,
    by_source,
    find_labelled,
    find_unlabelled,
    hold_out,
)
from greenview.training.greenery.metrics import as_table
from greenview.training.greenery.photos import Photo, PhotoBank, load_photos, network_input
from greenview.training.loop import choose_device, fit_random_batches, mixed_precision
from greenview.training.recipe import Recipe

_log = logging.getLogger(__name__)
# Heights and widths in short sides. Wide crops teach what a wide photo's middle looks like, where
# no padding is within the network's reach.
_CROP_SHAPES = ((0.9, 0.9), (0.6, 1.4))
_SETTLING_SHARE = 0.02
_CALIBRATION_BATCHES, _CALIBRATION_BATCH_SIZE = 32, 4

_PIXELS_PER_TOKEN = 8
_LAYERS_READ = 4
_WIDTH = 192
_HEAD_RATE, _TOP_BLOCK_RATE, _RATE_DECAY_PER_BLOCK = 1e-3, 6e-5, 0.85
# Zoom and mirroring of the passes whose mean is a photo's label.
_PASSES = ((1.0, False), (1.4, True))
_LABELLING_BATCH = 16


def train_greenery(
    data: FilePath,
    out: FilePath,
    recipe: Recipe | None = None,
    unlabelled: Sequence[FilePath] = (),
    *,
    classes: Sequence[str] = (),
) -> ModelFolder:
    """Train on a labelled set and, with a teacher, on folders of unlabelled photos too.

    `classes` are the new model's, in order. By default they are those of the shipped model.
    """
    classes = tuple(classes) or open_model("default").classes
    if fault := classes_fault(classes):
        raise InputError(f"Cannot train such a model: {fault}.")
    data, out, recipe = Path(data), Path(out), recipe or Recipe()
    labelled, validation = hold_out(find_labelled(data), recipe.validation_share)
    extra = [example for folder in unlabelled for example in find_unlabelled(Path(folder))]
    _check_sources(recipe, labelled, extra)
    device = choose_device(recipe.device)
    make_empty_folder(out)

    torch.manual_seed(recipe.seed)
    bank = _prepare_bank(labelled, extra, classes, recipe, device)
    network = GreeneryNetwork(classes, recipe.pretrained).to(device)
    model = fit_and_write(network, bank, recipe, _CROP_SHAPES, augment, out)
    metrics = evaluate_examples(validation, model) if validation else {}
    data_rows = [
        (source, len(group), _origin_of_labels(group[0], recipe))
        for source, group in by_source(labelled + extra).items()
    ]
    sections = {
        "Data": markdown_table([("Source", "Photos", "Labels"), *data_rows]),
        "Settings": settings_table(asdict(recipe)),
        "Validation": markdown_table(as_table(metrics)) if metrics else NOTHING_HELD_OUT,
    }
    write_card(out, "Greenery model", made_by("greenery"), sections)
    return model


def _origin_of_labels(example: Example, recipe: Recipe) -> str:
    if example.labels is None or example.source in recipe.noisy:
        return "model-labelled"
    return "as given" if recipe.teacher is None else "half as given, half model-labelled"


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
    labelled: list[Example],
    extra: list[Example],
    classes: Classes,
    recipe: Recipe,
    device: torch.device,
) -> PhotoBank:
    _log.info("reading %d labelled and %d unlabelled photos", len(labelled), len(extra))
    photos = load_photos(labelled, classes, recipe.short_side, device)
    others = load_photos(extra, classes, recipe.short_side, device)
    if recipe.teacher is not None:
        teacher = train_teacher(recipe.teacher, photos, classes, recipe)
        _log.info("labelling with the teacher")
        relabel(teacher, photos + others, recipe)
    return PhotoBank(photos + others, recipe.weights, recipe.short_side)


def fit_and_write(
    network: GreeneryNetwork,
    bank: PhotoBank,
    recipe: Recipe,
    crop_shapes: Sequence[tuple[float, float]],
    vary: Callable[[Tensor, Tensor, Classes], tuple[Tensor, Tensor]],
    out: Path,
) -> ModelFolder:
    """Train on varied crops, round the weights, let the rest settle, and write the folder."""
    network.to(memory_format=torch.channels_last)
    side = recipe.short_side

    def batch(count: int, height: int, width: int) -> tuple[Tensor, Tensor]:
        colours, targets = vary(*bank.crops(count, height, width)[:2], network.classes)
        return as_rgbx(colours), targets

    def loss(height: float, width: float) -> Tensor:
        pixels, targets = batch(recipe.batch_size, *map(recipe.crop_side, (height, width)))
        with mixed_precision(bank.device):
            logits = network(pixels)
        return segmentation_loss(logits, targets, network.classes)

    losses = [partial(loss, *shape) for shape in crop_shapes]
    fit_random_batches("network", network, recipe.learning_rate, losses, recipe.steps)
    round_weights(network)
    settling = math.ceil(_SETTLING_SHARE * recipe.steps)
    fit_random_batches("rounded network", network, recipe.learning_rate / 10, losses, settling)
    _log.info("exporting")
    calibration = [
        batch(_CALIBRATION_BATCH_SIZE, side, side)[0].cpu().numpy()
        for _ in range(_CALIBRATION_BATCHES)
    ]
    return write_model(network, calibration, out, SEGMENTER, side, network.classes)


def segmentation_loss(logits: Tensor, targets: Tensor, classes: Classes) -> Tensor:
    """Cross-entropy against soft targets, plus one minus greenery's soft IoU.

    Pixels whose targets are all zero are unlabelled, and add nothing to either term.
    """
    targets = functional.avg_pool2d(targets, OUTPUT_STRIDE)
    known = targets.sum(1)
    log_chances = logits.float().log_softmax(1)
    entropy = -(targets * log_chances).sum() / known.sum().clamp(min=1)
    greenery = channels_of("greenery", classes)
    found = sum_channels(log_chances.exp(), greenery) * known[:, None]
    wanted = sum_channels(targets, greenery)
    return entropy + (found - wanted).abs().sum() / found.maximum(wanted).sum().clamp(min=1)


class Teacher(nn.Module):
    """A vision transformer with the small network's input and output, and two classifiers.

    Noisy sources train a classifier of their own, so they shape the features while their faults
    stay out of the classifier that labels.
    """

    def __init__(self, name: str, classes: Classes, pretrained: bool) -> None:
        super().__init__()
        if not (timm.is_model(name) and name.startswith("vit_")):
            raise InputError(f'The teacher "{name}" is not one of timm\'s vit_* models.')
        encoder = create_encoder(name, pretrained, dynamic_img_size=True, num_classes=0)
        self.encoder = encoder
        settings = encoder.pretrained_cfg
        self.mean = nn.Buffer(255 * torch.tensor(settings["mean"]).view(1, 3, 1, 1))
        self.deviation = nn.Buffer(255 * torch.tensor(settings["std"]).view(1, 3, 1, 1))
        self.from_tokens = nn.Sequential(
            conv_norm(_LAYERS_READ * encoder.embed_dim, 4 * _WIDTH), nn.PixelShuffle(2)
        )
        self.from_pixels = nn.Sequential(
            conv_norm(3, 32, 3, 2), nn.ReLU(), conv_norm(32, _WIDTH, 3, 2)
        )
        self.mix = nn.Sequential(nn.ReLU(), conv_norm(_WIDTH, _WIDTH, 3), nn.ReLU())
        self.classify = nn.Conv2d(_WIDTH, len(classes), 3, padding=1)
        self.classify_noisy = nn.Conv2d(_WIDTH, len(classes), 3, padding=1)

    def forward(self, pixels: Tensor, noisy: Tensor | None = None) -> Tensor:
        planes = (pixels[..., :3].permute(0, 3, 1, 2) - self.mean) / self.deviation
        patch = self.encoder.patch_embed.patch_size[0]
        size = [side // _PIXELS_PER_TOKEN * patch for side in planes.shape[2:]]
        depth = len(self.encoder.blocks)
        layers = self.encoder.forward_intermediates(
            functional.interpolate(planes, size, mode="bilinear"),
            indices=[depth * (part + 1) // _LAYERS_READ - 1 for part in range(_LAYERS_READ)],
            norm=True,
            intermediates_only=True,
        )
        features = self.mix(self.from_tokens(torch.cat(layers, 1)) + self.from_pixels(planes))
        logits: Tensor = self.classify(features)
        if noisy is None:
            return logits
        return torch.where(noisy.view(-1, 1, 1, 1), self.classify_noisy(features), logits)

    def rates(self) -> Iterator[tuple[nn.Parameter, float]]:
        """Early blocks learn slowest, to keep what pretraining taught about unseen places."""
        for height, block in enumerate(reversed(self.encoder.blocks)):
            rate = _TOP_BLOCK_RATE * _RATE_DECAY_PER_BLOCK**height
            yield from ((parameter, rate) for parameter in block.parameters())
        for part in self.children():
            if part is not self.encoder:
                yield from ((parameter, _HEAD_RATE) for parameter in part.parameters())


def train_teacher(name: str, photos: Sequence[Photo], classes: Classes, recipe: Recipe) -> Teacher:
    bank = PhotoBank(photos, recipe.weights, recipe.short_side)
    noisy = torch.tensor([photo.source in recipe.noisy for photo in photos], device=bank.device)
    teacher = Teacher(name, classes, recipe.pretrained).to(bank.device).requires_grad_(False)
    for parameter, _ in teacher.rates():
        parameter.requires_grad_(True)
    side = recipe.crop_side(0.8)

    def loss() -> Tensor:
        colours, targets, chosen = bank.crops(recipe.teacher_batch_size, side, side)
        colours, targets = augment(colours, targets, classes, strength=0.5)
        with mixed_precision(bank.device):
            logits = teacher(as_rgbx(colours), noisy[chosen])
        return segmentation_loss(logits, targets, classes)

    fit_random_batches("teacher", teacher, teacher.rates(), [loss], recipe.teacher_steps)
    return teacher


@torch.no_grad()
def relabel(teacher: nn.Module, photos: Sequence[Photo], recipe: Recipe) -> None:
    """Replace each photo's targets by the teacher's, blended evenly with any trusted labels."""
    of_shape = defaultdict(list)
    for photo in photos:
        of_shape[photo.pixels.shape].append(photo)
    for group in of_shape.values():
        for start in range(0, len(group), _LABELLING_BATCH):
            batch = group[start : start + _LABELLING_BATCH]
            chances = _chances(teacher, torch.stack([p.pixels for p in batch]), recipe.short_side)
            for photo, taught in zip(batch, chances, strict=True):
                trusted = photo.targets * (0.0 if photo.source in recipe.noisy else 0.5)
                share = 255 - trusted.sum(-1, keepdim=True)
                photo.targets = (trusted + share * taught).round().byte()


def _chances(teacher: nn.Module, pixels: Tensor, short_side: int) -> Tensor:
    passes = []
    for zoom, mirrored in _PASSES:
        scaled = network_input(pixels, round(short_side * zoom))
        with mixed_precision(pixels.device):
            logits = teacher(scaled.flip(2)).flip(3) if mirrored else teacher(scaled)
        logits = functional.interpolate(logits.float(), pixels.shape[1:3], mode="bilinear")
        passes.append(logits.softmax(1))
    return torch.stack(passes).mean(0).permute(0, 2, 3, 1)
