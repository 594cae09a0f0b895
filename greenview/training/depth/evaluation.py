"""How far a model's depth maps are from the truth, in figures and in pictures."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from greenview.errors import InputError
from greenview.imagery.decoding import decode
from greenview.imagery.files import read_picture
from greenview.models.depth import DepthEstimator
from greenview.models.depth.geometry import Plane
from greenview.models.depth.maps import FAR_M, GREY_LEVELS_PER_M, coloured
from greenview.states import Rejection
from greenview.training.depth.examples import Example
from greenview.training.files import check_plot_path, load_all, reading, save_plot

_EDGES_M = (0, 5, 10, 15, 20, 30, 40, 60, 80, FAR_M)
_ROWS = {
    "images": ("Images", "d"),
    "coverage": ("Share of true pixels estimated", ".3f"),
    "abs_rel": ("AbsRel", ".3f"),
    "delta1": ("δ < 1.25", ".3f"),
    "mae_m": ("Mean absolute error (m)", ".2f"),
    "rmse_off_sky_m": ("RMSE (m)", ".2f"),
    "rmse_m": ("RMSE with the sky (m)", ".2f"),
    "rmse_grey": ("RMSE with the sky (grey levels)", ".2f"),
}

_TILE = (512, 256)
_DOTS_PER_INCH = 100
_TITLE_PX = 30


@dataclass(frozen=True, slots=True)
class Band:
    """The absolute error of all pixels off the sky whose true distance lies in one range."""

    from_m: float
    to_m: float
    pixels: int
    mae_m: float
    deviation_m: float


@dataclass(frozen=True, slots=True)
class DepthMetrics:
    """Means over images. Only `rmse_m` and `rmse_grey`, the paper's figure, include the sky."""

    images: int
    coverage: float
    abs_rel: float
    delta1: float
    mae_m: float
    rmse_off_sky_m: float
    rmse_m: float
    rmse_grey: float
    by_distance: list[Band]


class Errors(NamedTuple):
    """One image's means, and for each band its count, sum of errors and sum of their squares."""

    means: list[float]
    sums: NDArray[np.float64]
    estimated: int
    measured: int


def compare(depth_m: Plane, true_m: Plane, sky: NDArray[np.bool_] | None = None) -> Errors:
    measured = ~np.isnan(true_m)
    both = measured & ~np.isnan(depth_m)
    solid = both if sky is None else both & ~sky
    found, true = depth_m[solid].astype(float), true_m[solid].astype(float)
    error = abs(found - true)
    bands = np.searchsorted(_EDGES_M[1:-1], true, "right")
    sums = np.array([np.bincount(bands, error**n, len(_EDGES_M) - 1) for n in range(3)], float)
    if not len(true):
        return Errors([], sums, int(both.sum()), int(measured.sum()))
    means = [
        np.mean(error / true),
        np.mean(np.maximum(found / true, true / found) < 1.25),
        np.mean(error),
        np.mean(error**2) ** 0.5,
        np.mean((depth_m[both] - true_m[both]).astype(float) ** 2) ** 0.5,
    ]
    return Errors([float(mean) for mean in means], sums, int(both.sum()), int(measured.sum()))


def summarise(images: Sequence[Errors]) -> DepthMetrics:
    if not (means := [image.means for image in images if image.means]):
        raise InputError("No pixel has both a true and an estimated depth.")
    abs_rel, delta1, mae_m, rmse_off_sky_m, rmse_m = np.mean(means, axis=0).tolist()
    sums = np.sum([image.sums for image in images], axis=0).T.tolist()
    bands = [
        Band(low, high, int(n), total / n, math.sqrt(max(squares / n - (total / n) ** 2, 0)))
        for (low, high), (n, total, squares) in zip(pairwise(_EDGES_M), sums, strict=True)
        if n
    ]
    coverage = sum(image.estimated for image in images) / sum(image.measured for image in images)
    grey = rmse_m * GREY_LEVELS_PER_M
    return DepthMetrics(
        len(means), coverage, abs_rel, delta1, mae_m, rmse_off_sky_m, rmse_m, grey, bands
    )


