"""How well masks agree with labels. Only labelled pixels count."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from greenview.models.classes import MASK_CODES, channels_of
from greenview.models.greenery.shares import is_class
from greenview.training.greenery.labelled import UNLABELLED

GRID = 20
Flags = NDArray[np.bool_]


@dataclass(frozen=True, slots=True)
class Metrics:
    """Accuracy over a set of images. A ratio with nothing to divide by is None.

    IoUs and cell figures are pooled over the set. `gvi_error` is the mean absolute difference per
    image and `gvi_bias` the mean signed one (model minus labels), both in points.
    """

    images: int
    iou: float | None
    gvi_error: float | None
    gvi_bias: float | None
    sky_iou: float | None
    building_iou: float | None
    cell_accuracy: float | None
    cell_precision: float | None
    cell_recall: float | None


@dataclass(frozen=True, slots=True)
class Agreement:
    """One image's confusion tables, each indexed [labelled as the class, found as the class]."""

    greenery: NDArray[np.int64]
    sky: NDArray[np.int64]
    building: NDArray[np.int64]
    cells: NDArray[np.int64]

    @property
    def wrong_share(self) -> float:
        """The share of the labelled pixels where the mask is wrong about greenery."""
        return _ratio(self.greenery[0, 1] + self.greenery[1, 0], self.greenery.sum()) or 0.0


def compare(
    mask: NDArray[np.uint8], labels: NDArray[np.uint8], classes: Sequence[str] = tuple(MASK_CODES)
) -> Agreement:
    """Compare two arrays of class codes. A class that the model lacks gets an empty table."""
    known = labels != UNLABELLED
    greenery, sky, building = (
        _confusion(is_class(labels[known], name), is_class(mask[known], name))
        * bool(channels_of(name, classes))
        for name in ("greenery", "sky", "building")
    )
    area = _cell_counts(known)
    wanted, found = (
        (2 * _cell_counts(known & is_class(codes, "greenery")) > area)[area > 0]
        for codes in (labels, mask)
    )
    return Agreement(greenery, sky, building, _confusion(wanted, found))


def as_cells(flags: Flags) -> Flags:
    """Say of each cell of the 20×20 grid whether more than half of it is flagged."""
    return (2 * _cell_counts(flags) > _cell_counts(np.ones_like(flags))).reshape(GRID, GRID)


def summarise(images: Sequence[Agreement]) -> Metrics:
    greenery = [image.greenery for image in images]
    misses = [100 * (t[0, 1] - t[1, 0]) / t.sum() for t in greenery if t.any()]
    cells = np.sum([image.cells for image in images], axis=0)
    return Metrics(
        images=len(images),
        iou=_iou(greenery),
        gvi_error=_ratio(sum(map(abs, misses)), len(misses)),
        gvi_bias=_ratio(sum(misses), len(misses)),
        sky_iou=_iou_if_labelled([image.sky for image in images]),
        building_iou=_iou_if_labelled([image.building for image in images]),
        cell_accuracy=_ratio(cells.trace(), cells.sum()),
        cell_precision=_ratio(cells[1, 1], cells[:, 1].sum()),
        cell_recall=_ratio(cells[1, 1], cells[1].sum()),
    )


def as_table(figures: Mapping[str, Metrics]) -> list[list[str]]:
    """Lay figures out as text, with a column for each key and a header row."""
    rows = {
        "Images": ("images", "d"),
        "Greenery IoU": ("iou", ".3f"),
        "GVI error (points)": ("gvi_error", ".2f"),
        "GVI bias (points)": ("gvi_bias", "+.2f"),
        "Sky IoU": ("sky_iou", ".3f"),
        "Building IoU": ("building_iou", ".3f"),
        "Cell accuracy": ("cell_accuracy", ".3f"),
        "Cell precision": ("cell_precision", ".3f"),
        "Cell recall": ("cell_recall", ".3f"),
    }
    table = [["", *figures]]
    for title, (field, style) in rows.items():
        values = (getattr(column, field) for column in figures.values())
        table.append([title, *("n/a" if v is None else format(v, style) for v in values)])
    return table


def _confusion(wanted: Flags, found: Flags) -> NDArray[np.int64]:
    return np.bincount(2 * wanted + found, minlength=4).reshape(2, 2)


def _cell_counts(flags: Flags) -> NDArray[np.int64]:
    rows, columns = (np.arange(size) * GRID // size for size in flags.shape)
    return np.bincount((rows[:, None] * GRID + columns)[flags], minlength=GRID**2)


def _iou(tables: Sequence[NDArray[np.int64]]) -> float | None:
    pooled = np.sum(tables, axis=0)
    return _ratio(pooled[1, 1], pooled.sum() - pooled[0, 0])


def _iou_if_labelled(tables: Sequence[NDArray[np.int64]]) -> float | None:
    """Labels that mark only greenery say nothing of the other classes."""
    return _iou(tables) if any(table[1].any() for table in tables) else None


def _ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None
