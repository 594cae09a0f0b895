import shutil
from dataclasses import replace
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from PIL import Image

from greenview.errors import GreenviewError, InputError
from greenview.imagery.pictures import Camera, Picture
from greenview.models.folder import open_model
from greenview.models.greenery.networks import load_network
from greenview.models.greenery.scorer import open_scorer
from greenview.training.balancing import balance_channels
from greenview.training.greenery import segmenter
from greenview.training.greenery.evaluation import evaluate_greenery
from greenview.training.greenery.fine_tuning import fine_tune_greenery
from greenview.training.greenery.labelled import find_labelled
from greenview.training.greenery.photos import load_photos, network_input
from greenview.training.greenery.segmenter import WITH_LEAF_STATE, segmentation_loss, train_greenery
from greenview.training.recipe import Recipe
from tests.classes import FIVE

QUICK = Recipe(steps=60, batch_size=8, learning_rate=5e-3, pretrained=False, short_side=64)


def test_training_gives_a_working_8_bit_model_that_tells_dormant_plants_and_can_be_fine_tuned(
    stripes: Path, tmp_path: Path
) -> None:
    """One test, since each training and its export take half a minute."""
    data = shutil.copytree(stripes, Path("set"))
    for file in (data / "labels").iterdir():
        codes = np.array(Image.open(file))
        Image.fromarray(np.array([0, 2, 0, 3, 0, 6], np.uint8)[codes]).save(file)
    trained = train_greenery(data, "model", replace(QUICK, validation_share=0.2))
    assert evaluate_greenery(data, trained.path)[-1].figures.iou > 0.7
    assert "| Images | 1 | 1 | 2 |" in (trained.path / "README.md").read_text()

    options = onnxruntime.SessionOptions()
    options.optimized_model_filepath = str(tmp_path / "as-run.onnx")
    session = onnxruntime.InferenceSession(trained.onnx_path, options)
    operations = {node.op_type for node in onnx.load(tmp_path / "as-run.onnx").graph.node}
    assert not operations & {"Conv", "FusedConv", "BatchNormalization", "Cast", "QuantizeLinear"}
    assert b"site-packages" not in trained.onnx_path.read_bytes()

    photos = load_photos(find_labelled(stripes), FIVE, 64)
    pixels = torch.tensor(np.concatenate([network_input(photo.pixels, 64) for photo in photos]))
    quantised = session.run(None, {"pixels": pixels.numpy()})[0].argmax(1)
    assert (load_network(trained)(pixels).argmax(1).numpy() == quantised).mean() > 0.97

    tuning = Recipe(steps=2, batch_size=2, learning_rate=1e-5, validation_share=0.2)
    tuned = fine_tune_greenery(data, "tuned", "model", tuning)
    assert trained.classes == tuned.model.classes == WITH_LEAF_STATE
    assert min(metrics.dormant_iou for metrics in tuned.held_out.values()) > 0.7
    photo = Picture((data / "images" / "west-4.jpg").read_bytes(), Camera("flat"))
    assert open_scorer(tuned.model).mask(photo)[[2, 32, 62], 48].tolist() == [3, 2, 6]


@pytest.fixture
def unwritten(monkeypatch):
    """Skip the slow export, and keep each trained network."""
    networks = []

    def keep(network, *_):
        networks.append(network)
        return open_model("default")

    monkeypatch.setattr(segmenter, "write_model", keep)
    return networks


def test_the_seed_decides_the_weights_and_the_labels_the_classes(stripes, tmp_path, unwritten):
    for run, seed in enumerate((1, 1, 2)):
        recipe = replace(QUICK, steps=2, seed=seed, validation_share=0)
        train_greenery(stripes, tmp_path / str(run), recipe)
    first, again, other = (network.classify.weight for network in unwritten)
    assert torch.equal(first, again)
    assert not torch.equal(first, other)
    assert unwritten[0].classes == FIVE


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"noisy": ("east",)}, "need a --teacher"),
        ({"weights": {"north": 2}}, '"north"; there are east, west'),
        ({"noisy": ("east", "west"), "teacher": "vit_tiny_patch16_224"}, "one to trust"),
        ({"teacher": "resnet18"}, "not one of timm's vit_"),
        ({"start": "patch"}, "--from takes default"),
        ({"device": "tpu"}, "cpu or cuda:N"),
        ({"device": "cuda:99"}, 'device "cuda:99"'),
    ],
)
def test_a_recipe_that_cannot_work_is_refused_at_once(
    stripes: Path, tmp_path: Path, changes: dict, message: str
) -> None:
    with pytest.raises(GreenviewError, match=message):
        train_greenery(stripes, tmp_path, replace(QUICK, **changes))


