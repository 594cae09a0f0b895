import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from PIL import Image

from greenview.errors import GreenviewError, InputError
from greenview.imagery.pictures import Camera, Picture
from greenview.models.folder import ModelFolder
from greenview.models.greenery.networks import load_network
from greenview.models.greenery.scorer import open_scorer
from greenview.training.greenery import segmenter
from greenview.training.greenery.evaluation import evaluate_greenery
from greenview.training.greenery.fine_tuning import fine_tune_greenery
from greenview.training.greenery.labelled import find_labelled
from greenview.training.greenery.photos import load_photos, network_input
from greenview.training.greenery.segmenter import train_greenery
from greenview.training.recipe import Recipe
from tests.classes import FIVE, SEVEN

QUICK = Recipe(steps=60, batch_size=8, learning_rate=5e-3, pretrained=False, short_side=64)


@pytest.fixture(scope="module")
def trained(stripes: Path, tmp_path_factory: pytest.TempPathFactory) -> ModelFolder:
    return train_greenery(
        stripes, tmp_path_factory.mktemp("m"), replace(QUICK, validation_share=0.2)
    )


def test_training_gives_a_working_8_bit_model(
    trained: ModelFolder, stripes: Path, tmp_path: Path
) -> None:
    """One test, since parallel test workers would each train the model again."""
    assert evaluate_greenery(stripes, trained.path)[-1].figures.iou > 0.7
    assert "| Images | 1 | 1 | 2 |" in (trained.path / "README.md").read_text()

    options = onnxruntime.SessionOptions()
    options.optimized_model_filepath = str(tmp_path / "as-run.onnx")
    session = onnxruntime.InferenceSession(trained.onnx_path, options)
    operations = {node.op_type for node in onnx.load(tmp_path / "as-run.onnx").graph.node}
    assert not operations & {"Conv", "FusedConv", "Add", "Cast", "QuantizeLinear"}
    assert b"site-packages" not in trained.onnx_path.read_bytes()

    photos = load_photos(find_labelled(stripes), FIVE, 64, torch.device("cpu"))
    pixels = network_input(torch.stack([photo.pixels for photo in photos]), 64)
    quantised = session.run(None, {"pixels": pixels.numpy()})[0].argmax(1)
    assert (load_network(trained)(pixels).argmax(1).numpy() == quantised).mean() > 0.97


def test_the_seed_decides_the_weights(
    stripes: Path, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    weights = []
    monkeypatch.setattr(
        segmenter, "write_model", lambda network, *_: weights.append(network.classify.weight)
    )
    for run, seed in enumerate((1, 1, 2)):
        recipe = replace(QUICK, steps=2, seed=seed, validation_share=0)
        train_greenery(stripes, tmp_path / str(run), recipe)
    assert torch.equal(weights[0], weights[1])
    assert not torch.equal(weights[0], weights[2])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"noisy": ("east",)}, "need a --teacher"),
        ({"weights": {"north": 2}}, '"north"; there are east, west'),
        ({"noisy": ("east", "west"), "teacher": "vit_tiny_patch16_224"}, "one to trust"),
        ({"device": "tpu"}, "cpu or cuda:N"),
        ({"device": "cuda:99"}, 'device "cuda:99"'),
    ],
)
def test_a_recipe_that_cannot_work_is_refused_at_once(
    stripes: Path, tmp_path: Path, changes: dict, message: str
) -> None:
    with pytest.raises(GreenviewError, match=message):
        train_greenery(stripes, tmp_path, replace(QUICK, **changes))


def test_an_existing_model_is_not_overwritten(stripes: Path, tmp_path: Path) -> None:
    (tmp_path / "model.json").touch()
    with pytest.raises(InputError, match="not empty"):
        train_greenery(stripes, tmp_path, QUICK)


def test_a_model_of_other_classes_learns_scores_and_can_be_fine_tuned(stripes: Path) -> None:
    data = shutil.copytree(stripes, Path("set"))
    for file in (data / "labels").iterdir():
        codes = np.array(Image.open(file))
        Image.fromarray(np.where(codes == 1, np.uint8(2), codes)).save(file)
    recipe = replace(QUICK, validation_share=0)
    model = train_greenery(data, "model", recipe, classes=SEVEN)
    tuning = Recipe(steps=2, batch_size=2, learning_rate=1e-5, validation_share=0.2)
    tuned = fine_tune_greenery(data, "tuned", "model", tuning)
    assert model.classes == tuned.model.classes == SEVEN
    assert min(metrics.iou for metrics in tuned.held_out.values()) > 0.7
    photo = Picture((data / "images" / "west-4.jpg").read_bytes(), Camera("flat"))
    assert open_scorer(tuned.model).mask(photo)[[2, 32, 62], 48].tolist() == [3, 2, 5]
