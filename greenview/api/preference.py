"""Training, evaluating and explaining preference models."""

import math
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

from greenview.api.score import list_files
from greenview.errors import InputError
from greenview.imagery.pictures import Projection
from greenview.models.preference import Scale, open_preference, open_preference_model
from greenview.models.preference.design import PAPER_METHODS, Method, choose_method
from greenview.options import FilePath, Paths, flag, listed_paths
from greenview.training.preference.evaluation import Evaluation, evaluate_model
from greenview.training.preference.ratings import Ratings, read_ratings
from greenview.training.recipe import MIN_FOLDS, PreferenceRecipe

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
    "batch_size": ("resnet", "ugscnn"),
    "learning_rate": ("resnet", "ugscnn"),
    "mesh_level": ("ugscnn",),
}
_LIMITS = {
    "folds": (MIN_FOLDS, 1000),
    "seed": (0, 2**32 - 1),
    "side": (32, 1024),
    "epochs": (1, 10_000),
    "batch_size": (2, 10_000),
    "learning_rate": (1e-6, 1),
    "mesh_level": (2, 8),
}


class PreferenceOptions(TypedDict, total=False):
    """The flags of `train preference` and `evaluate preference`. See docs/preference.md."""

    images: FilePath
    scale: tuple[float, float]
    projection: Projection
    folds: int
    backbone: str
    side: int
    mesh_level: int
    epochs: int
    batch_size: int
    learning_rate: float
    pretrained: bool
    seed: int
    device: str


def train_preference(
    tables: Paths, out: FilePath, *, method: str = "features", **options: Unpack[PreferenceOptions]
) -> Path:
    """Learn from people's ratings, and give the new folder that holds the model."""
    given = _checked(options)
    (chosen,) = _choose([method], given)
    ratings = _read(tables, given, given.get("scale"))
    from greenview.training.preference.training import train_model

    return train_model(ratings, Path(out).expanduser(), chosen, _recipe(given)).path


def evaluate_preference(
    tables: Paths,
    *,
    method: str | Sequence[str] | None = None,
    model: FilePath | None = None,
    **options: Unpack[PreferenceOptions],
) -> Evaluation:
    """Cross-validate one or more methods on the same folds, or else test a trained `model`."""
    given = _checked(options)
    if model is not None:
        unused = ["scale", *_USED_BY, *(["method"] if method else [])]
        _refuse(unused, {*given, "method"}, "with --model, which is trained already")
        folder = open_preference_model(os.fspath(model))
        trained = open_preference(folder, _recipe(given).device)
        return evaluate_model(trained, _read(tables, given, trained.scale))

    asked = [method] if isinstance(method, str) else method or ["features"]
    names = [name for each in asked for name in (PAPER_METHODS if each == "paper" else [each])]
    methods = _choose(names, given)
    ratings = _read(tables, given, given.get("scale"))
    from greenview.training.preference.training import cross_validate

    return cross_validate(ratings, methods, _recipe(given))


def explain(
    paths: Paths, *, model: FilePath, out: FilePath, projection: Projection | None = None
) -> list["Explained"]:
    """Rate photos, or folders of them, and write a Grad-CAM picture of each into `out`."""
    return list(explain_each(paths, model, out, projection))


def explain_each(
    paths: Paths, model: FilePath, out: FilePath, projection: Projection | None
) -> Iterator["Explained"]:
    from greenview.training.preference.grad_cam import MARK, explain_files

    folder, target = open_preference_model(os.fspath(model)), Path(out).expanduser()
    return explain_files(list_files(listed_paths(paths), target, MARK), folder, target, projection)


def _checked(options: Mapping[str, Any]) -> dict[str, Any]:
    """Give the options that are not None."""
    if unknown := sorted(options.keys() - PreferenceOptions.__annotations__.keys()):
        raise InputError(f"There is no option {', '.join(unknown)}.")
    given = {option: value for option, value in options.items() if value is not None}
    for option, (low, high) in _LIMITS.items():
        if not low <= given.get(option, low) <= high:
            raise InputError(f"{flag(option)} must be from {low} to {high}, not {given[option]}.")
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