@pytest.mark.parametrize("resume", [False, True])
def test_an_existing_model_is_not_overwritten(stripes, tmp_path, resume):
    (tmp_path / "model.json").touch()
    with pytest.raises(InputError, match="not empty"):
        train_greenery(stripes, tmp_path, QUICK, resume=resume)


def test_an_interrupted_training_resumes_to_the_same_weights(stripes, monkeypatch, unwritten):
    recipe = replace(QUICK, steps=4, batch_size=2, validation_share=0)
    train_greenery(stripes, "whole", recipe)
    calls = iter([segmentation_loss] * 2 + [Mock(side_effect=KeyboardInterrupt)])
    monkeypatch.setattr(segmenter, "segmentation_loss", lambda *given: next(calls)(*given))
    with pytest.raises(KeyboardInterrupt):
        train_greenery(stripes, "broken", recipe)
    counted = Mock(wraps=segmentation_loss)
    monkeypatch.setattr(segmenter, "segmentation_loss", counted)
    train_greenery(stripes, "broken", recipe, resume=True)
    assert counted.call_count == 2 + 1
    assert torch.equal(*(network.classify.weight for network in unwritten))


def test_a_teacher_and_judgements_carry_a_model_on_without_the_held_out_photos(stripes, unwritten):
    Path("points.csv").write_text(
        "image,x,y,verdict,split\n"
        "images/east-0.jpg,0.5,0.5,tree,train\n"
        "images/east-1.jpg,0.5,0.9,dormant,train\n"
        "images/west-0.jpg,0.5,0.5,tree,validation\n"
    )
    recipe = replace(
        QUICK, steps=1, teacher="vit_tiny_patch16_224", teacher_steps=2, start="default"
    )
    recipe = replace(recipe, validation_share=0)
    train_greenery(stripes, "model", recipe, judgements="points.csv", cache="cache")
    taught = [file.name for file in Path("cache").glob("*/labelled/labels/*")]
    assert len(taught) == 9
    assert not any("west-0.png" in name for name in taught)
    assert len(unwritten[0].classify.weight) == 4 * 7
    card = Path("model/README.md").read_text()
    assert "| tree | 1 |" in card
    assert "non-commercial" in card


@torch.no_grad()
def test_balancing_evens_the_channels_and_keeps_the_answers(stripes):
    network = load_network(open_model("default"))
    photos = load_photos(find_labelled(stripes), FIVE, 64)
    pixels = torch.tensor(np.concatenate([network_input(photo.pixels, 64) for photo in photos]))
    norm = network.to_stride16[-1].pw_proj.bn
    norm.weight[0] *= 1000
    uneven, before = norm.weight.abs().max(), network(pixels)
    balance_channels(network, pixels)
    torch.testing.assert_close(network(pixels), before, atol=1e-2, rtol=1e-3)
    assert norm.weight.abs().max() < uneven / 5


def gradient(**targets):
    logits = torch.tensor([0, 0.3, 0.2, 0, 0, 0, 0.1]).view(1, 7, 1, 1).requires_grad_()
    wanted = torch.tensor([targets.get(name, 0.0) for name in WITH_LEAF_STATE]).view(1, 7, 1, 1)
    segmentation_loss(logits, wanted, WITH_LEAF_STATE).backward()
    return dict(zip(WITH_LEAF_STATE, logits.grad.flatten().tolist(), strict=True))


def test_a_label_teaches_only_what_it_says():
    assert not any(gradient().values())
    any_plant = gradient(tree=1.0, grass=1.0, dormant=1.0)
    assert any_plant["tree"] < 0 < any_plant["sky"]
    assert any_plant["grass"] == any_plant["dormant"] == 0
    any_green = gradient(tree=1.0, grass=1.0)
    assert any_green["grass"] == 0 < any_green["dormant"]
    assert gradient(grass=1.0)["grass"] < 0
    assert gradient(dormant=1.0)["dormant"] < 0
