"""`help()` is enough to use the package, also on the base install."""

import inspect
import re
import subprocess
import sys
from importlib.metadata import version

import pytest

import greenview
from greenview.errors import InputError
from greenview.options import JobOptions, described
from greenview.settings import JobSettings

FUNCTIONS = [name for name in greenview.__all__ if name != "GreenviewError"]
EXTRAS = [
    "torch",
    "torchvision",
    "timm",
    "safetensors",
    "transformers",
    "onnx",
    "onnxscript",
    "sklearn",
    "embreex",
]


@pytest.mark.parametrize("name", FUNCTIONS)
def test_every_parameter_and_result_is_documented(name):
    function = getattr(greenview, name)
    signature, text = inspect.signature(function), inspect.getdoc(function)
    arguments = text.partition("\nArgs:\n")[2].partition("\n\n")[0]
    assert re.findall(r"^    (\w+): \S+ \S", arguments, re.M) == list(signature.parameters)
    assert ("\nReturns:\n" in text) == (signature.return_annotation is not None)
    assert function.__module__.startswith("greenview.api.")


def test_the_documented_defaults_are_those_of_a_job():
    parameters = inspect.signature(greenview.run).parameters
    for name, _, _ in described(JobOptions):
        field = JobSettings.model_fields[name]
        unset = field.is_required() or field.default == ()
        assert parameters[name].default == (None if unset else field.default), name
    assert "from its point, in metres. Default: 50." in greenview.run.__doc__


def test_the_base_install_has_help_and_names_the_extra_that_trains():
    code = f"""
import sys
sys.modules.update(dict.fromkeys({EXTRAS}))
import greenview
help(greenview)
for name in "train_greenery fine_tune_greenery train_patch train_depth train_preference".split():
    try:
        getattr(greenview, name)("data", "model")
    except greenview.errors.ModelError as error:
        print("refused:", error)
"""
    printed = subprocess.check_output([sys.executable, "-X", "utf8", "-c", code], encoding="utf-8")
    assert [name for name in FUNCTIONS if f"\n    {name}(" not in printed] == []
    assert len(re.findall(r"refused: Training needs torch.*\[train\]", printed)) == 5


def test_the_version_is_that_of_the_package():
    assert greenview.__version__ == version("greenview")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"recipe": "mine"}, "no option recipe. The options are steps"),
        ({"batch_size": 1}, "--batch-size must be at least 2"),
        ({"weight": {"summer": 0}}, "above 0"),
    ],
)
def test_a_training_checks_its_keywords_first(options, message):
    with pytest.raises(InputError, match=message):
        greenview.train_greenery("data", "model", **options)
