from dataclasses import replace
from pathlib import Path

import pytest
from typer.testing import CliRunner

from greenview import environment
from greenview.cli import main
from greenview.errors import InputError, ModelError
from greenview.training.greenery import fine_tuning as tuning
from greenview.training.greenery import patch, segmenter
from greenview.training.recipe import FINE_TUNING, PatchRecipe, Recipe


def invoke(options: str) -> BaseException | None:
    return CliRunner().invoke(main._train, f"greenery data --out model {options}").exception


def test_every_option_reaches_the_training(monkeypatch: pytest.MonkeyPatch) -> None:
    calls = []
    monkeypatch.setattr(
        segmenter, "train_greenery", lambda *given, **named: calls.append((given, named))
    )
    assert not invoke(
        "--steps 5 --batch-size 3 --learning-rate 0.5 --teacher vit --teacher-steps 7 --noisy a "
        "--weight b=2 --validation-share 0 --no-pretrained --seed 9 --device cuda --unlabelled u "
        "--from old --judgements j.csv --cache c --resume"
    )
    recipe = Recipe(
        steps=5,
        batch_size=3,
        learning_rate=0.5,
        teacher="vit",
        teacher_steps=7,
        start="old",
        weights={"b": 2},
        noisy=("a",),
        validation_share=0,
        pretrained=False,
        seed=9,
        device="cuda",
    )
    named = {"judgements": Path("j.csv"), "cache": Path("c"), "resume": True}
    assert calls == [((Path("data"), Path("model"), recipe, [Path("u")]), named)]


def test_from_brings_defaults_of_its_own(monkeypatch):
    calls = []
    monkeypatch.setattr(
        tuning,
        "fine_tune_greenery",
        lambda *given, **named: calls.append((given, named)) or tuning.FineTuned(None, {}),
    )
    assert not invoke("--from mine --greenery tree --steps 5 --unlabelled u")
    given = (Path("data"), Path("model"), "mine", replace(FINE_TUNING, steps=5))
    assert calls == [(given, {"greenery": ["tree"], "unlabelled": [Path("u")]})]
    assert "Add --from default" in str(invoke("--greenery tree"))
    assert "need a --teacher" in str(invoke("--from mine --judgements j.csv"))


def test_patch_has_the_papers_defaults_and_every_option_reaches_it(monkeypatch):
    calls = []
    monkeypatch.setattr(
        patch, "train_patch", lambda *given, greenery: calls.append((given[2], [*greenery]))
    )
    for options in (
        "",
        "--epochs 2 --batch-size 3 --learning-rate 0.5 --validation-share 0 --no-augment "
        "--seed 9 --device cuda --greenery a --greenery b",
    ):
        assert not CliRunner().invoke(main._train, f"patch data --out model {options}").exception
    assert calls == [
        (PatchRecipe(epochs=30, batch_size=32, validation_share=0.2), []),
        (PatchRecipe(2, 3, 0.5, 0, augment=False, seed=9, device="cuda"), ["a", "b"]),
    ]


@pytest.mark.parametrize("weight", ["kitti", "kitti=0", "kitti=nan", "kitti=much"])
def test_a_malformed_weight_is_refused(weight: str) -> None:
    assert isinstance(invoke(f"--weight {weight}"), InputError)


def test_the_base_install_says_which_extra_trains(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(environment, "find_spec", lambda _: None)
    error = invoke("")
    assert isinstance(error, ModelError)
    assert ".[train]" in str(error)
