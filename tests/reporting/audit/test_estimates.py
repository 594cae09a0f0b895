"""The draw and its estimates, on made-up cells whose truth is known."""

import numpy as np
import pytest

from greenview.db.captures import Image
from greenview.errors import InputError
from greenview.imagery.framing import Frame
from greenview.imagery.pictures import Camera
from greenview.imagery.views import View
from greenview.reporting.audit.drawing import classify, draw_spots
from greenview.reporting.audit.estimates import Key, agreement, estimate

SIDE = 16


class Model:
    classes, gives_chances = ("other", "tree"), True

    def __init__(self, logits):
        self.logits = np.array([np.zeros_like(logits), logits], np.float32)

    def classify(self, *_):
        return Frame(Camera("flat"), (SIDE, SIDE)), [(View((SIDE, SIDE), None), self.logits)]


def cells_of(draw):
    return np.array([(spot.y * SIDE, spot.x * SIDE) for spot in draw.spots], int).T


@pytest.fixture(scope="module")
def town():
    """More captures than spots, of unequal weight, and a model that misses some greenery."""
    rng = np.random.default_rng(0)
    logits = rng.normal(-3, 4, (500, SIDE, SIDE))
    truth = rng.logistic(logits + rng.normal(0.7, 0.7, (500, 1, 1))) > 0
    parts = rng.dirichlet(np.ones(500))
    captures = [classify(Model(each), "compass", [(Image(""), b"")], None) for each in logits]
    model, real = (100 * each.mean(axis=(1, 2)) for each in (logits > 0, truth))

    def audit(seed, count=200):
        stored, rng = np.column_stack([model, model]), np.random.default_rng(seed)
        draw = draw_spots(parts, stored, captures.__getitem__, count, rng)
        seen = truth[draw.capture, *cells_of(draw)]
        return Key.of(draw), np.array([seen], float)

    both = 100 * parts @ (truth & (logits > 0)).mean(axis=(1, 2))
    return audit, parts @ (model - real), both / (parts @ model), both / (parts @ real)


def test_intervals_hold_the_true_bias_also_when_people_are_unsure_where_the_model_is(town):
    audit, bias, precision, recall = town
    rng, full, partly = np.random.default_rng(1), [], []
    for seed in range(150):
        key, votes = audit(seed)
        assert votes.size == 200
        full.append(estimate(key, votes))
        votes[0, (key.kind >= 4) & (rng.random(200) < 0.6)] = np.nan
        partly.append(estimate(key, votes))
    assert bias < -3
    for found in (full, partly):
        values, margins = np.array([each.whole for each in found]).T
        assert values.mean() == pytest.approx(bias, abs=0.45)
        assert 0.89 <= np.mean(abs(values - bias) <= margins) < 0.995
        assert np.mean([each.precision for each in found]) == pytest.approx(precision, abs=0.02)
        assert np.mean([each.recall for each in found]) == pytest.approx(recall, abs=0.02)


@pytest.mark.parametrize(
    ("captures", "answered", "widest"), [(3, 200, 0.6), (3, 70, 1.1), (900, 200, 1.6)]
)
def test_patches_of_mistakes_narrow_an_interval_that_still_holds(captures, answered, widest):
    """The model misses the upper rows of each capture, a different number in each."""
    rng = np.random.default_rng(0)
    logits = np.where(np.indices((SIDE, SIDE))[1] % 2, -1.0, -2.5)
    missed = rng.choice([0, 1, SIDE - 1, SIDE], captures) if captures > 3 else np.array([2, 8, 12])
    capture = classify(Model(logits), "compass", [(Image(""), b"")], None)
    parts, stored, found = np.full(captures, 1 / captures), np.zeros((captures, 2)), []
    for _ in range(200):
        draw = draw_spots(parts, stored, lambda _: capture, 200, rng)
        votes = (cells_of(draw)[0] < missed[draw.capture]).astype(float)
        votes[answered:] = np.nan
        found.append(estimate(Key.of(draw), votes[None]).whole)
    values, margins = np.array(found).T
    assert np.mean(abs(values + 100 * missed.mean() / SIDE) <= margins) >= 0.92
    assert np.median(margins) < widest * 196 * np.sqrt(0.25 / answered)


def test_full_agreement_with_the_model_still_has_an_interval(town):
    key, _ = town[0](0)
    value, margin = estimate(key, key.green[None].astype(float)).whole
    assert value == pytest.approx(0, abs=1e-4)
    assert margin > 0.9


def test_answers_that_skip_all_the_greenery_are_refused(town):
    key, votes = town[0](0)
    votes[0, key.green] = np.nan
    with pytest.raises(InputError, match="every spot of one kind"):
        estimate(key, votes)


def test_agreement_is_over_the_spots_that_two_people_answered():
    votes = np.array([[1, 1, 0, 0, 1], [1, 0, 0, 0, np.nan]])
    assert agreement(votes) == pytest.approx((0.75, 7 / 15))
    assert agreement(votes[:1]) == (None, None)
