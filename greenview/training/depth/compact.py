"""Train the compact depth network, from sets on disk to a model folder."""

import logging
import math
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import torch
from torch import Tensor, nn

from greenview.errors import ModelError
from greenview.models.depth import open_depth, open_depth_model
from greenview.models.depth.contract import COMPACT
from greenview.models.depth.estimator import open_segmenter
from greenview.models.depth.maps import FAR_M
from greenview.models.depth.networks import Decoder, DepthNetwork
from greenview.models.folder import ModelFolder, add_helper, open_model
from greenview.models.greenery.networks import load_network
from greenview.models.torch_runtime import with_weights
from greenview.training.card import NOTHING_HELD_OUT, markdown_table
from greenview.training.depth.batches import EncodedViews, SceneBank, draw_views, encode_view
from greenview.training.depth.evaluation import as_table, evaluate_examples
from greenview.training.depth.examples import (
    Example,
    Selection,
    is_rendered_set,
    labelled_scene,
    read_measured,
    read_rendered,
)
from greenview.training.depth.export import write_compact, write_depth_card
from greenview.training.export import round_weights
from greenview.training.files import load_all, make_empty_folder
from greenview.training.loop import fit_random_batches
from greenview.training.recipe import CompactRecipe

_BINS, _NEAREST_BIN_M = 10, 2.0
_TRAFFIC_WEIGHT = 3.0
_EDGE_STRIDES, _EDGE_WEIGHT = (2, 6), 0.2

HEIGHT = 256
_CALIBRATION_VIEWS = 48
_log = logging.getLogger(__name__)


def train_compact(sets: Sequence[Path], out: Path, recipe: CompactRecipe) -> ModelFolder:
    """Train the decoder on rendered and measured sets, on the CPU."""
    examples, validation = _split_sets(sets, recipe)
    torch.manual_seed(recipe.seed)
    network, greenery = _first_network(recipe)
    network.eval().to(memory_format=torch.channels_last)
    _log.info("reading %d pictures", len(examples))
    bank = SceneBank(load_all(partial(labelled_scene, height=HEIGHT), examples), HEIGHT)
    make_empty_folder(out)

    _log.info("encoding %d views", recipe.views)
    encode = partial(encode_view, bank, open_segmenter(greenery, "cpu"), network)
    fit_decoder(network.decoder, [encode()[0] for _ in range(recipe.views)], recipe)

    _log.info("exporting")
    typical = [encode()[1] for _ in range(min(_CALIBRATION_VIEWS, recipe.views))]
    add_helper(out, greenery)
    model = write_compact(network, typical, out)
    estimator = open_depth(model, greenery)
    metrics = {name: evaluate_examples(x, estimator) for name, x in validation.items() if x}
    rendered = sum(example.rendered for example in examples)
    data = {"rendered panoramas": rendered, "photos with measured depth": len(examples) - rendered}
    table = markdown_table(as_table(metrics)) if metrics else NOTHING_HELD_OUT
    write_depth_card(out, "depth --network compact", data, recipe, table)
    return model


def fit_decoder(decoder: Decoder, views: Sequence[EncodedViews], recipe: CompactRecipe) -> None:
    def loss(steady: bool) -> Tensor:
        # Statistics that move with each batch's mix of views would leave the scale unsure.
        for layer in decoder.modules():
            if steady and isinstance(layer, nn.BatchNorm2d):
                layer.eval()
        *inputs, true_m = draw_views(views, recipe.batch_size)
        return depth_loss(decoder(*inputs), true_m)

    def phase(name: str, share: float, slowing: float, steady: bool) -> None:
        rate, steps = recipe.learning_rate / slowing, math.ceil(share * recipe.steps)
        fit_random_batches(name, decoder, rate, [partial(loss, steady)], steps)

    phase("decoder", 0.75, 1, steady=False)
    phase("steady decoder", 0.24, 8, steady=True)
    round_weights(decoder)
    phase("rounded decoder", 0.01, 20, steady=True)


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
        else:
            photos = read_measured(folder)
            kept = len(photos) - math.floor(recipe.validation_share * len(photos))
            training += photos[:kept]
            held["measured"] += photos[kept:]
    return training, held


def _first_network(recipe: CompactRecipe) -> tuple[DepthNetwork, ModelFolder]:
    """Give the network to train, and the greenery model whose classes it reads."""
    if recipe.start is None:
        greenery = open_model("default")
        network = DepthNetwork(greenery.classes)
        network.encoder.copy(load_network(greenery))
        return network, greenery
    folder = open_depth_model(recipe.start)
    if folder.kind != COMPACT:
        raise ModelError(f'Cannot go on from "{recipe.start}", which is not a compact model.')
    return with_weights(DepthNetwork(folder.classes), folder), folder.helpers["greenery"]


def depth_loss(log_depth: Tensor, true_m: Tensor) -> Tensor:
    """Give the error in the logarithm of depth, balanced over distance, and in its steps.

    Every picture counts alike, however sparse its points.
    """
    known = ~true_m.isnan()
    truth = true_m.nan_to_num(1.0).log()
    error = log_depth - truth
    # All beyond the limit reads as the limit.
    error = torch.where(true_m >= FAR_M, error.clamp(max=0), error) * known
    # Vehicles fill little of a render, and would be smoothed into the street behind them.
    traffic = torch.where(true_m[:, :1] < 0.8 * true_m[:, 1:], _TRAFFIC_WEIGHT, 1)
    # A relative error: missing a near thing costs more than inventing one.
    relative = torch.where(error > 0, error + 0.5 * error.clamp(max=2).square(), -error)
    loss = _mean_of_pictures(relative, distance_weights(truth, known) * traffic)
    for stride in _EDGE_STRIDES:
        coarse, there = error[..., ::stride, ::stride], known[..., ::stride, ::stride]
        for axis in (2, 3):
            both = there.narrow(axis, 1, there.shape[axis] - 1)
            both = both & there.narrow(axis, 0, there.shape[axis] - 1)
            loss = loss + _EDGE_WEIGHT * _mean_of_pictures(coarse.diff(dim=axis).abs(), both)
    return loss


def distance_weights(log_depth: Tensor, known: Tensor) -> Tensor:
    """Weigh a pixel by one over the root of how many in its picture lie about as far away.

    Most of a panorama is the road within a few metres, which would otherwise decide the loss.
    """
    reach = (log_depth - math.log(_NEAREST_BIN_M)) / math.log(FAR_M / _NEAREST_BIN_M)
    bins = (reach * _BINS).long().clamp(0, _BINS - 1).flatten(1)
    # Counted on a sample, whose stride is odd so that it does not keep to the same columns.
    sample, sampled = bins[:, None, ::7], known.flatten(1)[:, None, ::7]
    counts = ((sample == torch.arange(_BINS, device=bins.device)[:, None]) & sampled).sum(2)
    floor = 1 + 0.01 * counts.sum(1, keepdim=True)
    return (counts + floor).rsqrt().gather(1, bins).view(known.shape) * known


def _mean_of_pictures(values: Tensor, weights: Tensor) -> Tensor:
    axes = (1, 2, 3)
    return ((values * weights).sum(axes) / weights.sum(axes).clamp(min=1e-6)).mean()
