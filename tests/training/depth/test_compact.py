import math
import shutil
from functools import partial
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
import torch
from typer.testing import CliRunner

from greenview.api.depth import evaluate_depth, train_depth
from greenview.cli.main import app
from greenview.errors import InputError
from greenview.models.depth import open_depth_model
from greenview.models.depth.estimator import open_segmenter
from greenview.models.depth.geometry import Pinhole, Shot, Window
from greenview.models.depth.networks import Encoder
from greenview.models.folder import FIRST_GREENERY, open_model
from greenview.models.greenery.networks import load_network
from greenview.training.balancing import balance_channels
from greenview.training.depth import compact, teacher
from greenview.training.depth.batches import Batches, depth_loss, distance_weights
from greenview.training.depth.cameras import random_view
from greenview.training.depth.examples import Scene, Selection, labelled_scene, read_rendered
from greenview.training.recipe import CompactRecipe, Recipe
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
    assert open_depth_model("model").short_side == open_depth_model().short_side


def test_the_side_replaces_that_of_the_start(towns):
    options = {"network": "compact", "start": "default", "views": 2, "steps": 1, "batch_size": 2}
    with pytest.raises(InputError, match="--side must be a multiple of 32, not 100"):
        train_depth(towns, "model", side=100, **options)
    train_depth(towns, "model", side=96, **options)
    assert open_depth_model("model").short_side == 96


@pytest.fixture
def exported(monkeypatch):
    """The networks that would have been written, without the seconds that this takes."""
    networks = []
    monkeypatch.setattr(
        compact, "write_compact", lambda network, *_: networks.append(network) or open_depth_model()
    )
    return networks


def test_a_new_network_learns_in_all_but_its_early_layers(towns, exported, monkeypatch):
    # The usual share of so short a training would leave the new decoder three steps.
    monkeypatch.setattr(compact, "_FIRST_SHARE", 0.5)
    train_depth(towns, "model", network="compact", views=8, steps=30, batch_size=4)
    (network,), (first, greenery) = exported, compact.first_network(CompactRecipe())
    scenes = [labelled_scene(example, 64) for example in read_rendered(towns, Selection("train"))]
    segmenter, rng = open_segmenter(greenery, "cpu"), np.random.default_rng(0)
    batches = Batches([(1, scenes)], 64, segmenter, first, rng, 1)
    views = [batches.inputs() for _ in range(16)]
    before, after = (
        sum(depth_loss(each(*inputs), true_m) for inputs, true_m in views)
        for each in (first, network)
    )
    assert after < 0.9 * before
    # Balancing rescales a norm's bias and weight alike, so only learning moves their ratio.
    learned = {
        name.split(".")[0]
        for name, old in first.encoder.named_modules()
        if isinstance(old, torch.nn.BatchNorm2d) and (new := network.encoder.get_submodule(name))
        if not torch.allclose(old.bias * new.weight, new.bias * old.weight, rtol=1e-4)
    }
    assert learned == {"to_stride16", "to_stride32"}


def test_an_interrupted_training_goes_on_from_its_checkpoint(towns, exported, monkeypatch):
    train = partial(train_depth, towns, "model", network="compact", views=2, steps=4, batch_size=2)
    # One step of the decoder, and three of the whole network.
    calls = iter([depth_loss] * 4 + [Mock(side_effect=KeyboardInterrupt)])
    monkeypatch.setattr(compact, "depth_loss", lambda *given: next(calls)(*given))
    with pytest.raises(KeyboardInterrupt):
        train()
    monkeypatch.setattr(compact, "depth_loss", counted := Mock(wraps=depth_loss))
    with pytest.raises(InputError, match="not empty"):
        train()
    with monkeypatch.context() as patched:
        patched.setattr(compact, "Batches", Mock(side_effect=AssertionError("refused too late")))
        with pytest.raises(InputError, match="Cannot resume with steps 5"):
            train(resume=True, steps=5)
        with pytest.raises(InputError, match="Cannot resume with pictures"):
            train.func(
                [towns, shutil.copytree(towns, "more")], "model", resume=True, **train.keywords
            )
    train(resume=True)
    # The last step, and one of the rounded network.
    assert (counted.call_count, len(exported)) == (2, 1)
    assert not Path("model/checkpoint.pt").exists()


@pytest.mark.usefixtures("exported")
def test_a_teacher_labels_the_photos_that_have_no_depth(measured, monkeypatch):
    shutil.copytree(measured, "photos", ignore=shutil.ignore_patterns("depth"))
    options = {"network": "compact", "views": 2, "steps": 1, "batch_size": 2}
    with pytest.raises(InputError, match="photos has no depth/"):
        train_depth([measured, "photos"], "model", **options)
    options |= {"teacher": "vit_tiny_patch16_224", "teacher_steps": 2, "cache": "cache"}
    with pytest.raises(InputError, match="nothing to label"):
        train_depth(measured, "model", **options)
    monkeypatch.setattr(compact, "Recipe", partial(Recipe, pretrained=False))
    monkeypatch.setattr(teacher, "_SIZES_OF_PHOTO", [(64, 32)])
    # Two steps teach it no ground, so the plane is given.
    monkeypatch.setattr(teacher, "fit_ground", lambda *_: np.array([0, -1, 0], np.float32))
    train_depth([measured, "photos"], "model", **options)
    assert "| photos that the teacher labelled | 2 |" in Path("model/README.md").read_text()
    assert len(list(Path("cache").glob("*/*.pt"))) > 2


