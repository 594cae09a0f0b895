"""How far depth maps are from the truth, in metres, with no rescaling."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from greenview.errors import InputError
from greenview.models.depth.geometry import Plane
from greenview.models.depth.maps import FAR_M, GREY_LEVELS_PER_M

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


@dataclass(frozen=True, slots=True)
class Band:
    """The absolute error of all pixels off the sky whose true distance lies in one range."""

    from_m: float
    to_m: float
    pixels: int
    mae_m: float
    deviation_m: float


@dataclass(frozen=True, slots=True)
class DepthFigures:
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


def summarise(images: Sequence[Errors]) -> DepthFigures:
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
    return DepthFigures(
        len(means), coverage, abs_rel, delta1, mae_m, rmse_off_sky_m, rmse_m, grey, bands
    )


def as_table(figures: Mapping[str, DepthFigures]) -> list[list[str]]:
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
