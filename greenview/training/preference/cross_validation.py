"""The paper's evaluation: every image is tested once, by a model that never saw its cluster."""

import logging
from collections.abc import Sequence

import numpy as np

from greenview.models.preference.method import Method
from greenview.training.preference.evaluation import Evaluation, Result
from greenview.training.preference.figures import compare, describe_ratings
from greenview.training.preference.folds import cut_parts, make_folds
from greenview.training.preference.learners import Learner, make_learners
from greenview.training.preference.pictures import Indices, find_clusters
from greenview.training.preference.ratings import Ratings
from greenview.training.preference.recipe import Recipe

_log = logging.getLogger(__name__)


def cross_validate(ratings: Ratings, methods: Sequence[Method], recipe: Recipe) -> Evaluation:
    """Cross-validate each method on the same folds."""
    parts = cut_parts(ratings, find_clusters(ratings), recipe.folds, recipe.seed)
    learners = make_learners(methods, ratings, parts, recipe)
    results = [validate(learner, ratings, parts) for learner in learners]
    return Evaluation(describe_ratings(ratings), results)


def validate(learner: Learner, ratings: Ratings, parts: Indices) -> Result:
    name, means, good = learner.method.name, ratings.means, ratings.good
    predicted, called_good = np.empty_like(means), np.empty_like(good)
    by_fold, chosen = [], []
    for number, fold in enumerate(make_folds(parts), 1):
        fitted, test = learner.fit(fold), fold.test
        rated = learner.predict(fitted, test)
        predicted[test] = rated.clip(ratings.scale.low, ratings.scale.high)
        called_good[test] = rated >= fitted.head.cut
        by_fold.append(compare(means[test], good[test], predicted[test], called_good[test]))
        chosen.append(fitted.chosen)
        _log.info("%s: fold %d, macro F1 %.3f", name, number, by_fold[-1].macro_f1)
    return Result(name, compare(means, good, predicted, called_good), by_fold, chosen)
