"""Training, evaluating and explaining preference models."""

import math
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from greenview.api.score import list_files
from greenview.api.training_options import PreferenceOptions, given_options
from greenview.environment import require_training_extra
from greenview.errors import InputError
from greenview.imagery.pictures import Projection
from greenview.models.preference import Scale, open_preference, open_preference_model
from greenview.models.preference.design import PAPER_METHODS, Method, choose_method
from greenview.options import FilePath, Paths, documenting, flag, listed_paths
from greenview.training.preference.evaluation import Evaluation, evaluate_model
from greenview.training.preference.ratings import Ratings, read_ratings
from greenview.training.recipe import PreferenceRecipe

if TYPE_CHECKING:
    from greenview.training.preference.grad_cam import Explained


# The families of method on which an option has an effect.
_USED_BY = {
    "folds": ("features", "resnet", "ugscnn"),
    "seed": ("features", "resnet", "ugscnn"),
    "backbone": ("features", "resnet"),
    "side": ("features", "resnet"),
    "pretrained": ("features", "resnet"),
    "epochs": ("resnet", "ugscnn"),
    "patience": ("resnet", "ugscnn"),
    "batch_size": ("resnet", "ugscnn"),
    "learning_rate": ("resnet", "ugscnn"),
    "mesh_level": ("ugscnn",),
}


@documenting(PreferenceOptions)
def train_preference(
    tables: Paths, out: FilePath, *, method: str = "features", **options: Unpack[PreferenceOptions]
) -> Path:
    """Learn from people's ratings how they would rate any street. This needs the `train` extra.

    Args:
        tables: One or more CSV files of `image,preference` or `image,rater,score`.
        out: A new folder for the model and its card.
        method: features, resnet or ugscnn. Add +depth to any, and +gvi to features.

    Returns:
        The model's folder, which can be given as the `preference` of `run`.
    """
    require_training_extra()
    given = _checked(options)
    (chosen,) = _choose([method], given)
    ratings = _read(tables, given, given.get("scale"))
    from greenview.training.preference.training import train_model

    return train_model(ratings, Path(out).expanduser(), chosen, _recipe(given)).path


@documenting(PreferenceOptions)
def evaluate_preference(
    tables: Paths,
    *,
    method: str | Sequence[str] | None = None,
    model: FilePath | None = None,
    **options: Unpack[PreferenceOptions],
) -> Evaluation:
    """Describe ratings, and measure how well they can be predicted.

    Args:
        tables: One or more CSV files of `image,preference` or `image,rater,score`.
        method: One or more methods of `train_preference`, to cross-validate on the same folds;
            paper stands for the paper's four. This needs the `train` extra. Default: features.
        model: A trained model's folder to test, in place of cross-validating.

    Returns:
        The figures of the `ratings`, and the `results` of each method. Its `as_json()` gives what
        the command prints as JSON.
    """
    given = _checked(options)
    if model is not None:
        unused = ["scale", *_USED_BY, *(["method"] if method else [])]
        _refuse(unused, {*given, "method"}, "with --model, which is trained already")
        folder = open_preference_model(os.fspath(model))
        trained = open_preference(folder, _recipe(given).device)
        return evaluate_model(trained, _read(tables, given, trained.scale))

    require_training_extra()
    asked = [method] if isinstance(method, str) else method or ["features"]
    names = [name for each in asked for name in (PAPER_METHODS if each == "paper" else [each])]
    methods = _choose(names, given)
    ratings = _read(tables, given, given.get("scale"))
    from greenview.training.preference.training import cross_validate

    return cross_validate(ratings, methods, _recipe(given))


def explain(
    paths: Paths, *, model: FilePath, out: FilePath, projection: Projection | None = None
) -> list["Explained"]:
    """Rate photos, and draw what raises and lowers each rating. This needs the `train` extra.

    Args:
        paths: Photos, or folders to search.
        model: A folder that `train_preference` wrote.
        out: The folder that gets a Grad-CAM picture, STEM.png, for each photo.
        projection: Treat every photo as flat or as a panorama, whatever its tags and shape.

    Returns:
        For each file, its `path`, `status`, `preference` on the ratings' scale, `picture`, and the
        `reason` if it was not rated.
    """
    return list(explain_each(paths, model, out, projection))


def explain_each(
    paths: Paths, model: FilePath, out: FilePath, projection: Projection | None
) -> Iterator["Explained"]:
    require_training_extra()
    from greenview.training.preference.grad_cam import MARK, explain_files

    folder, target = open_preference_model(os.fspath(model)), Path(out).expanduser()
    return explain_files(list_files(listed_paths(paths), target, MARK), folder, target, projection)


def _checked(options: Mapping[str, Any]) -> dict[str, Any]:
    given = given_options(options, PreferenceOptions)
    if (scale := given.get("scale")) and not -math.inf < scale[0] < scale[1] < math.inf:
        raise InputError("--scale must be the lowest and then the highest score, such as 1-5.")
    if given.get("projection") not in (None, "flat", "panorama"):
        raise InputError(f'--projection must be flat or panorama, not "{given["projection"]}".')
    return given


def _choose(names: Sequence[str], given: Mapping[str, Any]) -> list[Method]:
    shape = given.get("backbone"), given.get("side"), given.get("mesh_level")
    methods = [choose_method(name, *shape) for name in dict.fromkeys(names)]
    families = {method.family for method in methods}
    unused = [option for option, used_by in _USED_BY.items() if families.isdisjoint(used_by)]
    _refuse(unused, set(given), f"on the method {' or '.join(sorted(families))}")
    return methods


def _refuse(unused: Sequence[str], given: set[str], where: str) -> None:
    for option in unused:
        if option in given:
            raise InputError(f"{flag(option)} has no effect {where}. Leave it out.")


def _read(
    tables: Paths, given: Mapping[str, Any], scale: tuple[float, float] | Scale | None
) -> Ratings:
    images = Path(given["images"]).expanduser() if "images" in given else None
    projection = given.get("projection")
    return read_ratings(listed_paths(tables), images=images, scale=scale, projection=projection)


def _recipe(given: Mapping[str, Any]) -> PreferenceRecipe:
    return PreferenceRecipe(
        **{each.name: given[each.name] for each in fields(PreferenceRecipe) if each.name in given}
    )
