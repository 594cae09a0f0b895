"""How well masks agree with labels. Only labelled pixels count."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from greenview.models.classes import MASK_CODES, channels_of, codes_of
from greenview.models.greenery.shares import is_class
from greenview.training.greenery.labelled import UNLABELLED

GRID = 20
Flags = NDArray[np.bool_]
_MEASURED = {
    **{name: (name,) for name in ("greenery", "tree", "grass", "dormant", "sky", "building")},
    "vegetation": ("greenery", "dormant"),
}


@dataclass(frozen=True, slots=True)
class Metrics:
    """Accuracy over a set of images. A ratio with nothing to divide by is None.

    IoUs and cell figures are pooled over the set. `gvi_error` is the mean absolute difference per
    image and `gvi_bias` the mean signed one (model minus labels), both in points. The figures of
    `vegetation` count dormant plants too, so they suit labels that do not say what is in leaf.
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
    vegetation_iou: float | None
    vegetation_error: float | None
    vegetation_bias: float | None
    tree_iou: float | None
    grass_iou: float | None
    dormant_iou: float | None


@dataclass(frozen=True, slots=True)
class Agreement:
    """One image's confusion tables, each indexed [labelled as the class, found as the class]."""

    tables: Mapping[str, NDArray[np.int64]]
    cells: NDArray[np.int64]

    @property
    def wrong_share(self) -> float:
        """The share of the labelled pixels where the mask is wrong about greenery."""
        table = self.tables["greenery"]
        return _ratio(table[0, 1] + table[1, 0], table.sum()) or 0.0


def compare(
    mask: NDArray[np.uint8], labels: NDArray[np.uint8], classes: Sequence[str] = tuple(MASK_CODES)
) -> Agreement:
    """Compare two arrays of class codes. A class that the model lacks gets an empty table."""
    known = labels != UNLABELLED
    pairs = np.bincount(256 * labels[known].astype(np.intp) + mask[known], minlength=256**2)
    tables = {}
    for name, parts in _MEASURED.items():
        member = np.isin(np.arange(256), [code for part in parts for code in codes_of(part)])
        sides = np.array([~member, member], np.int64)
        has_it = bool(channels_of(parts[0], classes))
        tables[name] = sides @ pairs.reshape(256, 256) @ sides.T * has_it
    area = _cell_counts(known)
    wanted, found = (
        (2 * _cell_counts(known & is_class(codes, "greenery")) > area)[area > 0]
        for codes in (labels, mask)
    )
    return Agreement(tables, _confusion(wanted, found))


def as_cells(flags: Flags) -> Flags:
    """Say of each cell of the 20×20 grid whether more than half of it is flagged."""
    return (2 * _cell_counts(flags) > _cell_counts(np.ones_like(flags))).reshape(GRID, GRID)


def summarise(images: Sequence[Agreement]) -> Metrics:
    tables = {name: [image.tables[name] for image in images] for name in _MEASURED}
    gvi_error, gvi_bias = _error_and_bias(tables["greenery"])
    vegetation_error, vegetation_bias = _error_and_bias(tables["vegetation"])
    grass_iou = _iou_if_labelled(tables["grass"])
    cells = np.sum([image.cells for image in images], axis=0)
    return Metrics(
        images=len(images),
        iou=_iou(tables["greenery"]),
        gvi_error=gvi_error,
        gvi_bias=gvi_bias,
        vegetation_iou=_iou(tables["vegetation"]),
        vegetation_error=vegetation_error,
        vegetation_bias=vegetation_bias,
        # Labels without any grass may have called it a tree.
        tree_iou=None if grass_iou is None else _iou(tables["tree"]),
        grass_iou=grass_iou,
        dormant_iou=_iou_if_labelled(tables["dormant"]),
        sky_iou=_iou_if_labelled(tables["sky"]),
        building_iou=_iou_if_labelled(tables["building"]),
        cell_accuracy=_ratio(cells.diagonal().sum(), cells.sum()),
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
        "Vegetation IoU": ("vegetation_iou", ".3f"),
        "Vegetation error (points)": ("vegetation_error", ".2f"),
        "Vegetation bias (points)": ("vegetation_bias", "+.2f"),
        "Tree IoU": ("tree_iou", ".3f"),
        "Grass IoU": ("grass_iou", ".3f"),
        "Dormant IoU": ("dormant_iou", ".3f"),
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


def _error_and_bias(tables: Sequence[NDArray[np.int64]]) -> tuple[float | None, float | None]:
    misses = [100 * (t[0, 1] - t[1, 0]) / t.sum() for t in tables if t.any()]
    return _ratio(sum(map(abs, misses)), len(misses)), _ratio(sum(misses), len(misses))


def _iou(tables: Sequence[NDArray[np.int64]]) -> float | None:
    pooled = np.sum(tables, axis=0)
    return _ratio(pooled[1, 1], pooled.sum() - pooled[0, 0])


def _iou_if_labelled(tables: Sequence[NDArray[np.int64]]) -> float | None:
    """Labels that mark only greenery say nothing of the other classes."""
    return _iou(tables) if any(table[1].any() for table in tables) else None


def _ratio(part: float | np.integer, whole: float | np.integer) -> float | None:
    return float(part / whole) if whole else None
