"""Train the greenery network, from photos on disk to a model folder."""

import logging
import math
import shutil
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from greenview.errors import InputError
from greenview.models.classes import MASK_CODES, Classes, channel_for, channels_of
from greenview.models.folder import SEGMENTER, ModelFolder, open_model, read_terms
from greenview.models.greenery.networks import GreeneryNetwork, load_segmenter
from greenview.models.torch_runtime import sum_channels
from greenview.options import FilePath
from greenview.training.balancing import balance_channels
from greenview.training.card import (
    NOTHING_HELD_OUT,
    made_by,
    markdown_table,
    settings_table,
    write_card,
)
from greenview.training.convolutions import quick_convolutions
from greenview.training.export import round_weights, write_model
from greenview.training.files import make_empty_folder
from greenview.training.greenery import teacher
from greenview.training.greenery.crops import Cropper
from greenview.training.greenery.evaluation import evaluate_examples, tabulate_judgements
from greenview.training.greenery.labelled import (
    Example,
    Judgement,
    by_source,
    find_labelled,
    find_unlabelled,
    hold_out,
    read_codes,
    read_judgements,
    short_name,
)
from greenview.training.greenery.metrics import as_table
from greenview.training.greenery.photos import Array, load_photos
from greenview.training.loop import (
    CHECKPOINT_FILE,
    Checkpoint,
    choose_device,
    fit_random_batches,
    mixed_precision,
)
from greenview.training.recipe import Recipe
from greenview.training.soap import Soap

_log = logging.getLogger(__name__)

WITH_LEAF_STATE: Classes = ("other", "tree", "grass", "sky", "building", "ground", "dormant")
WITHOUT_LEAF_STATE: Classes = ("other", "greenery", "sky", "building", "ground")

# Heights and widths in short sides. Wide crops teach what a wide photo's middle looks like, where
# no padding is within the network's reach.
CROP_SHAPES = ((0.8, 0.8), (0.6, 1.1))
_FEATURES_FOLDER = "teacher-features"
_STEPS_PER_CHECKPOINT = 500
_SETTLING_SHARE = 0.02
_CALIBRATION_BATCHES, _CALIBRATION_BATCH_SIZE = 32, 4
_LEAF_WEIGHT = 1.5


def train_greenery(
    data: FilePath,
    out: FilePath,
    recipe: Recipe | None = None,
    unlabelled: Sequence[FilePath] = (),
    *,
    judgements: FilePath | None = None,
    cache: FilePath | None = None,
    resume: bool = False,
) -> ModelFolder:
    """Train on a labelled set and, with a teacher, on unlabelled photos and judged points too.

    The model tells trees, grass and dormant plants apart if anything says what is in leaf.
    """
    data, out, recipe = Path(data), Path(out), recipe or Recipe()
    labelled, validation = hold_out(find_labelled(data), recipe.validation_share)
    extra = [example for folder in unlabelled for example in find_unlabelled(Path(folder))]
    given = [*labelled, *validation, *extra]
    points = _points_on(given, Path(judgements)) if judgements else []
    apart = {point.photo for point in points if point.held_out}
    examples = [example for example in labelled + extra if short_name(example.image) not in apart]
    _check_sources(recipe, examples, needs_teacher=bool(extra or points or cache))
    start = open_segmenter(recipe.start) if recipe.start else None
    device = choose_device(recipe.device)
    file, folder = out / CHECKPOINT_FILE, Path(cache or out / _FEATURES_FOLDER)
    if not (resume and (file.exists() or (out / _FEATURES_FOLDER).exists())):
        make_empty_folder(out)

    torch.manual_seed(recipe.seed)
    classes = _classes_for(labelled, points)
    _log.info("reading %d photos, for the classes %s", len(examples), ", ".join(classes))
    photos = load_photos(examples, classes, recipe.short_side)
    if recipe.teacher:
        tokens = teacher.Features(recipe, folder, device).of(photos)
        # Again, so that the labels are the same whether or not the features were kept.
        torch.manual_seed(recipe.seed)
        teacher.relabel(photos, tokens, points, classes, recipe, start)
        del tokens
        if cache:
            teacher.write_labels(photos, classes, folder / recipe.teacher / "labelled")
    network = first_network(classes, start, recipe).to(device)
    cropper = Cropper(photos, classes, recipe.weights, recipe.short_side)
    settings = {name: getattr(recipe, name) for name in ("steps", "batch_size", "start")}
    settings |= {"classes": classes, "pictures": len(examples)}
    checkpoint = Checkpoint(file, settings, resume and file.exists())
    model = fit_and_write(network, cropper, recipe, CROP_SHAPES, out, checkpoint)
    file.unlink()
    if recipe.teacher and not cache:
        shutil.rmtree(folder)

    sections = _describe(examples, recipe, start)
    metrics = evaluate_examples(validation, model) if validation else {}
    sections["Validation"] = markdown_table(as_table(metrics)) if metrics else NOTHING_HELD_OUT
    if held := [point for point in points if point.held_out]:
        sections["Held-out points"] = markdown_table(tabulate_judgements(held, given, model))
    write_card(out, "Greenery model", made_by("greenery"), sections)
    return model


