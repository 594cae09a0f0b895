import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

from greenview.cli.main import app
from greenview.errors import InputError
from greenview.training.preference import training
from greenview.training.recipe import PreferenceRecipe
from tests.ratings import rated_streets

SMALL = "--folds 3 --no-pretrained --backbone vit_speck --side 32"


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    return rated_streets(tmp_path_factory.mktemp("rated"), 12)


def invoke(command, table, options):
    arguments = [command, "preference", str(table), *options.split()]
    return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout


def test_json_compares_methods_and_the_plot_is_drawn(table):
    methods = "--method features --method features+depth"
    found = json.loads(invoke("evaluate", table, f"{SMALL} {methods} --format json --plot a.svg"))
    assert found["macro_f1"] == found["methods"][0]["macro_f1"] > 0.8
    assert found["correlation"] > 0.7
    assert found["always_good_macro_f1"] == pytest.approx(1 / 3)
    assert [len(method["folds"]) for method in found["methods"]] == [3, 3]
    assert [list(each["means"]) for each in found["analysis_of_means"]] == [methods.split()[1::2]]
    assert "decision limits" in Path("a.svg").read_text(encoding="utf-8")


def test_the_table_always_ends_on_the_baseline(table):
    lines = invoke("evaluate", table, SMALL).strip().splitlines()
    assert "6 good (2.5 or more) and 6 bad" in lines[0]
    assert lines[-1].split() == ["always", '"good"', "0.333", "0.667", "0.000", "0.500", "-"]


@pytest.mark.parametrize(
    ("command", "module", "function", "own"),
    [
        ("train", training, "train_model", "--out o --method resnet+depth"),
        ("evaluate", training, "cross_validate", "--method paper --mesh-level 3"),
    ],
)
def test_every_option_reaches_the_training(command, module, function, own, table, monkeypatch):
    def stop(*given):
        raise LookupError(*given)

    monkeypatch.setattr(module, function, stop)
    options = (
        "--scale 0-5 --projection panorama --folds 4 --backbone b --side 40 --epochs 2 "
        "--patience 3 --batch-size 6 --learning-rate 0.5 --no-pretrained --seed 7 "
        f"--device cuda:1 {own}"
    )
    with pytest.raises(LookupError) as stopped:
        invoke(command, table, options)
    ratings, *_, methods, recipe = stopped.value.args
    assert recipe == PreferenceRecipe(4, 2, 3, 6, 0.5, False, 7, "cuda:1")
    assert (ratings.scale.high, ratings.projection) == (5, "panorama")
    if command == "evaluate":
        assert [each.mesh_level for each in methods] == [None, None, 3, 3]
    resnet = methods[1] if command == "evaluate" else methods
    assert (resnet.name, resnet.backbone, resnet.side) == ("resnet+depth", "b", 40)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--epochs 3", "--epochs has no effect on the method features"),
        ("--method ugscnn --side 64", "--side has no effect"),
        ("--model m --folds 5", "--folds has no effect with --model"),
        ("--model m --method resnet", "--method has no effect with --model"),
        ("--method ugscnn --mesh-level 1", "--mesh-level must be from 2 to 8"),
        ("--folds 2", "--folds must be from 3"),
        ("--scale five", "such as 1-5"),
        ("--method resnet+gvi", "There is no method"),
        ("--scale 5-1", "such as 1-5"),
        ("--plot plot.docx", "must end in"),
        ("--images elsewhere", "Cannot find 12 of the 12"),
        ("--folds 3 --backbone vgg", "not one of timm's"),
    ],
)
def test_options_that_cannot_work_are_refused(table, options, message):
    with pytest.raises(InputError, match=message):
        invoke("evaluate", table, options)
