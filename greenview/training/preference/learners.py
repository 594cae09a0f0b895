"""Fitting a method to some of the rated images, by ridge regression or by fine-tuning."""

import logging
import math
from collections.abc import Iterator, Sequence
from copy import deepcopy
from functools import partial
from typing import NamedTuple, Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from greenview.imagery.decoding import Pixels
from greenview.imagery.pictures import Picture
from greenview.models.preference.design import Floats, Head, Method
from greenview.models.preference.networks import Classifier, FrozenFeatures, PreferenceNetwork
from greenview.models.preference.runtime import Inputs, mean_output
from greenview.training.export import round_weights
from greenview.training.loop import Step, Validation, choose_device, fit, mixed_precision
from greenview.training.preference.folds import Fold
from greenview.training.preference.ratings import Indices, Ratings, for_each_capture
from greenview.training.recipe import PreferenceRecipe

# Penalties, as multiples of the number of features.
_PENALTIES = np.logspace(-2, 2, 13)
# A measure counts as this share of all the features, among which it would otherwise be lost.
_MEASURE_SHARE = 0.05
_LEAST_SPREAD = 1e-6

TURNS = 20

# The learning rate at the start, and the batch size.
_PAPER_SETTINGS = {"resnet": (0.05, 200), "ugscnn": (0.12, 50)}
_MOMENTUM = 0.9
_VALIDATION_LOSS = "validation_loss"

_log = logging.getLogger(__name__)


def fit_head(
    features: Floats, measures: Floats, scores: Floats, good: NDArray[np.bool_], parts: Indices
) -> tuple[Head, float]:
    """Give the head and its penalty: the one that best predicts each part from the others."""
    descriptions = np.hstack((features, measures))
    known = np.ma.masked_invalid(descriptions)
    centre, spread = known.mean(axis=0).filled(0), known.std(axis=0).filled(0)
    gains = np.divide(1, spread, out=np.zeros_like(spread), where=spread > _LEAST_SPREAD)
    gains[features.shape[1] :] *= np.sqrt(_MEASURE_SHARE * features.shape[1])
    scaled = np.nan_to_num(descriptions - centre) * gains
    offsets = scores - scores.mean()

    left, singular, right = np.linalg.svd(scaled, full_matrices=False)
    penalty = min(
        _PENALTIES * features.shape[1],
        key=lambda tried: held_out_error(left, singular**2 / (singular**2 + tried), offsets, parts),
    )
    weights = right.T @ (singular / (singular**2 + penalty) * (left.T @ offsets))
    # The cut calls as many images good as the raters did.
    cut = scores.mean() + np.quantile(scaled @ weights, 1 - good.mean())
    head = Head(centre.tolist(), (weights * gains).tolist(), float(scores.mean()), float(cut))
    return head, float(penalty)


def held_out_error(left: Floats, shrinkage: Floats, offsets: Floats, parts: Indices) -> float:
    """Give the squared error of predicting each part from the others, without fitting again.

    For a linear smoother H, a part's held-out residuals are (I − H_pp)⁻¹ times its fitted ones.
    """
    residuals = offsets - left @ (shrinkage * (left.T @ offsets))
    error = 0.0
    for part in np.unique(parts):
        rows = left[parts == part]
        # The second term is the intercept's.
        smoother = (rows * shrinkage) @ rows.T + 1 / len(parts)
        held_out = np.linalg.solve(np.eye(len(rows)) - smoother, residuals[parts == part])
        error += float(held_out @ held_out)
    return error


class RatedViews(NamedTuple):
    """Pixels [N, H, W, 4], each view's class (1 is good), and whether it is a panorama."""

    pixels: Tensor
    classes: Tensor
    panorama: Tensor


def list_copies(panorama: Tensor) -> Tensor:
    """Give (view, turn, mirrored) for the 40 copies of a panorama and the 2 of a flat photo."""
    every = torch.cartesian_prod(*map(torch.arange, (len(panorama), TURNS, 2)))
    return every[panorama[every[:, 0]] | (every[:, 1] == 0)]