def open_segmenter(name: str) -> ModelFolder:
    if (model := open_model(name)).kind != SEGMENTER:
        raise InputError(f'--from takes default or a model from `train greenery`, not "{name}".')
    return model


def inherited_terms(start: ModelFolder) -> str:
    return (
        "The terms of its training photos apply, and those of the model that it started from: "
        f"{read_terms(start) or 'not stated.'}"
    )


def check_source_names(recipe: Recipe, examples: Sequence[Example]) -> None:
    sources = {example.source for example in examples}
    if unknown := {*recipe.weights, *recipe.noisy} - sources:
        raise InputError(f'No source "{min(unknown)}"; there are {", ".join(sorted(sources))}.')


def _check_sources(recipe: Recipe, examples: list[Example], needs_teacher: bool) -> None:
    if recipe.teacher:
        teacher.check_teacher(recipe.teacher)
    elif needs_teacher or recipe.noisy:
        raise InputError("--unlabelled, --noisy, --judgements and --cache need a --teacher.")
    check_source_names(recipe, examples)
    if {example.source for example in examples if example.labels} <= set(recipe.noisy):
        raise InputError("Every labelled source is --noisy; the teacher needs one to trust.")


def _points_on(examples: Sequence[Example], file: Path) -> list[Judgement]:
    judgements, names = read_judgements(file), {short_name(e.image) for e in examples}
    points = [point for point in judgements if point.photo in names]
    if not points:
        raise InputError(
            f"{file} judges none of these photos. Name each with its folder, as in {min(names)}."
        )
    if absent := len(judgements) - len(points):
        _log.warning("%d of the points in %s are on photos that were not given.", absent, file)
    return points


def _classes_for(labelled: Sequence[Example], points: Sequence[Judgement]) -> Classes:
    known = points or any(MASK_CODES["dormant"] in read_codes(example) for example in labelled)
    return WITH_LEAF_STATE if known else WITHOUT_LEAF_STATE


def first_network(classes: Classes, start: ModelFolder | None, recipe: Recipe) -> GreeneryNetwork:
    """Give a new network, or a trained one in which each new class begins as its nearest old."""
    if start is None:
        return GreeneryNetwork(classes, recipe.pretrained)
    trained = load_segmenter(start)
    network, weights = GreeneryNetwork(classes, quick=trained.quick), trained.state_dict()
    names = ["tree" if n == "dormant" and n not in start.classes else n for n in classes]
    nearest = [channel_for(name, start.classes) for name in names]
    for key in ("classify.weight", "classify.bias"):
        weights[key] = weights[key].unflatten(0, (-1, 4))[nearest].flatten(0, 1)
    network.load_state_dict(weights)
    return network


def _describe(examples: list[Example], recipe: Recipe, start: ModelFolder | None) -> dict[str, str]:
    def origin(example: Example) -> str:
        if example.labels is None or example.source in recipe.noisy:
            return "model-labelled"
        return "as given, blended with the teacher's" if recipe.teacher else "as given"

    rows = [(source, len(own), origin(own[0])) for source, own in by_source(examples).items()]
    return {
        **({"Terms": inherited_terms(start)} if start else {}),
        "Data": markdown_table([("Source", "Photos", "Labels"), *rows]),
        "Settings": settings_table(asdict(recipe)),
    }


