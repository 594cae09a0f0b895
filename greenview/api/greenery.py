"""Training, fine-tuning and evaluating greenery models. PyTorch loads only for a training."""

import math
import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from greenview.api.training_options import (
    FineTuningOptions,
    GreeneryOptions,
    PatchOptions,
    given_options,
)
from greenview.environment import require_training_extra
from greenview.errors import InputError
from greenview.models.folder import ModelFolder
from greenview.options import FilePath, Paths, documenting, listed_paths
from greenview.training.recipe import FINE_TUNING, PatchRecipe, Recipe

if TYPE_CHECKING:
    from greenview.training.greenery.evaluation import Evaluation
    from greenview.training.greenery.fine_tuning import FineTuned
    from greenview.training.greenery.patch import TrainedPatchModel

_FILES = ("judgements", "cache")


@documenting(GreeneryOptions)
def train_greenery(
    data: FilePath, out: FilePath, start: FilePath | None = None, **options: Unpack[GreeneryOptions]
) -> ModelFolder:
    """Train a whole network that finds plants, sky, buildings and ground.

    This needs the `train` extra. To adapt a model to a few photos, use `fine_tune_greenery`.

    Args:
        data: A folder with `images/` and `labels/`.
        out: A new folder for the model and its card.
        start: A model to go on from, in place of ImageNet's weights: default or a model folder.

    Returns:
        The new model. Its `path` can be given as the `model` of `run` and `score`.
    """
    require_training_extra()
    data, out = listed_paths([data, out])
    if options.get("greenery") or data.is_file():
        raise InputError(
            "Rectangles cannot teach a whole network. Add --from default, or in Python use "
            "fine_tune_greenery."
        )
    given = given_options(options, GreeneryOptions)
    unlabelled = listed_paths(given.pop("unlabelled", ()))
    files = {name: listed_paths([given.pop(name)])[0] for name in _FILES if name in given}
    resume = given.pop("resume", False)
    recipe = _recipe(Recipe(start=None if start is None else os.fspath(start)), given)
    from greenview.training.greenery import segmenter

    return segmenter.train_greenery(data, out, recipe, unlabelled, resume=resume, **files)


@documenting(FineTuningOptions)
def fine_tune_greenery(
    data: FilePath, out: FilePath, start: FilePath = "default", **options: Unpack[FineTuningOptions]
) -> "FineTuned":
    """Adapt a trained greenery model to your own photos. This needs the `train` extra.

    Args:
        data: Rectangles (a CSV, LabelMe files, or two folders of crops), or a folder with
            `images/` and `labels/`.
        out: A new folder for the model and its card.
        start: The model to go on from, which `--from` names: default or a model folder.

    Returns:
        The new `model`, and in `held_out` its figures "before" and "after" on the photos that
        were held out, if any were.
    """
    require_training_extra()
    data, out = listed_paths([data, out])
    given = given_options(options, FineTuningOptions)
    unlabelled = listed_paths(given.pop("unlabelled", ()))
    labels = _names(given.pop("greenery", ()))
    recipe = _recipe(FINE_TUNING, given)
    from greenview.training.greenery import fine_tuning

    return fine_tuning.fine_tune_greenery(
        data, out, os.fspath(start), recipe, greenery=labels, unlabelled=unlabelled
    )


@documenting(PatchOptions)
def train_patch(
    data: FilePath, out: FilePath, **options: Unpack[PatchOptions]
) -> "TrainedPatchModel":
    """Train a classifier of 32-pixel cells on rectangles. This needs the `train` extra.

    Args:
        data: Rectangles: a CSV, LabelMe files, or two folders of crops.
        out: A new folder for the model, its card and its training curves.

    Returns:
        The new `model`, and in `epochs` the loss and accuracy after each pass.
    """
    require_training_extra()
    data, out = listed_paths([data, out])
    given = given_options(options, PatchOptions)
    labels = _names(given.pop("greenery", ()))
    from greenview.training.greenery import patch

    return patch.train_patch(data, out, PatchRecipe(**given), greenery=labels)


def evaluate_greenery(
    data: FilePath, model: Paths = "default", *, worst: FilePath | None = None
) -> list["Evaluation"]:
    """Measure greenery models against labelled photos. This needs no extra.

    Args:
        data: A folder with `images/` and `labels/`, or a CSV of rated grids.
        model: One model or several: default, patch, colour, a model folder or hf:ORG/NAME.
        worst: A .png file in which to draw the photos that each model gets most wrong.

    Returns:
        An entry for each `model` and `source` of photos, and for all sources together. In its
        `figures`, IoU and accuracy run from 0 to 1, and the GVI's error and bias are in
        percentage points. `cpu_ms` is the processor's milliseconds for one photo.
    """
    from greenview.training.greenery import evaluation

    return evaluation.evaluate_greenery(Path(data).expanduser(), model, worst=worst)


def _recipe(defaults: Recipe, given: dict[str, Any]) -> Recipe:
    weights = dict(given.pop("weight", {}))
    for source, factor in weights.items():
        if not 0 < factor < math.inf:
            raise InputError(f'--weight of "{source}" must be a factor above 0, not {factor}.')
    noisy = tuple(_names(given.pop("noisy", ())))
    return replace(defaults, weights=weights, noisy=noisy, **given)


def _names(names: str | Iterable[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)
