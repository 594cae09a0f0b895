"""Cross-validate preference methods as the paper does, and train a model folder."""

import logging
import math
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx
import torch

from greenview.models.folder import INPUT_MULTIPLE, ONNX_FILE, ModelFolder, add_helper, open_model
from greenview.models.preference.design import Design, Method
from greenview.models.preference.runtime import mean_output, open_view_graph
from greenview.training.card import markdown_table, settings_table, write_card
from greenview.training.export import export_graph, seal_graph, with_8_bit_products, write_weights
from greenview.training.files import make_empty_folder
from greenview.training.preference.evaluation import Evaluation, Result, sections
from greenview.training.preference.folds import Fold, cut_parts, make_folds, split_off
from greenview.training.preference.learners import Fitted, Learner, make_learners
from greenview.training.preference.metrics import Agreement, compare, describe_ratings
from greenview.training.preference.ratings import Indices, Ratings, find_clusters, read_pictures
from greenview.training.recipe import PreferenceRecipe

_log = logging.getLogger(__name__)

# Some backbones have a few huge activations, which 8 bits cannot hold. They stay in floats.
MAX_ROUNDING_ERROR = 0.15
_CHECKED_IMAGES = 32


def cross_validate(
    ratings: Ratings, methods: Sequence[Method], recipe: PreferenceRecipe
) -> Evaluation:
    """Cross-validate each method on the same folds."""
    parts = cut_parts(ratings, find_clusters(ratings), recipe.folds, recipe.seed)
    learners = make_learners(methods, ratings, parts, recipe)
    results = [validate(learner, ratings, parts) for learner in learners]
    return Evaluation(describe_ratings(ratings), results)


class FoldOutcome(NamedTuple):
    """The ratings of a fold's test part, the `cut` between bad and good, and what was `chosen`."""

    rated: list[float]
    cut: float
    chosen: dict[str, float]


def validate(learner: Learner, ratings: Ratings, parts: Indices) -> Result:
    folds = make_folds(parts)
    outcomes = [run_fold(learner, fold, number) for number, fold in enumerate(folds, 1)]
    return pool_folds(learner.method.name, ratings, folds, outcomes)


def run_fold(learner: Learner, fold: Fold, number: int) -> FoldOutcome:
    _log.info("%s: fold %d", learner.method.name, number)
    fitted = learner.fit(fold)
    return FoldOutcome(learner.predict(fitted, fold.test).tolist(), fitted.head.cut, fitted.chosen)


def pool_folds(
    name: str, ratings: Ratings, folds: Sequence[Fold], outcomes: Sequence[FoldOutcome]
) -> Result:
    means, good = ratings.means, ratings.good
    predicted, called_good = np.empty_like(means), np.empty_like(good)
    for fold, outcome in zip(folds, outcomes, strict=True):
        predicted[fold.test] = np.clip(outcome.rated, ratings.scale.low, ratings.scale.high)
        called_good[fold.test] = np.array(outcome.rated) >= outcome.cut

    def agreement(items: Indices) -> Agreement:
        return compare(means[items], good[items], predicted[items], called_good[items])

    tested = [fold.test for fold in folds]
    pooled, *by_fold = map(agreement, (np.concatenate(tested), *tested))
    return Result(name, pooled, by_fold, [outcome.chosen for outcome in outcomes])


def train_model(
    ratings: Ratings, out: Path, method: Method, recipe: PreferenceRecipe
) -> ModelFolder:
    """Train on all the ratings, less one part that the paper's networks need for validation."""
    make_empty_folder(out)
    parts = cut_parts(ratings, find_clusters(ratings), recipe.folds, recipe.seed)
    recipe = replace(recipe, folds=int(parts.max()) + 1)
    (learner,) = make_learners([method], ratings, parts, recipe)
    # Once the features are there, cross-validating them for the card takes seconds.
    results = [validate(learner, ratings, parts)] if method.frozen else []
    fitted = learner.fit(split_off(parts, validation=0))

    _log.info("exporting")
    example = torch.zeros(1, *method.size[::-1], 4, dtype=torch.uint8)
    graph = export_graph(write_weights(fitted.network, out), {"pixels": example})
    chosen = fitted.chosen
    if method.frozen:
        onnx.save(in_8_bits := with_8_bit_products(graph), out / ONNX_FILE)
        error = _rounding_error(out / ONNX_FILE, learner, fitted, ratings)
        graph, bits = (in_8_bits, 8) if error <= MAX_ROUNDING_ERROR else (graph, 32)
        chosen = chosen | {"bits": bits, "error_in_8_bits": round(error, 3)}
    helpers = learner.inputs.helpers
    for helper in helpers.values():
        add_helper(out, helper)
    hashes = {task: helper.hash for task, helper in helpers.items()}
    Design(method, ratings.scale, fitted.head, hashes).write(out)
    _write_card(out, method, recipe, chosen, Evaluation(describe_ratings(ratings), results))
    side = math.ceil(method.side / INPUT_MULTIPLE) * INPUT_MULTIPLE
    # Its inputs come from the shipped greenery model, if from any.
    return seal_graph(graph, out, "preference", side, open_model("default").classes)


def _rounding_error(graph: Path, learner: Learner, fitted: Fitted, ratings: Ratings) -> float:
    """Give how far a graph's ratings lie from the network's, in deviations of the mean scores."""
    networks = open_view_graph(graph), fitted.network.run
    differences = []
    for item in ratings.items[:: math.ceil(len(ratings.items) / _CHECKED_IMAGES)]:
        pictures = read_pictures(item.path, ratings.projection)
        rounded, exact = (mean_output(pictures, learner.inputs, each) for each in networks)
        differences.append((rounded - exact) @ fitted.head.weights[: len(exact)])
    return float(np.sqrt(np.mean(np.square(differences))) / ratings.means.std())


def _write_card(
    out: Path,
    method: Method,
    recipe: PreferenceRecipe,
    chosen: dict[str, float],
    evaluation: Evaluation,
) -> None:
    unused = ("epochs", "batch_size", "learning_rate") if method.frozen else ()
    settings = {"method": method.name, "backbone": method.backbone or None}
    every = settings | {"side": method.side, "mesh_level": method.mesh_level} | asdict(recipe)
    shown = {
        name: f"{value:g}" if isinstance(value, float) else value
        for name, value in (every | chosen).items()
        if value is not None and name not in unused
    }
    origin = (
        "Made by `greenview train preference`. It predicts the mean rating that these raters would "
        "give, for places, seasons and cameras like those that they saw. The terms of its images, "
        "ratings and backbone apply to it."
    )
    tables = {section.title: markdown_table(section.rows) for section in sections(evaluation)}
    write_card(out, "Preference model", origin, {"Settings": settings_table(shown), **tables})
