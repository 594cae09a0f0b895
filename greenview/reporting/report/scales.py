"""The classes that a map's figures fall into, with their colours and words."""

import math
from collections.abc import Iterable, Sequence
from itertools import count, pairwise
from typing import NamedTuple

import numpy as np

from greenview.geo.features import Floats
from greenview.reporting.report.columns import Column

# `static/map.js` draws these two classes as textures.
TOO_FEW, MISSING = -1, -2
_MOST_CLASSES = 8
# Brown and blue-green stay apart without colour vision.
_DIVERGING = ("#7f4a0c", "#d9ac5f", "#f3f1ea", "#6fbfb3", "#05594f")
_CHANGE_STEPS = (2, 4, 10, 20, 40)


class Scale(NamedTuple):
    """`breaks` lie between the `colours`, and each belongs to the class above it."""

    breaks: Sequence[float]
    colours: Sequence[str]
    labels: Sequence[str]

    def classes(
        self, figures: Iterable[float | None], trusted: Iterable[bool] | None = None
    ) -> list[int]:
        values = np.array([*figures], float)
        few = np.zeros(len(values), bool) if trusted is None else ~np.array([*trusted], bool)
        ranks = np.digitize(values, self.breaks)
        return [*np.select([np.isnan(values), few], [MISSING, TOO_FEW], ranks).tolist()]


def scale_of(column: Column, figures: Iterable[float | None], trusted: Iterable[bool]) -> Scale:
    """Equal, round steps from zero, so that a small difference does not look like a large one."""
    values = _scaled_by(figures, trusted)
    if not len(values):
        return Scale([], [], [])
    high = max(_top(values), column.shown.least_top)
    # A scale of ratings may start anywhere, below zero too.
    low = float(values.min()) if column.measure.unit == "rating" else 0
    digits = column.shown.digits
    steps = (factor * 10.0**power for power in count(1 - digits) for factor in (1, 2, 5))
    step = next(step for step in steps if high - low <= step * _MOST_CLASSES)
    first = math.floor(low / step) + 1
    multiples = range(first, max(math.ceil(high / step), first + 1))
    breaks = [round(step * multiple, digits) for multiple in multiples]
    return _ramped(breaks, column.ramp, [f"{each:g}" for each in breaks], column.unit)


def scale_of_change(changes: Iterable[float | None], trusted: Iterable[bool]) -> Scale:
    """Seven classes round a neutral one, as wide for gains as for losses."""
    top = _top(np.abs(np.append(_scaled_by(changes, trusted), 0)))
    step = next((step for step in _CHANGE_STEPS if top <= 3.5 * step), _CHANGE_STEPS[-1])
    breaks = [step * (half + 0.5) for half in range(-3, 3)]
    return _ramped(breaks, _DIVERGING, [signed(each, 0) for each in breaks], "")


def scale_of_verdicts(*labels: str) -> Scale:
    """Class n has the nth label, from the worst to the best."""
    return Scale(range(1, len(labels)), _colours(_DIVERGING, len(labels)), labels)


def signed(value: float | None, digits: int = 1) -> str:
    return "–" if value is None else f"{value:+z.{digits}f}".replace("-", "−")


def _scaled_by(figures: Iterable[float | None], trusted: Iterable[bool]) -> Floats:
    """The trusted figures, or if there are none, all that are known."""
    values = np.array([*figures], float)
    known = ~np.isnan(values)
    coloured = known & np.array([*trusted], bool)
    return np.asarray(values[coloured if coloured.any() else known])


def _top(values: Floats) -> float:
    # The top class is open, so that a few outliers do not stretch the scale.
    return float(np.quantile(values, 0.98, method="nearest"))


def _ramped(breaks: list[float], ramp: Sequence[str], texts: list[str], unit: str) -> Scale:
    labels = [
        f"under {texts[0]}{unit}",
        *(f"{low} to {high}{unit}" for low, high in pairwise(texts)),
        f"{texts[-1]}{unit} or more",
    ]
    return Scale(breaks, _colours(ramp, len(labels)), labels)


def _colours(ramp: Sequence[str], classes: int) -> list[str]:
    anchors = np.array([list(bytes.fromhex(colour[1:])) for colour in ramp])
    at, steps = np.linspace(0, 1, classes), np.linspace(0, 1, len(ramp))
    mixed = np.column_stack([np.interp(at, steps, channel) for channel in anchors.T])
    return ["#" + row.tobytes().hex() for row in mixed.round().astype(np.uint8)]
