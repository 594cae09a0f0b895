import math
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch
from typer.testing import CliRunner

from greenview.api.depth import evaluate_depth, train_depth
from greenview.cli.main import app
from greenview.models.depth import open_depth_model
from greenview.models.depth.contract import Segmenter
from greenview.models.depth.geometry import Window
from greenview.models.depth.networks import Decoder, Encoder
from greenview.models.folder import open_model
from greenview.models.greenery.networks import load_network
from greenview.models.onnx_runtime import open_onnx_network
from greenview.training.depth import compact
from greenview.training.depth.batches import Batch, SceneBank, draw_views, encode_view
from greenview.training.depth.compact import depth_loss, distance_weights
from greenview.training.depth.examples import Scene, Selection, labelled_scene, read_rendered
from tests.photos import street_photo


@pytest.fixture(autouse=True)
def _small_canvas(monkeypatch):
    monkeypatch.setattr(compact, "HEIGHT", 64)


def test_the_command_fine_tunes_and_exports_for_both_runtimes(towns, measured):
    line = f"train depth {towns} {measured} --out model --network compact --start default"
    options = "--views 8 --steps 2 --batch-size 4 --validation-share 0.5 --learning-rate 1e-5"
    result = CliRunner().invoke(app, f"{line} {options}", catch_exceptions=False)
    assert result.exit_code == 0, result.output
    card = Path("model/README.md").read_text()
    assert "| photos with measured depth | 1 |" in card
    assert "| rendered | measured |" in card
    on_cpu, in_torch = (
        evaluate_depth(towns, model="model", device=device)["model"].abs_rel
        for device in ("cpu", "torch-cpu")
    )
    assert on_cpu == pytest.approx(in_torch, abs=0.02)
    assert on_cpu < 0.4


def test_a_new_decoder_learns(towns, monkeypatch):
    networks = []
    monkeypatch.setattr(
        compact, "write_compact", lambda *given: networks.append(given) or open_depth_model()
    )
    train_depth(towns, "model", network="compact", views=8, steps=30, batch_size=4)
    ((network, _, _),) = networks
    scenes = [labelled_scene(example, 64) for example in read_rendered(towns, Selection("train"))]
    greenery = open_model("default")
    segmenter = Segmenter(open_onnx_network(greenery), greenery.classes)
    draw = partial(encode_view, SceneBank(scenes, 64), segmenter)
    *inputs, true_m = draw_views([draw(network)[0] for _ in range(12)], 24)
    before, after = (
        depth_loss(d(*inputs), true_m) for d in (Decoder(network.classes).eval(), network.decoder)
    )
    assert after < 0.9 * before


def test_the_encoder_gives_the_greenery_networks_features():
    greenery, encoder = load_network(open_model("default")), Encoder().eval()
    encoder.copy(greenery)
    pixels = torch.tensor(np.array(street_photo(0, (128, 128)).convert("RGBA")))[None]
    known = greenery.to_stride4(greenery.stem(pixels.permute(0, 3, 1, 2).float()))
    difference = encoder(pixels)[0] - greenery.to_stride8(known)
    assert difference[..., 4:-4, 4:-4].abs().max() < 1e-3


@pytest.mark.parametrize("seed", range(3))
def test_every_random_camera_stands_at_its_stated_height(seed):
    """Over flat ground, depth times the sine of the angle below the horizon is the height."""
    torch.manual_seed(seed)
    window = Window.sphere(128)
    ground_m = (2 / np.sin(-window.elevations).clip(0.02))[..., None] * np.ones((256, 2))
    pixels = np.full((128, 256, 4), 255, np.uint8)
    scene = Scene(pixels, ground_m.astype(np.float16), window, None, 2.0)
    bank = SceneBank([scene], 64)
    batch = Batch(*map(torch.cat, zip(*(bank.draw() for _ in range(60)), strict=True)))
    low = torch.where(batch.elevations < -0.3, batch.depth_m * -batch.elevations.sin(), math.nan)
    ratios = low.flatten(1).nanmedian(1).values / batch.camera[:, 1]
    assert ratios.nanmedian() == pytest.approx(1, abs=0.02)
    assert (ratios - 1).abs().nanmedian() < 0.04


def test_the_loss_counts_only_what_is_known_and_balances_distances():
    true_m = torch.full((1, 2, 32, 32), 3.0)
    true_m[..., :2, :], true_m[..., 2:4, :], true_m[..., 4, :] = 100, 40, math.nan
    exact = true_m.nan_to_num(7).log()
    beyond = torch.where(true_m == 100, exact + 1, exact)
    assert depth_loss(beyond, true_m) == 0
    assert depth_loss(exact - 0.1, true_m) == pytest.approx(0.1, 1e-3)
    assert depth_loss(exact + 1, true_m) > depth_loss(exact - 1, true_m)
    weights = distance_weights(exact, ~true_m.isnan())[0, 0, :, 0]
    assert weights[2] > 3 * weights[10] > weights[4] == 0