def fit_and_write(
    network: GreeneryNetwork,
    cropper: Cropper,
    recipe: Recipe,
    crop_shapes: Sequence[tuple[float, float]],
    out: Path,
    checkpoint: Checkpoint | None = None,
) -> ModelFolder:
    """Train on varied crops, ready the weights for 8 bits, let them settle, and write them."""
    network.to(memory_format=torch.channels_last)
    device, side = network.classify.weight.device, recipe.short_side

    def batch(count: int, height: int, width: int) -> tuple[Array, Array]:
        # Seeded by PyTorch, whose state a checkpoint holds.
        rng = np.random.default_rng(int(torch.randint(2**62, ())))
        return cropper.batch(rng, count, height, width)

    def loss(*shape: float) -> Tensor:
        arrays = batch(recipe.batch_size, *map(recipe.crop_side, shape))
        pixels, targets = (torch.from_numpy(array).to(device) for array in arrays)
        with mixed_precision(device, on_cpu=True):
            logits = network(pixels)
        return segmentation_loss(logits, targets, network.classes)

    losses = [partial(loss, *shape) for shape in crop_shapes]
    rate, steps = recipe.learning_rate, recipe.steps
    epochs = max(10, steps // _STEPS_PER_CHECKPOINT)
    with quick_convolutions(network, trained=bool(recipe.start)):
        fit_random_batches("network", network, rate, losses, steps, None, checkpoint, epochs, Soap)
        calibration = [
            batch(_CALIBRATION_BATCH_SIZE, side, side)[0] for _ in range(_CALIBRATION_BATCHES)
        ]
        balance_channels(network, torch.from_numpy(np.concatenate(calibration[::4])).to(device))
        round_weights(network)
        settling = math.ceil(_SETTLING_SHARE * steps)
        fit_random_batches("rounded network", network, rate / 10, losses, settling)
    _log.info("exporting")
    return write_model(network, calibration, out, SEGMENTER, side, network.classes)


def segmentation_loss(logits: Tensor, targets: Tensor, classes: Classes) -> Tensor:
    """Ask in turn whether it is a plant, whether that is in leaf, and whether that is a tree.

    A group answers with its highest logit, so the likeliest class is the answer to all three, and
    doubt about a plant's kind never loses it to a wall. A question that the targets leave open
    adds nothing. The first counts twice, and one minus the plants' soft IoU is added too.
    """
    logits = logits.float().contiguous()
    green, dormant = channels_of("greenery", classes), channels_of("dormant", classes)
    rest = [at for at in range(len(classes)) if at not in green + dormant]
    room = (1 - sum_channels(targets, rest)).clamp(min=0)

    def share(channels: list[int]) -> Tensor:
        return sum_channels(targets, channels).minimum(room)

    def highest(channels: list[int]) -> Tensor:
        return logits[:, channels].amax(1, keepdim=True)

    def choice(first: list[int], second: list[int]) -> Tensor | float:
        if not (first and second):
            return 0.0
        lead, either = highest(first) - highest(second), share(first + second)
        only_first, only_second = either - share(second), either - share(first)
        return ((only_first + only_second) * functional.softplus(lead) - only_first * lead).sum()

    plants = share(green + dormant)
    wanted = torch.cat([plants, targets[:, rest]], 1)
    log_chances = torch.cat([highest(green + dormant), logits[:, rest]], 1).log_softmax(1)
    entropy = -(wanted * log_chances).sum()
    entropy += _LEAF_WEIGHT * choice(green, dormant) + choice(green[:1], green[1:])
    known = wanted.sum(1, keepdim=True)
    no_plant = log_chances[:, 1:].logsumexp(1, keepdim=True)
    entropy -= (plants * log_chances[:, :1] + (known - plants) * no_plant).sum()
    found = log_chances[:, :1].exp() * known
    missed = (found - plants).abs().sum() / found.maximum(plants).sum().clamp(min=1)
    return entropy / known.sum().clamp(min=1) + missed
