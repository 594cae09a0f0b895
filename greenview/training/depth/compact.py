"""Train the compact depth network, from sets on disk to a model folder."""

import logging
import math
import tempfile
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from itertools import groupby
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from greenview.errors import InputError, ModelError
from greenview.models.depth import open_depth, open_depth_model
from greenview.models.depth.contract import COMPACT, Segmenter
from greenview.models.depth.estimator import open_segmenter
from greenview.models.depth.networks import DepthNetwork
from greenview.models.folder import FIRST_GREENERY, ModelFolder, add_helper, open_model
from greenview.models.greenery.networks import load_network
from greenview.models.torch_runtime import with_weights
from greenview.options import FilePath
from greenview.training.balancing import balance_channels
from greenview.training.card import NOTHING_HELD_OUT, markdown_table
from greenview.training.convolutions import quick_convolutions
from greenview.training.depth import teacher
from greenview.training.depth.batches import Batches, depth_loss
from greenview.training.depth.evaluation import as_table, evaluate_examples
from greenview.training.depth.examples import (
    Example,
    Scene,
    Selection,
    is_rendered_set,
    labelled_scene,
    read_measured,
    read_rendered,
)
from greenview.training.depth.export import write_compact, write_depth_card
from greenview.training.export import round_weights
from greenview.training.files import load_all, make_empty_folder
from greenview.training.greenery.teacher import Features, check_teacher
from greenview.training.loop import CHECKPOINT_FILE, Checkpoint, fit_random_batches, mixed_precision
from greenview.training.recipe import CompactRecipe, Recipe
from greenview.training.soap import Soap

# Of a new network's canvas. A taller one is more accurate, and slower to learn from nothing.
HEIGHT = 256
RENDERED, MEASURED = "rendered panoramas", "photos with measured depth"
TAUGHT, COLLAGES = "photos that the teacher labelled", "collages of those"
# Each kind's share of the views, if all are there. The teacher's sets split theirs evenly.
SHARES = {RENDERED: 0.25, MEASURED: 0.27, TAUGHT: 0.42, COLLAGES: 0.06}
# Of the steps: more for a new decoder beforehand, and for the rounded network afterwards.
_FIRST_SHARE, _SETTLING_SHARE = 0.08, 0.02
_SOAP_SLOWING = 10
_CALIBRATION_VIEWS = 48
_log = logging.getLogger(__name__)


def train_compact(
    sets: Sequence[Path],
    out: Path,
    recipe: CompactRecipe,
    cache: FilePath | None = None,
    resume: bool = False,
) -> ModelFolder:
    """Train on the CPU. `cache` keeps the teacher's features for another training."""
    examples, validation = _split_sets(sets, recipe)
    torch.manual_seed(recipe.seed)
    rng = np.random.default_rng(recipe.seed)
    network, greenery = first_network(recipe)
    segmenter = open_segmenter(greenery, "cpu")
    # A network finds the horizon by its place on the canvas, so another height must be learned.
    height = recipe.side or (open_depth_model(recipe.start).short_side if recipe.start else HEIGHT)
    _log.info("reading %d pictures", len(examples))
    known = load_all(partial(labelled_scene, height=height), [e for e in examples if e.has_depth])
    scenes = {
        RENDERED: [[scene for scene in known if not scene.lens]],
        MEASURED: [[scene for scene in known if scene.lens]],
    }
    file = out / CHECKPOINT_FILE
    settings = {**asdict(recipe), "pictures": len(examples)}
    checkpoint = Checkpoint(file, settings, resume and file.exists())
    if checkpoint.resume:
        # Other settings are refused now, and not after the teacher has learned again.
        checkpoint.read()
    else:
        make_empty_folder(out)
    if recipe.teacher:
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(cache or scratch).expanduser()
            scenes |= _taught_scenes(examples, segmenter, recipe, height, folder, rng)
    groups = [(SHARES[kind] / len(its), one) for kind, its in scenes.items() for one in its if one]
    batches = Batches(groups, height, segmenter, network, rng, recipe.views)
    typical = [batches.inputs()[0] for _ in range(min(_CALIBRATION_VIEWS, recipe.views))]
    balance_channels(network, torch.cat([each.pixels for each in typical[:8]]))
    fit_network(network, batches, recipe, checkpoint)

    _log.info("exporting")
    add_helper(out, greenery)
    model = write_compact(network, typical, out)
    file.unlink()
    estimator = open_depth(model, greenery)
    metrics = {name: evaluate_examples(x, estimator) for name, x in validation.items() if x}
    table = markdown_table(as_table(metrics)) if metrics else NOTHING_HELD_OUT
    counts = {kind: sum(map(len, its)) for kind, its in scenes.items()}
    write_depth_card(out, "depth --network compact", counts, recipe, table)
    return model


