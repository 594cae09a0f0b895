from pathlib import Path

import numpy as np
import pytest
import torch

from greenview.errors import InputError
from greenview.training.greenery import teacher
from greenview.training.greenery.labelled import Judgement
from greenview.training.greenery.photos import Photo
from greenview.training.recipe import Recipe
from tests.classes import SEVEN

# Upright bands: the colour of each, the feature that marks it, and its label.
BANDS = {
    "lawn": ((70, 140, 50), 0, ["grass", "dormant"]),
    "straw": ((190, 160, 100), 0, ["grass", "dormant"]),
    "backlit crown": ((25, 25, 25), 1, ["tree", "dormant"]),
    "bare crown": ((25, 25, 25), 2, ["tree", "dormant"]),
    "road": ((120, 120, 120), 3, ["ground"]),
}
VERDICTS = ["grass", "dormant", "tree", "dormant"]


def banded(name, labelled):
    colours, features, labels = zip(*BANDS.values(), strict=True)
    pixels = np.repeat(np.array([colours] * 40, np.uint8), 40, axis=1)
    targets = np.array([[np.isin(SEVEN, label) * labelled for label in labels]] * 40, np.uint8)
    tokens = 6 * torch.eye(8)[list(features)].repeat_interleave(4, 0).repeat(4, 1, 1)
    return Photo(pixels, 255 * np.repeat(targets, 40, axis=1), "a", Path(name)), tokens


def taught(verdicts):
    torch.manual_seed(0)
    photos, tokens = zip(banded("judged", True), banded("unlabelled", False), strict=True)
    points = [
        Judgement("judged", (at + 0.5) / len(BANDS), 0.5, verdict, False)
        for at, verdict in enumerate(verdicts)
    ]
    teacher.relabel(photos, tokens, points, SEVEN, Recipe(teacher_steps=80))
    return [SEVEN[at] for at in photos[1].targets[20, 20::40].argmax(-1)]


def test_judgements_spread_by_colour_where_features_agree_and_by_features_where_colours_do():
    assert taught(VERDICTS) == [*VERDICTS, "ground"]


def test_judgements_of_one_kind_cannot_teach_what_is_in_leaf():
    with pytest.raises(InputError, match="both of dormant plants and of plants in leaf"):
        taught(["grass"])


@pytest.mark.parametrize(
    ("labels", "trusted", "blended"),
    [
        ((0, 0, 0), True, (0.5, 0.5, 0)),
        ((0, 0, 255), False, (0.5, 0.5, 0)),
        ((0, 0, 255), True, (0.2, 0.2, 0.6)),
        ((0, 255, 255), True, (0.2, 0.78, 0.02)),
    ],
)
def test_trusted_labels_prevail_and_the_teacher_chooses_among_what_they_allow(
    labels, trusted, blended
):
    targets = teacher.blend_labels(np.array(labels, np.uint8), np.array([0.5, 0.5, 0]), trusted)
    assert targets / 255 == pytest.approx(blended, abs=0.01)


def test_features_are_found_once_for_each_photo(monkeypatch):
    recipe = Recipe(teacher="vit_tiny_patch16_224", pretrained=False)
    photos = [banded("a", False)[0]]
    first = teacher.Features(recipe, Path("cache"), torch.device("cpu")).of(photos)
    monkeypatch.delattr(teacher, "create_encoder")
    again = teacher.Features(recipe, Path("cache"), torch.device("cpu")).of(photos)
    assert first[0].shape == (4, 19, 512)
    assert torch.equal(first[0], again[0])
