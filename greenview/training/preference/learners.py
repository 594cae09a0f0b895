"""Fitting a method to some of the rated images, and predicting others."""

import logging
from collections.abc import Iterator, Sequence
from copy import deepcopy
from functools import partial
from typing import NamedTuple, Protocol

import numpy as np
import torch

from greenview.imagery.decoding import Pixels
from greenview.imagery.pictures import Picture
from greenview.models.preference.design import Floats, Head
from greenview.models.preference.inputs import Inputs
from greenview.models.preference.method import Method
from greenview.models.preference.networks import Classifier, FrozenFeatures, PreferenceNetwork
from greenview.models.preference.runtime import mean_output
from greenview.training.preference.fine_tuning import Views, fine_tune
from greenview.training.preference.folds import Fold
from greenview.training.preference.pictures import Indices, for_each_capture
from greenview.training.preference.ratings import Ratings
from greenview.training.preference.recipe import Recipe
from greenview.training.preference.ridge import fit_head
from greenview.training.start import choose_device

_log = logging.getLogger(__name__)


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
    methods: Sequence[Method], ratings: Ratings, parts: Indices, recipe: Recipe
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
        self, method: Method, inputs: Inputs, ratings: Ratings, recipe: Recipe, device: torch.device
    ) -> None:
        self.method, self.inputs, self._recipe = method, inputs, recipe
        self._means, self._good = ratings.means, ratings.good
        self._untrained = Classifier(method, recipe.pretrained).to(device)
        self._captures = for_each_capture("reading", ratings, self._read)
        if method.mesh_level and (flat := sum(each.count(False) for _, each in self._captures)):
            _log.warning(
                "%s stretches %d flat photos over the sphere. If they are panoramas, give "
                "--projection panorama.",
                method.name,
                flat,
            )

    def fit(self, fold: Fold) -> Fitted:
        network = deepcopy(self._untrained)
        train, validation = self._views(fold.train), self._views(fold.validation)
        losses = fine_tune(network, self.method, train, validation, self._recipe)
        # The expected rating: each class's mean, weighted by its chance.
        means, good = self._means[fold.train], self._good[fold.train]
        of_class = [float(means[~good].mean()), float(means[good].mean())]
        head = Head([0.0, 0.0], of_class, 0.0, sum(of_class) / 2)
        best = int(np.nanargmin(losses))
        return Fitted(network, head, {"epoch": best + 1, "validation_loss": losses[best]})

    def predict(self, fitted: Fitted, items: Indices) -> Floats:
        chances = [fitted.network.run(self._captures[item][0]).mean(axis=0) for item in items]
        return fitted.head.rate(np.array(chances))

    def _read(self, pictures: list[Picture]) -> tuple[Pixels, list[bool]]:
        pixels = np.concatenate([self.inputs.views(picture) for picture in pictures])
        return pixels, [picture.camera.projection == "panorama" for picture in pictures]

    def _views(self, items: Indices) -> Views:
        pixels, panorama = zip(*(self._captures[item] for item in items), strict=True)
        classes = np.repeat(self._good[items].astype(np.int64), [len(each) for each in pixels])
        return Views(*map(torch.from_numpy, (np.vstack(pixels), classes, np.hstack(panorama))))