def fit_network(
    network: DepthNetwork, batches: Batches, recipe: CompactRecipe, checkpoint: Checkpoint
) -> None:
    def loss() -> Tensor:
        *early, classes, camera, true_m = batches.draw(recipe.batch_size)
        with mixed_precision(camera.device, on_cpu=True):
            log_depth = network.decoder(*network.encoder.late(*early), classes, camera)
        return depth_loss(log_depth, true_m)

    rate, steps = recipe.learning_rate, recipe.steps
    if recipe.start is None and not checkpoint.resume:
        # A decoder that knows nothing yet would undo what the encoder knows.
        network.encoder.requires_grad_(False)
        fit_random_batches(
            "decoder", network.decoder, rate, [loss], math.ceil(_FIRST_SHARE * steps)
        )
    network.requires_grad_().encoder.early_layers.requires_grad_(False)
    # Statistics that move with each batch's mix of views would leave the scale unsure.
    with quick_convolutions(network, trained=True):
        slower = rate / _SOAP_SLOWING
        fit_random_batches("network", network, slower, [loss], steps, None, checkpoint, method=Soap)
        round_weights(network)
        settling = math.ceil(_SETTLING_SHARE * steps)
        fit_random_batches("rounded network", network, rate / 40, [loss], settling)


def _taught_scenes(
    examples: Sequence[Example],
    segmenter: Segmenter,
    recipe: CompactRecipe,
    height: int,
    cache: Path,
    rng: Generator,
) -> dict[str, list[list[Scene]]]:
    features = Features(Recipe(teacher=recipe.teacher), cache, torch.device("cpu"))
    lessons = teacher.cut_lessons([e for e in examples if e.has_depth], features, rng)
    head = teacher.train_head(lessons, recipe.teacher_steps)
    unlabelled = groupby((e for e in examples if not e.has_depth), lambda e: e.image.parent)
    sets = [list(teacher.teach(list(some), head, features, segmenter)) for _, some in unlabelled]
    photos = [photo for taught in sets for photo, _ in taught]
    return {
        TAUGHT: [
            [teacher.taught_scene([photo], height_m, height) for photo, height_m in taught]
            for taught in sets
        ],
        COLLAGES: [list(teacher.collages(photos, height, rng))],
    }


def _split_sets(
    sets: Sequence[Path], recipe: CompactRecipe
) -> tuple[list[Example], dict[str, list[Example]]]:
    """Give the examples to train on, and those held out: the last photos of a measured set."""
    training: list[Example] = []
    held: dict[str, list[Example]] = {"rendered": [], "measured": []}
    for folder in sets:
        if is_rendered_set(folder):
            training += read_rendered(folder, Selection("train"))
            held["rendered"] += read_rendered(folder, Selection("validation"))
            continue
        photos = read_measured(folder)
        if not (photos[0].has_depth or recipe.teacher):
            raise InputError(f"{folder} has no depth/. Give --teacher to have its photos labelled.")
        kept = len(photos) - math.floor(recipe.validation_share * len(photos) * photos[0].has_depth)
        training += photos[:kept]
        held["measured"] += photos[kept:]
    if recipe.teacher:
        check_teacher(recipe.teacher)
        if all(example.has_depth for example in training):
            raise InputError("--teacher has nothing to label. Add a set of photos without depth/.")
    return training, held


def first_network(recipe: CompactRecipe) -> tuple[DepthNetwork, ModelFolder]:
    """Give the network to train, and the greenery model whose classes it reads."""
    if recipe.start is None:
        greenery = open_model("default")
        network = DepthNetwork(greenery.classes)
        # The default network's first layer is not the encoder's.
        network.encoder.copy(load_network(open_model(str(FIRST_GREENERY))))
    else:
        folder = open_depth_model(recipe.start)
        if folder.kind != COMPACT:
            raise ModelError(f'Cannot go on from "{recipe.start}", which is not a compact model.')
        network = with_weights(DepthNetwork(folder.classes), folder)
        greenery = folder.helpers["greenery"]
    network.eval().to(memory_format=torch.channels_last)
    return network, greenery