def test_a_lessons_cell_holds_the_mean_of_its_few_points():
    depth_m = np.full((24, 48, 2), np.nan, np.float32)
    depth_m[1, 1, 0], depth_m[6, 5, 0], depth_m[20, 44, 0] = 4, 16, 100
    true_m = teacher._lesson(torch.zeros(1, 2, 8), depth_m, Pinhole(1, 0.5), 1.6).true_m
    assert true_m[0, 0, 0] == pytest.approx(8, 1e-4)
    # The loss knows the limit by its exact value.
    assert true_m[0, 2, 5] == 100
    assert true_m.isnan().sum() == true_m.numel() - 2


@pytest.mark.parametrize("seed", range(3))
def test_the_ground_gives_the_teachers_scale_despite_a_bonnet(seed):
    rng = np.random.default_rng(seed)
    scale, pitch, lens = rng.uniform(0.7, 1.4), rng.uniform(-0.15, 0.15), Pinhole(0.7, 0.5)
    _, up = lens.image_plane((60, 40))
    drops = (np.sin(pitch) - np.cos(pitch) * up) * np.ones(60)
    nearness = scale * drops / (2 * lens.half_height)
    nearness[-2:] *= 3
    normal = teacher.fit_ground(nearness, drops > 0.02, lens)
    assert normal == pytest.approx(scale * np.array([0, -np.cos(pitch), np.sin(pitch)]), abs=0.02)
    assert teacher.fit_ground(nearness, drops > 9, lens) is None


def test_a_collage_closes_and_keeps_its_photos_ground():
    lens, size = Pinhole(0.7, 0.5), (56, 40)
    depth = lens.ray_lengths(size) / (-lens.image_plane(size)[1]).clip(0.001)
    shot = Shot(np.zeros((40, 56, 4), np.uint8), size, lens)
    photos = [teacher.Taught(shot, np.dstack([depth] * 2), tilt) for tilt in (0, 0, 0, 1, 1, 1)]
    (scene,) = teacher.collages(photos, 64, np.random.default_rng(0))
    assert scene.pixels[36, :, 3].all()
    heights_m = scene.depth_m[36, :, 0] * -np.sin(scene.window.elevations[36])
    assert heights_m == pytest.approx(scene.height_m, rel=0.02)


def test_balancing_the_channels_changes_their_range_but_no_depth():
    network, greenery = compact.first_network(CompactRecipe())
    torch.nn.init.normal_(network.decoder.predict.weight, std=0.1)
    pixels = torch.tensor(np.array(street_photo(0, (128, 64)).convert("RGBA")))[None]
    inputs = pixels, torch.rand(1, len(greenery.classes), 16, 32), torch.tensor([[0.01, 2]])
    network.encoder.to_stride16[-1].pw_proj.bn.weight.data[0] *= 50
    depth, peak = network(*inputs), network.encoder(pixels)[1].abs().max()
    balance_channels(network, pixels)
    assert torch.allclose(network(*inputs), depth, rtol=1e-3, atol=1e-3)
    assert network.encoder(pixels)[1].abs().max() < peak / 2


def test_the_encoder_gives_the_greenery_networks_features():
    greenery, encoder = load_network(open_model(str(FIRST_GREENERY))), Encoder().eval()
    encoder.copy(greenery)
    pixels = torch.tensor(np.array(street_photo(0, (128, 128)).convert("RGBA")))[None]
    known = greenery.at_stride4(pixels)
    difference = encoder(pixels)[0] - greenery.to_stride8(known)
    assert difference[..., 4:-4, 4:-4].abs().max() < 1e-3


@pytest.mark.parametrize("seed", range(3))
def test_every_random_camera_stands_at_its_stated_height(seed):
    """Over flat ground, depth times the sine of the angle below the horizon is the height."""
    rng, window = np.random.default_rng(seed), Window.sphere(128)
    ground_m = (2 / np.sin(-window.elevations).clip(0.02))[..., None] * np.ones((256, 2))
    pixels = np.full((128, 256, 4), 255, np.uint8)
    scene = Scene(pixels, ground_m.astype(np.float16), window, None, 2.0)
    ratios = []
    for view in (random_view(scene, 64, rng) for _ in range(60)):
        elevations = view.window.scaled(1 / 4).elevations
        low = (view.depth_m[..., 0] * -np.sin(elevations))[elevations[:, 0] < -0.3]
        if np.isfinite(low).any():
            ratios.append(np.nanmedian(low) / view.height_m)
    assert np.median(ratios) == pytest.approx(1, abs=0.03)
    assert 0 < np.median(abs(np.array(ratios) - 1)) < 0.07


def test_the_loss_counts_only_what_is_known_and_balances_distances():
    true_m = torch.full((1, 2, 32, 32), 3.0)
    true_m[..., :2, :], true_m[..., 2:4, :], true_m[..., 4, :] = 100, 40, math.nan
    exact = true_m.nan_to_num(7).log()
    beyond = torch.where(true_m == 100, exact + 1, exact)
    assert depth_loss(beyond, true_m) == 0
    assert depth_loss(exact - 0.1, true_m) == pytest.approx(0.1, 1e-3)
    within = true_m.clamp(max=50)
    too_far, too_near = (depth_loss(within.nan_to_num(7).log() + by, within) for by in (1, -1))
    assert too_far == pytest.approx(too_near)
    weights = distance_weights(exact, ~true_m.isnan())[0, 0, :, 0]
    assert weights[2] > 3 * weights[10] > weights[4] == 0
