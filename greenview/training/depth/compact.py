"""Train the compact depth network, from sets on disk to a model folder."""

import logging
import math
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from greenview.errors import InputError, ModelError
from greenview.models.depth import open_depth, open_depth_model
from greenview.models.depth.folder import COMPACT
from greenview.models.depth.maps import FAR_M
from greenview.models.depth.network import DepthNetwork
from greenview.models.depth.torch_networks import load_depth_network
from greenview.models.folder import ModelFolder, open_model
from greenview.models.network import GreeneryNetwork, load_network, with_weights
from greenview.training.depth.adversary import PatchGan
from greenview.training.depth.bank import SceneBank
from greenview.training.depth.card import write_card
from greenview.training.depth.evaluation import evaluate_examples
from greenview.training.depth.examples import (
    Example,
    Selection,
    is_rendered_set,
    read_measured,
    read_rendered,
)
from greenview.training.depth.export import write_compact
from greenview.training.depth.feed import augmented_inputs, found_sky
from greenview.training.depth.losses import depth_loss
from greenview.training.depth.recipes import CompactRecipe
from greenview.training.depth.scenes import (
    Scene,
    find_captures,
    labelled_scene,
    unlabelled_scene,
)
from greenview.training.depth.teacher import DepthTeacher, label_scenes
from greenview.training.export import round_weights
from greenview.training.fitting import fit, mixed_precision
from greenview.training.start import choose_device, make_empty_folder

HEIGHT = 256
_SETTLING_SHARE = 0.04
_CALIBRATION_BATCHES, _CALIBRATION_BATCH = 16, 4
_log = logging.getLogger(__name__)
_TEACHER_HEAD_RATE, _ADVERSARY_RATE, _ADVERSARY_WIDTH = 1e-3, 2e-4, 32


def train_compact(
    sets: Sequence[Path],
    out: Path,
    recipe: CompactRecipe,
    unlabelled: Sequence[Path] = (),
    device: str = "cpu",
) -> ModelFolder:
    """Train on rendered and measured sets and, with a teacher, on unlabelled photos too."""
    if unlabelled and recipe.teacher is None:
        raise InputError("--unlabelled needs a --teacher to label those photos.")
    examples, validation = _split_sets(sets, recipe)
    captures = [(capture, str(path)) for path in unlabelled for capture in find_captures(path)]
    chosen = choose_device(device)
    torch.manual_seed(recipe.seed)
    network = _first_network(recipe)
    make_empty_folder(out)

    _log.info("reading %d labelled and %d unlabelled pictures", len(examples), len(captures))
    with ThreadPoolExecutor() as pool:
        scenes = list(pool.map(partial(labelled_scene, height=HEIGHT), examples))
        others = list(pool.map(lambda c: unlabelled_scene(c[0], HEIGHT, c[1]), captures))
    greenery = _on_device(load_network(open_model("default")), chosen)
    if recipe.teacher is not None:
        scenes += _teach(network, greenery, scenes, others, recipe)
    bank = SceneBank(scenes, HEIGHT, chosen)
    _fit_compact(network, greenery, bank, recipe)

    _log.info("exporting")
    draws = min(_CALIBRATION_BATCHES, recipe.steps)
    typical = [augmented_inputs(bank.draw(_CALIBRATION_BATCH), greenery) for _ in range(draws)]
    model = write_compact(network, typical, out)
    estimator = open_depth(model, open_model("default"))
    figures = {name: evaluate_examples(x, estimator) for name, x in validation.items() if x}
    rendered = sum(example.rendered for example in examples)
    data = {
        "rendered panoramas": rendered,
        "photos with measured depth": len(examples) - rendered,
        "model-labelled captures": len(captures),
    }
    write_card(out, "depth --network compact", data, recipe, figures)
    return model


