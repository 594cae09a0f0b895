"""A model with other classes, in another order, needs no change outside its own folder."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import save_file

import greenview
from greenview.errors import ModelError
from greenview.imagery.pictures import Camera, Picture
from greenview.models.classes import channel_for
from greenview.models.depth import open_depth, open_depth_model
from greenview.models.folder import FIRST_GREENERY, open_model, seal_model
from greenview.models.greenery.captures import mean_shares
from greenview.models.greenery.networks import load_network
from greenview.models.greenery.scorer import open_scorer
from tests.classes import FIVE, SEVEN

PHOTO = Path(greenview.__file__).parent / "town/demo_data/photos/linden-avenues-1.jpg"
PANORAMA = Picture(PHOTO.read_bytes(), Camera("panorama"))
DEVICE = "torch-cpu"
FIVE_CLASSES = open_model(str(FIRST_GREENERY))


def rewired(classes, sources):
    """A five-class network with other outputs: each copies its source's, or else never wins."""
    start = FIVE_CLASSES
    weights = load_network(start).state_dict()
    for name, never in (("classify.weight", 0), ("classify.bias", -1e3)):
        old = dict(zip(start.classes, weights[name].split(4), strict=True))
        unused = torch.full_like(old["other"], never)
        weights[name] = torch.cat([old.get(sources.get(each, each), unused) for each in classes])
    folder = shutil.copytree(start.path, Path("-".join(classes)))
    save_file(weights, folder / "weights.safetensors")
    return seal_model(folder, start.kind, start.short_side, classes)


def shares(model):
    (views,) = open_scorer(model, DEVICE).score([PANORAMA], "compass")
    return mean_shares(views)


@pytest.mark.parametrize(("plant", "code"), [("tree", 1), ("grass", 2)])
def test_trees_and_grass_are_greenery_and_keep_their_own_codes(plant, code):
    model = rewired(SEVEN, {plant: "greenery"})
    before = shares(FIVE_CLASSES)
    assert (before["tree"], before["grass"], before["dormant"]) == (None, None, None)
    parts = {"tree": 0, "grass": 0, "dormant": 0, plant: before["gvi"]}
    assert shares(model) == pytest.approx(before | parts, abs=0.01)
    old, new = (open_scorer(each, DEVICE).mask(PANORAMA) for each in (FIVE_CLASSES, model))
    assert (old == 1).mean() > 0.02
    assert (new == np.where(old == 1, code, old)).mean() > 0.9999


def test_dormant_plants_are_not_greenery_and_a_missing_class_is_none():
    found = shares(rewired(("dormant", "sky", "tree", "other"), {"dormant": "greenery"}))
    assert (found["gvi"], found["gvi_cells"], found["building"]) == (0, 0, None)
    assert found["sky"] > 1


@pytest.mark.parametrize("plant", ["tree", "grass", "dormant"])
def test_only_the_near_gvi_of_depth_follows_the_greenery_model(plant):
    old, new = (
        open_depth(open_depth_model(), model, DEVICE).measure([PANORAMA]).measures
        for model in (FIVE_CLASSES, rewired(SEVEN, {plant: "greenery"}))
    )
    assert old["near_gvi"] > 1
    assert new == pytest.approx(old | ({"near_gvi": 0} if plant == "dormant" else {}), rel=1e-3)


def test_a_graph_with_other_classes_than_its_manifest_is_refused():
    with pytest.raises(ModelError, match="is not the segmenter network"):
        open_scorer(rewired(SEVEN, {}))


def test_a_label_goes_to_the_nearest_class_that_a_model_has():
    assert [FIVE[channel_for(name, FIVE)] for name in ("tree", "grass", "dormant")] == [
        *("greenery", "greenery", "other")
    ]
    assert [SEVEN[channel_for(name, SEVEN)] for name in ("greenery", *SEVEN)] == ["tree", *SEVEN]
