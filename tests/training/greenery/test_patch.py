import csv
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from PIL import Image

import greenview
from greenview.training.greenery import patch
from greenview.training.greenery.patch import train_patch
from greenview.training.recipe import PatchRecipe
from tests.marked import banded_photo, marked_photos


def test_rectangles_make_a_model_of_the_users_definition():
    recipe = PatchRecipe(epochs=12, augment=False)
    trained = train_patch(marked_photos("set"), Path("model"), recipe, greenery=["tree"])
    banded_photo(99).save("new.png")
    for device in ("cpu", "torch-cpu"):
        row = greenview.score("new.png", model="model", device=device).iloc[0]
        assert row.gvi == pytest.approx(25, abs=2)
    assert trained.epochs[-1].held_out_accuracy > 0.95
    assert "| Patches | 160 | 40 |" in Path("model/README.md").read_text()
    with Path("model/training.csv").open() as file:
        assert [float(r["loss"]) for r in csv.DictReader(file)] == [e.loss for e in trained.epochs]
    with Image.open("model/training.png") as curves:
        assert len(curves.getcolors(1 << 20)) > 2
    assert {file.suffix for file in Path("model").iterdir()} == {
        *(".json", ".onnx", ".safetensors", ".md", ".csv", ".png")
    }


def test_each_choice_changes_the_weights_and_nothing_else_does(monkeypatch):
    weights = []
    monkeypatch.setattr(patch, "write_model", lambda net, *_: weights.append(net.stem.weight))
    monkeypatch.setattr(patch, "write_curves", lambda *_: None)
    changes = [{}, {}, {"seed": 1}, {"epochs": 2}, {"batch_size": 39}, {"learning_rate": 0.01}]
    changes += [{"augment": False}, {"validation_share": 0}]
    data = marked_photos("set", 2)
    for at, change in enumerate(changes):
        train_patch(data, Path(str(at)), replace(PatchRecipe(epochs=1), **change))
    assert [torch.equal(weights[0], other) for other in weights[1:]] == [True] + [False] * 6