def as_table(figures: Mapping[str, DepthMetrics]) -> list[list[str]]:
    """Give a header and rows of text, with a column for each entry."""
    table = [["", *figures]]
    for name, (label, form) in _ROWS.items():
        table.append([label, *(format(getattr(each, name), form) for each in figures.values())])
    for low, high in pairwise(_EDGES_M):
        cells = [
            next((f"{band.mae_m:.2f}" for band in each.by_distance if band.from_m == low), "")
            for each in figures.values()
        ]
        if any(cells):
            table.append([f"Error at {low:g}–{high:g} m (m)", *cells])
    return table


def evaluate_examples(
    examples: Sequence[Example], estimator: DepthEstimator, traffic: bool = False
) -> DepthMetrics:
    """A render's true depth leaves out vehicles and people, unless `traffic`. LiDAR's cannot."""

    def errors(example: Example) -> Errors:
        busy = traffic or not example.rendered
        with reading(example.image, "evaluate on"):
            depth_m = estimator.depth_m(example.picture(), example.height_m, traffic=busy)
        sky = example.sky(busy) if example.rendered else None
        return compare(depth_m, example.depth_m(busy), sky)

    return summarise(load_all(errors, examples))


def check_paths(paths: Sequence[Path]) -> None:
    """Done first, so that a long evaluation does not end on a file that cannot be written."""
    for path in paths:
        check_plot_path(path)


def draw_side_by_side(
    photos: Sequence[Path], estimators: Mapping[str, DepthEstimator], path: Path
) -> None:
    """Draw a row for each photo: the photo, then each model's depth."""
    rows = [_row(photo, list(estimators.values())) for photo in photos]
    sheet = np.vstack(rows)
    height, width = sheet.shape[0] + _TITLE_PX, sheet.shape[1]
    figure = Figure((width / _DOTS_PER_INCH, height / _DOTS_PER_INCH), _DOTS_PER_INCH)
    figure.figimage(sheet)
    for column, name in enumerate(estimators, 1):
        at = (column + 0.5) * _TILE[0] / width, 1 - _TITLE_PX / 2 / height
        figure.text(*at, name, ha="center", va="center", parse_math=False)
    save_plot(figure, path)


def draw_error_by_distance(figures: Mapping[str, DepthMetrics], path: Path) -> None:
    """Draw each model's mean absolute error, with one standard deviation around it."""
    figure = Figure((7, 4.5), layout="constrained")
    axes = figure.subplots()
    for name, each in figures.items():
        middles, means, deviations = np.array(
            [((b.from_m + b.to_m) / 2, b.mae_m, b.deviation_m) for b in each.by_distance]
        ).T
        axes.plot(middles, means, "o-", label=name.replace("$", r"\$"))
        axes.fill_between(middles, (means - deviations).clip(0), means + deviations, alpha=0.15)
    axes.set(xlabel="True distance (m)", ylabel="Absolute error (m)", xlim=0, ylim=0)
    axes.legend()
    save_plot(figure, path)


def _row(photo: Path, estimators: Sequence[DepthEstimator]) -> np.typing.NDArray[np.uint8]:
    if isinstance(picture := read_picture(photo), Rejection):
        raise InputError(f"Cannot draw {photo}: {picture.reason}.")
    # No figure comes of a drawing, so an untagged photo is drawn as its shape suggests.
    picture = replace(picture, camera=replace(picture.camera, guessed=False))
    with reading(photo, "draw"):
        pixels, (width, height) = decode(picture.data, lambda _: _TILE)
        size = _TILE[0], max(round(_TILE[0] * height / width), 1)
        depths = [coloured(each.depth_m(picture, size=size)) for each in estimators]
    small = cv2.resize(pixels[..., :3], size, interpolation=cv2.INTER_AREA)
    return np.hstack([np.asarray(small, np.uint8), *depths])
