import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import pytest
from PIL import Image

from greenview.api.preference import explain, train_preference
from greenview.errors import ModelError
from greenview.imagery.pictures import Camera, Picture
from greenview.models.folder import open_model, seal_model
from greenview.models.preference import design, open_preference, open_preference_model
from greenview.models.preference.design import choose_method, read_design
from greenview.models.preference.networks import load_network
from greenview.states import State
from greenview.training.preference import training
from greenview.training.preference.grad_cam import grad_cam
from greenview.training.preference.ratings import read_ratings
from greenview.training.preference.training import train_model
from greenview.training.recipe import PreferenceRecipe
from tests.classes import FIVE
from tests.photos import encoded, save_photo, street_photo
from tests.ratings import TINY, rated_streets, tiny_model

PAPER = {
    "resnet": choose_method("resnet", "resnet_speck", 64),
    "ugscnn": choose_method("ugscnn+depth", mesh_level=3),
}
METHODS = ["features", *PAPER]


def street(seed, green, projection="flat"):
    return Picture(encoded(street_photo(seed, (96, 64), green)), Camera(projection))


# SciPy looks for torch in sys.modules, so a None there would not do.
WITHOUT_PYTORCH = """
import sys

class Absent:
    def find_spec(self, name, *_):
        if name in ("torch", "timm", "safetensors", "onnx"):
            raise ModuleNotFoundError(name=name)

sys.meta_path.insert(0, Absent())
from greenview.cli.main import app
app()
"""


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    ratings = replace(read_ratings([rated_streets(folder, 24)]), projection="flat")
    recipe = PreferenceRecipe(folds=4, epochs=6, batch_size=8, pretrained=False)
    trained = {name: train_model(ratings, folder / name, PAPER[name], recipe) for name in PAPER}
    return {"features": open_preference_model(str(tiny_model(tmp_path_factory))), **trained}


@pytest.mark.parametrize("name", METHODS)
def test_both_runtimes_rate_new_streets_alike_and_rightly(models, name):
    captures = [[street(100, 0.05)], [street(101, 0.65)], [street(102, 0.3, "panorama")]]
    on_onnx, on_torch = (open_preference(models[name], device) for device in ("cpu", "torch-cpu"))
    with ThreadPoolExecutor(3) as pool:
        found = list(pool.map(on_onnx.measure, captures))
    assert 1 <= found[0] < 2.5 <= found[1] <= 4
    # GVI and depth come from networks that are 8-bit on one runtime only.
    slack = 0.05 if on_onnx.design.helpers else 1e-3
    assert found == pytest.approx([on_torch.measure(each) for each in captures], abs=slack)
    assert on_onnx.measure(captures[0] + captures[1]) == pytest.approx(np.mean(found[:2]))
    assert on_onnx.measure([*captures[0], Picture(b"?", Camera("flat"))]).state == State.UNREADABLE


def test_features_run_in_8_bits_unless_that_moves_the_ratings(models, monkeypatch):
    def kinds(folder):
        return {node.op_type for node in onnx.load(folder / "network.onnx").graph.node}

    assert "MatMulInteger" in kinds(models["features"].path)
    monkeypatch.setattr(training, "MAX_ROUNDING_ERROR", 0)
    exact = train_preference(rated_streets(Path("rated"), 8), "exact", **TINY)
    assert "MatMulInteger" not in kinds(exact)
    assert "| bits | 32 |" in (exact / "README.md").read_text(encoding="utf-8")


def test_a_shortened_backbone_is_as_short_when_it_is_opened_again(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setitem(design._BLOCKS, "vit_speck", 1)
        folder = train_preference(rated_streets(Path("rated"), 8), "short", **TINY)
    model = open_preference_model(str(folder))
    assert len(load_network(model).backbone.blocks) == 1
    on_onnx, on_torch = (
        open_preference(model, device).measure([street(100, 0.3)])
        for device in ("cpu", "torch-cpu")
    )
    assert on_onnx == pytest.approx(on_torch, abs=0.05)


def test_the_listed_files_alone_run_without_pytorch(models):
    for name in models["features"].files:
        Path(name).parent.mkdir(exist_ok=True)
        shutil.copy(models["features"].path / name, name)
    assert open_preference_model(".").hash == models["features"].hash
    table = rated_streets(Path("new"), 6, first=200)
    command = [sys.executable, "-c", WITHOUT_PYTORCH, "evaluate", "preference", table]
    command += ["--model", ".", "--format", "json"]
    assert json.loads(subprocess.check_output(command))["macro_f1"] == 1


def test_a_model_for_another_task_or_release_is_refused(models):
    with pytest.raises(ModelError, match="a greenery model is needed"):
        open_model(str(models["resnet"].path))
    with pytest.raises(ModelError, match="greenview train preference"):
        open_preference_model("default")
    copy = Path(shutil.copytree(models["features"].path, "copy"))
    replace(read_design(models["features"]), helpers={"greenery": "older"}).write(copy)
    with pytest.raises(ModelError, match="another release"):
        open_preference(seal_model(copy, "preference", 32, FIVE))


@pytest.mark.parametrize("name", METHODS)
def test_grad_cam_is_warmer_on_the_green_half(models, name):
    bare, green = (np.asarray(street_photo(7, (96, 64), share)) for share in (0, 0.7))
    model, network = open_preference(models[name]), load_network(models[name])
    leads = []
    for halves in ((green, bare), (bare, green)):
        picture = Picture(encoded(Image.fromarray(np.hstack(halves))), Camera("flat"))
        heat = grad_cam(network, model.design.head, model.inputs.views(picture)[0], (8, 4))
        leads.append(heat[:, :4].mean() - heat[:, 4:].mean())
    assert leads[0] > 0 > leads[1]


def test_explaining_writes_a_picture_for_each_readable_file(models):
    files = [save_photo(Path(f"{n}/a.jpg"), street_photo(n, (128, 64))) for n in (1, 2)]
    Path("note.jpg").write_text("no picture")
    for _ in range(2):
        rows = explain(
            [*files, "note.jpg"], model=models["features"].path, out="out", projection="flat"
        )
    assert [row.status for row in rows] == ["scored", "scored", "unreadable"]
    assert sorted(path.name for path in Path("out").iterdir()) == ["a-2.png", "a.png"]
    assert Image.open(rows[0].picture).size == (896, 896)
