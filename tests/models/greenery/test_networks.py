from pathlib import Path

import onnxruntime
import pytest
import timm
import torch
from safetensors.torch import save_file

from greenview.errors import ModelError
from greenview.models.folder import open_model, seal_model
from greenview.models.greenery.networks import GreeneryNetwork, load_network
from tests.classes import FIVE


def test_both_runtimes_take_any_multiple_of_32_and_ignore_the_fourth_byte() -> None:
    model = open_model("default")
    network, session = load_network(model), onnxruntime.InferenceSession(model.onnx_path)
    pixels = torch.randint(256, (3, 32, 96, 4), generator=torch.manual_seed(0), dtype=torch.uint8)
    cleared = pixels * torch.tensor([1, 1, 1, 0], dtype=torch.uint8)
    for run in (network, lambda x: torch.tensor(session.run(None, {"pixels": x.numpy()})[0])):
        assert run(pixels).shape == (3, len(open_model("default").classes), 8, 24)
        assert torch.equal(run(pixels), run(cleared))


def test_weights_of_another_network_are_refused(tmp_path: Path) -> None:
    save_file({"weight": torch.zeros(1)}, tmp_path / "weights.safetensors")
    (tmp_path / "network.onnx").touch()
    with pytest.raises(ModelError, match="does not hold"):
        load_network(seal_model(tmp_path, "segmenter", 320, FIVE))


def test_a_failed_download_says_how_to_go_on(monkeypatch: pytest.MonkeyPatch) -> None:
    def offline(*_: object, **__: object) -> None:
        raise FileNotFoundError("Not in the cache.")

    monkeypatch.setattr(timm, "create_model", offline)
    with pytest.raises(ModelError, match="--no-pretrained"):
        GreeneryNetwork(FIVE, pretrained=True)
