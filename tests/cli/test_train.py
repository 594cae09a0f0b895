from pathlib import Path

import pytest
from typer.testing import CliRunner

from greenview.cli import extras, train
from greenview.errors import InputError, ModelError
from greenview.models.folder import open_model
from greenview.training import greenery
from greenview.training.recipe import Recipe


def invoke(options: str) -> BaseException | None:
    return CliRunner().invoke(train.app, f"greenery data --out model {options}").exception


def test_every_option_reaches_the_training(monkeypatch: pytest.MonkeyPatch) -> None:
    calls = []
    monkeypatch.setattr(
        greenery, "train_greenery", lambda *given: calls.append(given) or open_model("default")
    )
    assert not invoke(
        "--steps 5 --batch-size 3 --learning-rate 0.5 --teacher vit --teacher-steps 7 --noisy a "
        "--weight b=2 --validation-share 0 --no-pretrained --seed 9 --device cuda --unlabelled u"
    )
    recipe = Recipe(
        steps=5,
        batch_size=3,
        learning_rate=0.5,
        teacher="vit",
        teacher_steps=7,
        weights={"b": 2},
        noisy=("a",),
        validation_share=0,
        pretrained=False,
        seed=9,
        device="cuda",
    )
    assert calls == [(Path("data"), Path("model"), recipe, [Path("u")])]


@pytest.mark.parametrize("weight", ["kitti", "kitti=0", "kitti=nan", "kitti=much"])
def test_a_malformed_weight_is_refused(weight: str) -> None:
    assert isinstance(invoke(f"--weight {weight}"), InputError)


def test_the_base_install_says_which_extra_trains(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(extras, "find_spec", lambda _: None)
    error = invoke("")
    assert isinstance(error, ModelError)
    assert "greenview[train]" in str(error)
