import logging
from dataclasses import replace

import numpy as np
import pytest

from greenview.models.preference.design import choose_method
from greenview.training.preference.folds import cut_parts, make_folds
from greenview.training.preference.learners import make_learners
from greenview.training.preference.ratings import read_ratings
from greenview.training.preference.training import validate
from greenview.training.recipe import PreferenceRecipe
from tests.ratings import rated_streets

RECIPE = PreferenceRecipe(folds=4, epochs=6, batch_size=8, pretrained=False)
FEATURES = choose_method("features", "vit_speck", 32)
METHODS = [
    FEATURES,
    choose_method("resnet", "resnet_speck", 32),
    choose_method("ugscnn", mesh_level=2),
]


@pytest.fixture(scope="module")
def ratings(tmp_path_factory):
    return read_ratings([rated_streets(tmp_path_factory.mktemp("rated"), 48)])


def learner_for(method, ratings, parts):
    return next(make_learners([method], ratings, parts, RECIPE))


def rescored(ratings, scores):
    items = [
        replace(item, rows=(item.rows[0]._replace(score=score),))
        for item, score in zip(ratings.items, scores, strict=True)
    ]
    return replace(ratings, items=items)


@pytest.mark.parametrize("method", METHODS, ids=lambda method: method.name)
def test_each_family_learns_without_seeing_the_test_scores(method, ratings):
    parts = cut_parts(ratings, np.arange(48), RECIPE.folds, 0)
    result = validate(learner_for(method, ratings, parts), ratings, parts)
    assert result.pooled.macro_f1 > 0.85
    assert result.pooled.correlation > 0.75

    fold, predictions = make_folds(parts)[0], []
    for known in (
        ratings,
        rescored(ratings, np.where(parts == 0, 5 - ratings.means, ratings.means)),
    ):
        learner = learner_for(method, known, parts)
        predictions.append(learner.predict(learner.fit(fold), fold.test))
    assert np.array_equal(*predictions)


def test_shuffled_scores_give_chance(ratings):
    found = []
    for seed in range(6):
        shuffled = rescored(ratings, np.random.default_rng(seed).permutation(ratings.means))
        parts = cut_parts(shuffled, np.arange(48), RECIPE.folds, seed)
        found.append(validate(learner_for(FEATURES, shuffled, parts), shuffled, parts).pooled)
    assert np.mean([each.macro_f1 for each in found]) == pytest.approx(0.5, abs=0.1)
    assert np.mean([each.correlation for each in found]) < 0.1


@pytest.mark.parametrize("projection", ["flat", "panorama"])
def test_the_spherical_network_warns_of_flat_photos(ratings, projection, caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("greenview"), "propagate", True)
    learner_for(METHODS[2], replace(ratings, projection=projection), np.arange(48) % 4)
    assert ("48 flat photos" in caplog.text) == (projection == "flat")
