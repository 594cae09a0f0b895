import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from greenview.errors import ModelError
from greenview.models.folder import (
    add_helper,
    open_model,
    open_model_of_job,
    read_accuracy,
    read_terms,
    seal_model,
)
from tests.classes import FIVE


@pytest.fixture
def copied(tmp_path: Path) -> Path:
    shipped = open_model("default")
    for name in shipped.files:
        shutil.copy(shipped.path / name, tmp_path)
    return tmp_path


def test_a_copy_of_the_listed_files_is_the_same_model_whatever_its_card(copied: Path) -> None:
    (copied / "README.md").write_text("Another card")
    assert open_model(str(copied)).hash == open_model("default").hash


def test_other_weights_or_another_size_change_the_hash(copied: Path) -> None:
    hashes = {open_model("default").hash, seal_model(copied, "segmenter", 256, FIVE).hash}
    (copied / "network.onnx").write_bytes(b"other")
    assert len(hashes | {seal_model(copied, "segmenter", 256, FIVE).hash}) == 3


@pytest.mark.parametrize("name", ["model.json", "network.onnx", "weights.safetensors"])
def test_a_truncated_or_missing_file_is_named(copied: Path, name: str) -> None:
    file = copied / name
    file.write_bytes(file.read_bytes()[:-10])
    with pytest.raises(ModelError, match=name):
        open_model(str(copied))
    file.unlink()
    with pytest.raises(ModelError, match=name):
        open_model(str(copied))


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("format", 3, "upgrade greenview"),
        ("kind", ["depth"], "its kind"),
        ("classes", ["other", "sky"], "its classes must hold"),
        ("classes", ["other", "tree", "moss"], "names from"),
        ("classes", ["other", "tree", ["sky"]], "names from"),
        ("classes", ["other", "tree", "greenery"], "must differ"),
        ("short_side", 300, "multiple of 32"),
        ("short_side", "320", "multiple of 32"),
        ("definition", "leaves", "one of green plants"),
        ("definition", "green pixels", "follows from its classes"),
        ("sha256", None, "no checksums"),
    ],
)
def test_a_wrong_manifest_says_what_is_wrong(
    copied: Path, key: str, value: object, message: str
) -> None:
    file = copied / "model.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {key: value}))
    with pytest.raises(ModelError, match=message):
        open_model(str(copied))


def test_a_depth_folder_holds_the_greenery_model_that_it_learned_from() -> None:
    shipped, own = open_model("default", "depth"), Path("own")
    assert "greenery/network.onnx" in shipped.files
    shutil.copytree(shipped.path, own, ignore=shutil.ignore_patterns("greenery"))
    with pytest.raises(ModelError, match="with the folders inside it"):
        seal_model(own, "depth", 256, FIVE)
    add_helper(own, open_model("default"))
    helper = seal_model(own, "depth", 256, FIVE).helpers["greenery"]
    assert (helper.path, helper.hash) == ((own / "greenery").resolve(), open_model("default").hash)

    seal_model(helper.path, "segmenter", 256, helper.classes)
    with pytest.raises(ModelError, match="does not hold the greenery model"):
        open_model("own", "depth")


def test_an_unknown_name_lists_the_choices() -> None:
    with pytest.raises(ModelError, match="Give default"):
        open_model("defualt")


@pytest.mark.parametrize(
    ("name", "task"),
    [*((name, "greenery") for name in ("default", "patch", "colour")), ("default", "depth")],
)
def test_accuracy_is_quoted_only_for_the_weights_that_were_measured(name, task):
    model = open_model(name, task)
    assert read_accuracy(model)["pictures"] > 0
    assert read_accuracy(replace(model, hash="0" * 64)) is None


def test_a_job_of_the_first_release_keeps_the_depth_model_that_it_called_default():
    its_hash = "79dfddf7275a77b7fa979d5aef1b269ee6b8397a2133ff66f500e715e42fc65a"
    model = open_model_of_job("default", "depth", its_hash)
    assert model.hash == its_hash != open_model("default", "depth").hash
    assert read_accuracy(model)["relative_error"] == 0.147
    assert "non-commercial" in read_terms(model)