def _split_sets(
    sets: Sequence[Path], recipe: CompactRecipe
) -> tuple[list[Example], dict[str, list[Example]]]:
    """Give the examples to train on, and those held out: the last photos of a measured set."""
    training: list[Example] = []
    held: dict[str, list[Example]] = {"rendered": [], "measured": []}
    for folder in sets:
        if not is_rendered_set(folder):
            photos = read_measured(folder)
            kept = len(photos) - math.floor(recipe.validation_share * len(photos))
            training += photos[:kept]
            held["measured"] += photos[kept:]
        else:
            training += read_rendered(folder, Selection("train"))
            held["rendered"] += read_rendered(folder, Selection("validation"))
    return training, held


def _fit_compact(
    network: nn.Module, greenery: nn.Module, bank: SceneBank, recipe: CompactRecipe
) -> None:
    rates = [(parameter, recipe.learning_rate) for parameter in network.parameters()]
    _fit("network", network, rates, greenery, bank, recipe, recipe.steps)
    round_weights(network)
    rates = [(parameter, rate / 10) for parameter, rate in rates if parameter.requires_grad]
    steps = math.ceil(_SETTLING_SHARE * recipe.steps)
    _fit("rounded network", network, rates, greenery, bank, recipe, steps)


def _first_network(recipe: CompactRecipe) -> DepthNetwork:
    if recipe.start is None:
        fresh = DepthNetwork()
        fresh.copy_encoder(with_weights(GreeneryNetwork(), open_model("default")))
        return fresh
    folder = open_depth_model(recipe.start)
    if folder.kind != COMPACT:
        raise ModelError(f'Cannot go on from "{recipe.start}", which is not a compact model.')
    network = load_depth_network(folder)
    assert isinstance(network, DepthNetwork)
    return network


def _teach(
    network: DepthNetwork,
    greenery: nn.Module,
    scenes: list[Scene],
    others: list[Scene],
    recipe: CompactRecipe,
) -> list[Scene]:
    """Label the other scenes, and fill in the sparse ones. `network` learns meanwhile."""
    assert recipe.teacher is not None
    bank = SceneBank(scenes, HEIGHT, next(greenery.parameters()).device)
    teacher = DepthTeacher(network, recipe.teacher, recipe.pretrained)
    rates = teacher.rates(_TEACHER_HEAD_RATE)
    _fit("teacher", teacher, rates, greenery, bank, recipe, recipe.teacher_steps)
    _log.info("labelling with the teacher")
    sparse = [scene._replace(source="filled") for scene in scenes if scene.source == "measured"]
    return label_scenes(teacher, greenery, others + sparse, HEIGHT)


def _fit(
    name: str,
    network: nn.Module,
    rates: Iterable[tuple[nn.Parameter, float]],
    greenery: nn.Module,
    bank: SceneBank,
    recipe: CompactRecipe,
    steps: int,
) -> None:
    adversary = PatchGan(_ADVERSARY_WIDTH)
    trained = _on_device(nn.ModuleList([network, adversary]), bank.device)

    def loss() -> Tensor:
        batch = bank.draw(recipe.batch_size)
        inputs = augmented_inputs(batch, greenery)
        with mixed_precision(bank.device):
            log_depth = network(*inputs)
        sky = found_sky(inputs)
        total = depth_loss(log_depth, batch.depth_m, sky)
        if not recipe.adversarial_weight:
            return total
        # Both maps are blank wherever there is nothing to judge, so that gaps give nothing away.
        judged = ~(batch.depth_m[:, :1].isnan() | sky)
        made = functional.interpolate(log_depth[:, :1], judged.shape[2:], mode="bilinear")
        made, true = (
            torch.where(judged, depth.clamp(max=math.log(FAR_M)) - 2, 0)
            for depth in (made, batch.depth_m[:, :1].log())
        )
        colours = (2 * batch.colours - 1) * batch.seen
        with mixed_precision(bank.device):
            contest = adversary.generator_loss(colours, made) + sum(
                adversary.losses(colours, made, true)
            )
        return total + recipe.adversarial_weight * contest

    rates = [*rates, *((parameter, _ADVERSARY_RATE) for parameter in adversary.parameters())]
    fit(name, trained, rates, [loss], steps)


def _on_device(network: nn.Module, device: torch.device) -> nn.Module:
    network.to(device)
    return network.to(memory_format=torch.channels_last)  # type: ignore[call-overload,no-any-return]