def draw_copies(pixels: Tensor, copies: Tensor) -> Tensor:
    width = pixels.shape[2]
    drawn = [
        (pixels[view].flip(1) if mirrored else pixels[view]).roll(round(turn * width / TURNS), 1)
        for view, turn, mirrored in copies.tolist()
    ]
    return torch.stack(drawn)


def class_weights(classes: Tensor) -> Tensor:
    """The size of the smaller class over the size of each."""
    sizes = torch.bincount(classes, minlength=2)
    return sizes.min() / sizes


def learning_rate(first: float, epoch: int, epochs: int) -> float:
    """The rate halves after each third of the epochs, which are counted from 0."""
    return first / (1 << 3 * epoch // epochs)


def fine_tune(
    network: Classifier,
    method: Method,
    train: RatedViews,
    validation: RatedViews,
    recipe: PreferenceRecipe,
) -> list[float]:
    """Leave the network as it was at its lowest validation loss, and give each epoch's loss."""
    first_rate, batch_size = _PAPER_SETTINGS[method.family]
    first_rate, batch_size = recipe.learning_rate or first_rate, recipe.batch_size or batch_size
    weights = class_weights(train.classes).to(network.device)
    optimiser = torch.optim.SGD(network.parameters(), first_rate, _MOMENTUM, fused=True)

    def batches(views: RatedViews) -> Sequence[Tensor]:
        copies = list_copies(views.panorama)
        # Batches of nearly one size, since normalising a last batch of one would fail.
        count = min(math.ceil(len(copies) / batch_size), max(len(copies) // 2, 1))
        return copies[torch.randperm(len(copies))].tensor_split(count)

    def sums(views: RatedViews, batch: Tensor) -> tuple[Tensor, Tensor]:
        """Give the weighted sum of a batch's losses, and the sum of its weights."""
        classes = views.classes[batch[:, 0]].to(network.device)
        with mixed_precision(network.device, on_cpu=True):
            logits = network.logits(draw_copies(views.pixels, batch).to(network.device))
        total = functional.cross_entropy(logits.float(), classes, weights, reduction="sum")
        return total, weights[classes].sum()

    def loss(batch: Tensor) -> Tensor:
        return torch.div(*sums(train, batch))

    def steps_of(epoch: int) -> list[Step]:
        rate = learning_rate(1, epoch, recipe.epochs)
        return [Step(partial(loss, batch), rate) for batch in batches(train)]

    def measure() -> dict[str, float]:
        total, weight = torch.tensor([sums(validation, b) for b in batches(validation)]).sum(0)
        return {_VALIDATION_LOSS: float(total / weight)}

    keep_best = Validation(measure, _VALIDATION_LOSS, recipe.patience)
    history = fit(method.name, network, optimiser, steps_of, recipe.epochs, keep_best)
    return [row[_VALIDATION_LOSS] for row in history]


class Fitted(NamedTuple):
    """`chosen` names what validation settled: the penalty, or the epoch."""

    network: PreferenceNetwork
    head: Head
    chosen: dict[str, float]


class Learner(Protocol):
    method: Method
    inputs: Inputs

    def fit(self, fold: Fold) -> Fitted:
        """Learn from a fold's training and validation parts, never from its test part."""

    def predict(self, fitted: Fitted, items: Indices) -> Floats:
        """Give ratings, not yet clipped to the scale."""


def make_learners(
    methods: Sequence[Method], ratings: Ratings, parts: Indices, recipe: PreferenceRecipe
) -> Iterator[Learner]:
    """Give each method's learner in turn. Those with the same frozen features share them."""
    device = choose_device(recipe.device)
    frozen: dict[object, tuple[PreferenceNetwork, Floats]] = {}
    for method in methods:
        torch.manual_seed(recipe.seed)
        inputs = Inputs(method, recipe.device)
        if not method.frozen:
            yield _FineTuner(method, inputs, ratings, recipe, device)
            continue
        if (key := (method.backbone, method.side)) not in frozen:
            network = FrozenFeatures(method, recipe.pretrained).eval().to(device)
            # So that the head learns from the very weights that its 8-bit graph will hold.
            round_weights(network, nn.Linear)
            frozen[key] = network, _features(ratings, inputs, network)
        yield _Regression(method, inputs, ratings, parts, *frozen[key])


def _features(ratings: Ratings, inputs: Inputs, network: PreferenceNetwork) -> Floats:
    describe = partial(mean_output, inputs=inputs, network=network.run)
    # Each core takes an image. Cores that share one wait for each other at every layer.
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        return np.array(for_each_capture("features", ratings, describe))
    finally:
        torch.set_num_threads(threads)


class _Regression:
    def __init__(
        self,
        method: Method,
        inputs: Inputs,
        ratings: Ratings,
        parts: Indices,
        network: PreferenceNetwork,
        features: Floats,
    ) -> None:
        self.method, self.inputs, self._network = method, inputs, network
        measures = np.empty((len(features), 0))
        if method.gvi or method.depth:
            measures = np.array(for_each_capture("measures", ratings, inputs.measures))
        self._features, self._measures = features, measures
        self._targets = ratings.means, ratings.good, parts

    def fit(self, fold: Fold) -> Fitted:
        # A ridge is cheap enough to validate on each part but the test part in turn.
        seen = np.concatenate((fold.train, fold.validation))
        means, good, parts = self._targets
        head, penalty = fit_head(
            self._features[seen], self._measures[seen], means[seen], good[seen], parts[seen]
        )
        return Fitted(self._network, head, {"penalty": penalty})

    def predict(self, fitted: Fitted, items: Indices) -> Floats:
        return fitted.head.rate(np.hstack((self._features[items], self._measures[items])))


class _FineTuner:
    def __init__(
        self,
        method: Method,
        inputs: Inputs,
        ratings: Ratings,
        recipe: PreferenceRecipe,
        device: torch.device,
    ) -> None:
        self.method, self.inputs, self._recipe = method, inputs, recipe
        self._means, self._good = ratings.means, ratings.good
        self._untrained = Classifier(method, recipe.pretrained).to(  # type: ignore[call-overload]
            device, memory_format=torch.channels_last
        )
        self._captures = for_each_capture("reading", ratings, self._read)
        if method.mesh_level and (flat := sum(each.count(False) for _, each in self._captures)):
            _log.warning(
                "%s stretches %d flat photos over the sphere. If they are panoramas, give "
                "--projection panorama.",
                method.name,
                flat,
            )

    def fit(self, fold: Fold) -> Fitted:
        # Each fold takes the same course, whichever were trained before it.
        torch.manual_seed(self._recipe.seed)
        network = deepcopy(self._untrained)
        train, validation = self._views(fold.train), self._views(fold.validation)
        losses = fine_tune(network, self.method, train, validation, self._recipe)
        # The expected rating: each class's mean, weighted by its chance.
        means, good = self._means[fold.train], self._good[fold.train]
        of_class = [float(means[~good].mean()), float(means[good].mean())]
        head = Head([0.0, 0.0], of_class, 0.0, sum(of_class) / 2)
        best = int(np.nanargmin(losses))
        chosen = {"epoch": best + 1, "last_epoch": len(losses), _VALIDATION_LOSS: losses[best]}
        return Fitted(network, head, chosen)

    def predict(self, fitted: Fitted, items: Indices) -> Floats:
        chances = [fitted.network.run(self._captures[item][0]).mean(axis=0) for item in items]
        return fitted.head.rate(np.array(chances))

    def _read(self, pictures: list[Picture]) -> tuple[Pixels, list[bool]]:
        pixels = np.concatenate([self.inputs.views(picture) for picture in pictures])
        return pixels, [picture.camera.projection == "panorama" for picture in pictures]

    def _views(self, items: Indices) -> RatedViews:
        pixels, panorama = zip(*(self._captures[item] for item in items), strict=True)
        classes = np.repeat(self._good[items].astype(np.int64), [len(each) for each in pixels])
        return RatedViews(*map(torch.from_numpy, (np.vstack(pixels), classes, np.hstack(panorama))))
