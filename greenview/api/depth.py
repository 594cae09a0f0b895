"""Training and evaluating depth models."""

import os
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any, Literal, TypedDict, Unpack

from greenview.errors import InputError
from greenview.imagery.folder import is_photo_name
from greenview.models.depth import open_depth, open_depth_model
from greenview.models.folder import open_model
from greenview.options import FilePath, Paths, listed_paths
from greenview.scoring import list_files
from greenview.training.depth.evaluation import evaluate_examples
from greenview.training.depth.examples import read_test_examples
from greenview.training.depth.figures import DepthFigures
from greenview.training.depth.recipes import CompactRecipe, Pix2PixRecipe

Town = Literal["centre", "suburb", "both"]
Sky = Literal["blue", "cloudy", "both"]
Split = Literal["train", "validation", "test", "all"]

# Each network's recipe, and its options that do not change what is learned.
_NETWORKS: dict[str, tuple[Any, set[str]]] = {
    "pix2pix": (Pix2PixRecipe, {"device", "resume", "max_minutes"}),
    "compact": (CompactRecipe, set()),
}
_MOST_PHOTOS_ON_A_SHEET = 50


class DepthOptions(TypedDict, total=False):
    """The flags of `train depth`. See docs/depth.md."""

    batch_size: int
    learning_rate: float
    seed: int
    town: Town
    sky: Sky
    epochs: int
    l1_weight: float
    rotations: int
    side: int
    width: int
    resume: bool
    max_minutes: float
    device: str
    views: int
    steps: int
    start: str
    validation_share: float


def train_depth(
    data: Paths,
    out: FilePath,
    *,
    network: Literal["pix2pix", "compact"] = "pix2pix",
    **options: Unpack[DepthOptions],
) -> Path:
    """Train on rendered sets and, for `compact`, sets with measured depth. Gives the folder."""
    if network not in _NETWORKS:
        raise InputError(f'There is no network "{network}". Give pix2pix or compact.')
    recipe_class, extras = _NETWORKS[network]
    given: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
    if unused := sorted(given.keys() - extras - {field.name for field in fields(recipe_class)}):
        raise InputError(f"--{unused[0].replace('_', '-')} has no effect on the {network} network.")
    others = {name: given.pop(name) for name in extras & given.keys()}
    recipe, sets, folder = recipe_class(**given), listed_paths(data), Path(out).expanduser()
    if network == "compact":
        from greenview.training.depth.compact import train_compact

        return train_compact(sets, folder, recipe).path
    from greenview.training.depth.pix2pix import train_pix2pix

    return train_pix2pix(sets, folder, recipe, **others).path


def evaluate_depth(
    data: FilePath,
    *,
    model: Paths = "default",
    split: Split | None = None,
    town: Town = "both",
    sky: Sky = "both",
    traffic: bool = False,
    plot: FilePath | None = None,
    photos: Paths = (),
    sheet: FilePath | None = None,
    device: str = "cpu",
) -> dict[str, DepthFigures]:
    """Give each model's errors on a set with measured depth, or on a rendered set's test split.

    A render's true depth leaves out vehicles and people, unless `traffic`. `plot` gets the error
    against distance, and `sheet` the models side by side on `photos`.
    """
    examples = read_test_examples(Path(data).expanduser(), split, town, sky)
    shown = _photos_to_draw(listed_paths(photos), sheet)
    if plot or sheet:
        from greenview.training.depth import drawing

        drawing.check_paths(listed_paths(path for path in (plot, sheet) if path))
    names = [os.fspath(m) for m in ([model] if isinstance(model, str | os.PathLike) else model)]
    greenery = open_model("default")
    estimators = {name: open_depth(open_depth_model(name), greenery, device) for name in names}
    figures = {
        name: evaluate_examples(examples, estimator, traffic)
        for name, estimator in estimators.items()
    }
    if plot:
        drawing.draw_error_by_distance(figures, Path(plot).expanduser())
    if sheet:
        drawing.draw_side_by_side(shown, estimators, Path(sheet).expanduser())
    return figures


def _photos_to_draw(paths: Sequence[Path], sheet: FilePath | None) -> list[Path]:
    if bool(paths) != bool(sheet):
        raise InputError("--photos and --sheet go together: what to draw, and where.")
    photos = [file for file in list_files(paths, None) if is_photo_name(file.name)]
    if sheet and not 0 < len(photos) <= _MOST_PHOTOS_ON_A_SHEET:
        raise InputError(f"A sheet takes 1 to {_MOST_PHOTOS_ON_A_SHEET} photos, not {len(photos)}.")
    if sheet and Path(sheet).expanduser().resolve() in {photo.resolve() for photo in photos}:
        raise InputError(f"{sheet} is one of the photos. Give --sheet another file.")
    return photos
