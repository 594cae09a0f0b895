import csv
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from typer.testing import CliRunner

from greenview.api.depth import evaluate_depth, train_depth
from greenview.cli.main import app
from greenview.errors import InputError
from greenview.models.depth import open_depth_model
from greenview.models.depth.networks import UNet
from greenview.training.depth import pix2pix
from greenview.training.depth.examples import Selection, read_rendered
from greenview.training.depth.pix2pix import PatchGan
from greenview.training.recipe import Pix2PixRecipe
from tests.released.outputs import KEPT

SMALL = {"side": 32, "width": 4, "rotations": 2, "batch_size": 6, "learning_rate": 0.01}


def losses(folder):
    with Path(folder, "losses.csv").open() as file:
        return [{**row, "seconds": 0} for row in csv.DictReader(file)]


@pytest.fixture
def exported(monkeypatch):
    """The generators that would have been written, without the seconds that this takes."""
    networks = []
    monkeypatch.setattr(
        pix2pix, "write_pix2pix", lambda network, *_: networks.append(network) or open_depth_model()
    )
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda *_, **__: None)
    return networks


def test_the_full_size_networks_are_the_published_ones():
    with torch.device("meta"):
        generator, picture = UNet(256), torch.zeros(1, 3, 256, 256)
        assert PatchGan()(picture, generator(picture)).shape == (1, 1, 30, 30)
    assert round(sum(p.numel() for p in generator.parameters()) / 1e6, 1) == 54.4


def test_the_command_trains_a_model_that_learns_and_runs(towns, measured):
    line = f"train depth {towns} --out model --side 32 --width 8 --learning-rate 0.01 --epochs 3"
    result = CliRunner().invoke(app, f"{line} --batch-size 12", catch_exceptions=False)
    assert result.exit_code == 0, result.output
    history = losses("model")
    assert float(history[-1]["l1"]) < 0.6 * float(history[0]["l1"])
    assert Path("model/losses.png").stat().st_size > 5000
    assert "| rendered panoramas | 6 |" in Path("model/README.md").read_text()
    on_cpu, in_torch = (
        evaluate_depth(towns, model="model", device=device)["model"].mae_m
        for device in ("cpu", "torch-cpu")
    )
    assert on_cpu == pytest.approx(in_torch, 0.05)
    assert on_cpu < 15
    with pytest.raises(InputError, match="only whole panoramas"):
        evaluate_depth(measured, model="model")


@pytest.mark.usefixtures("exported")
def test_a_resumed_training_takes_the_same_course(towns):
    train_depth(towns, "whole", epochs=2, **SMALL)
    train_depth(towns, "parts", epochs=2, max_minutes=0, **SMALL)
    assert len(losses("parts")) == 1
    with pytest.raises(InputError, match="not empty"):
        train_depth(towns, "parts", epochs=2, **SMALL)
    with pytest.raises(InputError, match="with seed 1"):
        train_depth(towns, "parts", epochs=2, resume=True, seed=1, **SMALL)
    with pytest.raises(InputError, match="with pictures"):
        train_depth([towns, shutil.copytree(towns, "more")], "parts", resume=True, **SMALL)
    train_depth(towns, "parts", epochs=2, resume=True, **SMALL)
    assert losses("parts") == losses("whole")


@pytest.mark.usefixtures("exported")
def test_a_checkpoint_of_the_first_release_resumes(towns):
    shutil.copytree(KEPT / "models" / "depth-pix2pix", "model")
    before = losses("model")
    recipe = torch.load("model/checkpoint.pt")["recipe"] | {"epochs": len(before) + 1}
    pix2pix.train_pix2pix([towns], Path("model"), Pix2PixRecipe(**recipe), resume=True)
    assert losses("model")[:-1] == before


def test_the_epoch_with_the_least_validation_error_is_kept_and_patience_ends(
    towns, exported, monkeypatch
):
    errors, weights = iter([9, 3, 5, 1]), []

    def rmse(gan, _):
        weights.append(next(gan.generator.parameters()).clone())
        return next(errors)

    monkeypatch.setattr(pix2pix.Gan, "_rmse", rmse)
    train_depth(towns, "model", epochs=4, patience=1, **SMALL)
    assert [torch.equal(next(exported[0].parameters()), w) for w in weights] == [False, True, False]


def test_each_panorama_is_turned_with_its_depth(towns):
    examples = read_rendered(towns, Selection("test"))[:1]
    pairs = pix2pix.Pairs(examples, Pix2PixRecipe(side=32, rotations=4), torch.device("cpu"))
    (batch,) = pairs.batches(shuffle=False)
    for planes in batch:
        assert all(torch.equal(planes[turn], planes[0].roll(-8 * turn, 2)) for turn in range(4))
    bare_m = examples[0].depth_m(traffic=False).reshape(32, 32, 2).mean(2)
    assert np.allclose(50 * (1 - batch[1][0, 0].numpy()), bare_m, atol=0.1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"town": "centre", "sky": "blue"}, "train and centre and blue"),
        ({"side": 100}, "power of two"),
        ({"epochs": 0}, "--epochs must be at least 1"),
        ({"learning_rate": float("nan")}, "--learning-rate"),
        ({"steps": 5}, "--steps has no effect on the pix2pix"),
        ({"network": "compact", "patience": 2}, "--patience has no effect on the compact"),
        ({"resume": True, **SMALL}, "missing or damaged"),
    ],
)
def test_bad_options_are_refused_before_anything_is_written(towns, options, message):
    with pytest.raises(InputError, match=message):
        train_depth(towns, "model", **options)
    assert not Path("model").exists()
