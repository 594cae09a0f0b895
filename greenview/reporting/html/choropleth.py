"""The map's layers: for each measure, its legend and the class of each district."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count, pairwise
from typing import Any

import numpy as np

from greenview.db.report import RankedCaptures
from greenview.geo.features import Floats
from greenview.reporting.html.findings import Area, Findings
from greenview.reporting.html.measures import GREENERY, Measure
from greenview.reporting.html.provenance import uses_openstreetmap
from greenview.reporting.html.shapes import MAX_DOTS, draw_shapes

TILE_SERVER = "https://tile.openstreetmap.org"
_OPENSTREETMAP = (
    '© <a href="https://www.openstreetmap.org/copyright">OpenStreetMap</a> contributors'
)
_TOO_FEW, _MISSING = -1, -2
_MOST_CLASSES = 8
# More would hide the districts' colours until the reader zooms in.
_MOST_DOTS_AT_FIRST = 500


@dataclass(frozen=True, slots=True)
class Layer:
    """`breaks` lie between the `colours`, and each belongs to the class above it."""

    measure: Measure
    breaks: list[float]
    colours: list[str]
    classes: list[int]

    @property
    def legend(self) -> list[tuple[str, str]]:
        if not self.breaks:
            return []
        unit = self.measure.unit
        labels = [
            f"under {self.breaks[0]:g}{unit}",
            *(f"{low:g} to {high:g}{unit}" for low, high in pairwise(self.breaks)),
            f"{self.breaks[-1]:g}{unit} or more",
        ]
        return list(zip(self.colours, labels, strict=True))

    @property
    def has_too_few(self) -> bool:
        return _TOO_FEW in self.classes

    @property
    def has_missing(self) -> bool:
        return _MISSING in self.classes


@dataclass(frozen=True, slots=True)
class Choropleth:
    """`data` goes to `static/map.js`. One capture in `dot_step` has a dot."""

    layers: list[Layer]
    data: dict[str, Any]
    dot_count: int
    dot_step: int

    @property
    def dots_at_first(self) -> bool:
        return self.dot_count <= _MOST_DOTS_AT_FIRST


def draw_choropleth(
    findings: Findings, districts: Sequence[Area], measures: Sequence[Measure]
) -> Choropleth:
    layers = [_layer(measure, districts) for measure in measures if measure.ramp]
    captures = findings.captures or RankedCaptures(np.empty(0, int), np.empty((0, 2)), np.empty(0))
    step = max(math.ceil(len(captures.ids) / MAX_DOTS), 1)
    positions, gvi = captures.positions[::step], captures.gvi[::step].round(GREENERY.digits)
    # By position, since dots that are drawn in order of greenery would bury one end of the scale.
    order = np.lexsort(positions.T)
    shapes = [district["geometry"] for district in districts]
    data = draw_shapes(shapes, findings.streets, positions[order]) | {
        "layers": [{"colours": layer.colours, "classes": layer.classes} for layer in layers],
        "dotClasses": np.digitize(gvi[order], layers[0].breaks).tolist(),
        "tooFew": _TOO_FEW,
        "missing": _MISSING,
        "named": findings.has_own_districts,
        "usesOpenStreetMap": uses_openstreetmap(findings),
        "baseMap": {"tiles": TILE_SERVER + "/{z}/{x}/{y}.png", "credit": _OPENSTREETMAP},
    }
    return Choropleth(layers, data, len(order), step)


def _layer(measure: Measure, districts: Sequence[Area]) -> Layer:
    values = np.array([measure.value(district) for district in districts], float)
    trusted = np.array([area["sufficient"] or not measure.of_photos for area in districts], bool)
    known = ~np.isnan(values)
    coloured = known & trusted
    breaks = _breaks(values[coloured if coloured.any() else known], measure)
    classes = np.select([~known, ~trusted], [_MISSING, _TOO_FEW], np.digitize(values, breaks))
    return Layer(measure, breaks, _colours(measure.ramp or (), len(breaks) + 1), classes.tolist())


def _breaks(values: Floats, measure: Measure) -> list[float]:
    """Equal, round steps from zero, so that a small difference does not look like a large one."""
    if not len(values):
        return []
    # The top class is open, so that a few outliers do not stretch the scale.
    high = max(float(np.quantile(values, 0.98, method="nearest")), measure.least_top)
    low, digits = 0 if measure.from_zero else float(values.min()), measure.digits
    steps = (factor * 10.0**power for power in count(1 - digits) for factor in (1, 2, 5))
    step = next(step for step in steps if high - low <= step * _MOST_CLASSES)
    first = math.floor(low / step) + 1
    multiples = range(first, max(math.ceil(high / step), first + 1))
    return [round(step * multiple, digits) for multiple in multiples]


def _colours(ramp: Sequence[str], classes: int) -> list[str]:
    anchors = np.array([list(bytes.fromhex(colour[1:])) for colour in ramp])
    at, steps = np.linspace(0, 1, classes), np.linspace(0, 1, len(ramp))
    mixed = np.column_stack([np.interp(at, steps, channel) for channel in anchors.T])
    return ["#" + row.tobytes().hex() for row in mixed.round().astype(np.uint8)]
