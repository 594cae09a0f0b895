from operator import itemgetter

import numpy as np
import pytest

from greenview.measures import SHARES
from greenview.models.greenery.shares import (
    class_areas,
    draw_mask,
    measure_shares,
    pick_winners,
)
from tests.classes import FIVE, SEVEN

CLASSES = list(FIVE)
NONE = dict.fromkeys(SHARES)


def measure(winners, weights=None, classes=CLASSES):
    (shares,) = measure_shares(*class_areas(winners[None], classes, [weights]))
    return shares


@pytest.mark.parametrize("shape", [(80, 80), (15, 20), (33, 107)])
def test_cells_are_those_of_the_enlarged_view_in_any_batch(shape):
    winners = np.random.default_rng(0).integers(0, 2, (5, *shape), np.uint8)
    enlarged = winners.repeat(20, axis=1).repeat(20, axis=2)
    green = enlarged.reshape(5, 20, shape[0], 20, shape[1]).mean(axis=(2, 4)) > 0.5001
    together = measure_shares(*class_areas(winners, CLASSES, [None] * 5))
    assert [each["gvi_cells"] for each in together] == pytest.approx(100 * green.mean(axis=(1, 2)))
    assert together == list(map(measure, winners))


def test_winners_are_the_argmax_even_in_ties():
    logits = np.random.default_rng(0).integers(-2, 2, (5, 40, 60)).astype(np.float32)
    assert np.array_equal(pick_winners(logits), logits.argmax(axis=0))


def test_a_cell_counts_only_when_more_than_half_green():
    winners = np.zeros((80, 80), np.uint8)
    winners[:10], winners[40:60], winners[60:68] = 1, 2, 3
    shares = {"gvi": 12.5, "gvi_cells": 10, "vegetation": 12.5, "sky": 25, "building": 10}
    assert measure(winners) == pytest.approx(NONE | shares)
    winners[10] = 1
    assert measure(winners)["gvi_cells"] == 15


def test_unseen_pixels_count_for_nothing():
    winners, weights = np.zeros((80, 80), np.uint8), np.zeros((320, 320), np.float32)
    winners[:, :20], weights[:, :160] = 1, 1
    shares = {"gvi": 50, "gvi_cells": 50, "vegetation": 50, "sky": 0, "building": 0}
    assert measure(winners, weights) == pytest.approx(NONE | shares)


def test_a_model_without_sky_or_buildings_gives_none():
    winners = np.eye(20, dtype=np.uint8)
    assert measure(winners, classes=["other", "greenery"]) == NONE | {"gvi": 5, "gvi_cells": 5}


@pytest.mark.parametrize(
    ("classes", "wanted"),
    [
        (SEVEN, (25, 20, 5, 10, 35)),
        (("other", "greenery", "dormant"), (25, None, None, 10, 35)),
        (("other", "tree", "grass"), (25, 20, 5, None, 25)),
        (("other", "tree", "sky"), (20, 20, None, None, None)),
    ],
)
def test_greenery_is_trees_and_grass_and_vegetation_adds_what_is_dormant(classes, wanted):
    scene = ["tree"] * 4 + ["grass"] + ["dormant"] * 2 + ["other"] * 13
    if "greenery" in classes:
        scene[:5] = ["greenery"] * 5
    row = [classes.index(name if name in classes else "other") for name in scene]
    found = measure(np.array([row] * 20, np.uint8), classes=classes)
    assert itemgetter("gvi", "tree", "grass", "dormant", "vegetation")(found) == wanted


@pytest.mark.parametrize("size", [(50, 7), (3000, 100)])
def test_a_mask_holds_class_codes_at_full_size(size):
    logits = np.eye(5, dtype=np.float32)[:, None].repeat(2, axis=1)
    mask = draw_mask(logits, FIVE, size)
    assert mask.shape == size[::-1]
    assert mask[3, size[0] // 10 :: size[0] // 5].tolist() == [0, 1, 3, 4, 5]
