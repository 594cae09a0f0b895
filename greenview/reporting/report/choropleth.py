"""The map's shapes and layers, which `static/map.js` draws.

A line is a flat list: latitude and longitude in `STEPS_PER_DEGREE`, then each step from the last.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import count, pairwise
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from greenview.db.report import ScoredView
from greenview.geo.features import Floats, Geometries
from greenview.geo.shapes import eastward
from greenview.reporting.report.columns import Column
from greenview.reporting.report.findings import Area, Findings

# About a metre.
STEPS_PER_DEGREE = 100_000
# These hold the file under 20 MB, and the map quick on a phone.
MAX_DISTRICT_VERTICES = 400_000
MAX_STREET_VERTICES = 200_000
MAX_DOTS = 400_000
_MAX_HALVINGS = 12

# `static/map.js` draws these two classes as textures.
_TOO_FEW, _MISSING = -1, -2
_MOST_CLASSES = 8


def draw_shapes(districts: Geometries, streets: Geometries, **spots: Floats) -> dict[str, Any]:
    """Give what the map needs. Each kind of spot is [n, 2] longitudes and latitudes."""
    polygons = _simplified(districts, MAX_DISTRICT_VERTICES)
    lines = _simplified(streets, MAX_STREET_VERTICES)
    longitudes = np.concatenate([shapely.get_coordinates(polygons), *spots.values()])[:, 0]
    if _crosses_antimeridian(longitudes):
        # Shapes are stored cut in two there.
        halves = map(shapely.get_parts, shapely.transform(polygons, eastward))
        polygons = np.array([shapely.union_all(shapely.make_valid(two)) for two in halves], object)
        lines = shapely.transform(lines, eastward)
        spots = {kind: eastward(positions) for kind, positions in spots.items()}

    parts, district = shapely.get_parts(polygons, return_index=True)
    rings, part = shapely.get_rings(parts, return_index=True)
    return {
        "stepsPerDegree": STEPS_PER_DEGREE,
        "districts": _encoded_by_owner(rings, district[part], len(polygons)),
        "centres": _encoded(shapely.get_coordinates(shapely.point_on_surface(polygons))),
        "streets": _encoded_by_owner(*shapely.get_parts(lines, return_index=True), len(lines)),
        **{kind: _encoded(positions) for kind, positions in spots.items()},
    }


def _crosses_antimeridian(longitudes: Floats) -> bool:
    # The margin keeps rounding from deciding it for a city in the western hemisphere.
    return bool(len(longitudes) and np.ptp(longitudes % 360) < np.ptp(longitudes) - 1)


def _simplified(shapes: Geometries, max_vertices: int) -> Geometries:
    """Halve the detail until it fits. A shape that would vanish keeps its last outline."""
    tolerance = 0.5 / STEPS_PER_DEGREE
    for _ in range(_MAX_HALVINGS):
        simpler = shapely.simplify(shapes, tolerance, preserve_topology=False)
        shapes = np.where(shapely.is_empty(simpler), shapes, simpler)
        if shapely.get_num_coordinates(shapes).sum() <= max_vertices:
            break
        tolerance *= 2
    return shapes


def _encoded(coordinates: Floats) -> list[int]:
    whole = np.rint(coordinates[:, ::-1] * STEPS_PER_DEGREE).astype(np.int64)
    steps: list[int] = np.diff(whole, axis=0, prepend=0).ravel().tolist()
    return steps


def _encoded_by_owner(lines: Geometries, owners: NDArray[Any], size: int) -> list[list[list[int]]]:
    ends = np.cumsum(shapely.get_num_coordinates(lines))
    owned: list[list[list[int]]] = [[] for _ in range(size)]
    split = np.split(shapely.get_coordinates(lines), ends)[:-1]
    for owner, line in zip(owners.tolist(), split, strict=True):
        owned[owner].append(_encoded(line))
    return owned


@dataclass(frozen=True, slots=True)
class Layer:
    """`breaks` lie between the `colours`, and each belongs to the class above it."""

    column: Column
    breaks: list[float]
    colours: list[str]
    classes: list[int]

    @property
    def legend(self) -> list[tuple[str, str]]:
        if not self.breaks:
            return []
        unit = self.column.unit
        labels = [
            f"under {self.breaks[0]:g}{unit}",
            *(f"{low:g} to {high:g}{unit}" for low, high in pairwise(self.breaks)),
            f"{self.breaks[-1]:g}{unit} or more",
        ]
        return list(zip(self.colours, labels, strict=True))

    def classes_of(self, values: Floats) -> list[int]:
        rounded = values.round(self.column.shown.digits)
        classes = np.where(np.isnan(values), _MISSING, np.digitize(rounded, self.breaks))
        return [*classes.tolist()]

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
        """Dots would hide the districts' colours, unless there are none."""
        return max(self.layers[0].classes) < 0


def draw_choropleth(
    findings: Findings,
    districts: Sequence[Area],
    columns: Iterable[Column],
    photos: Sequence[ScoredView],
) -> Choropleth:
    layers = [_layer(column, districts) for column in columns if column.ramp]
    greenery, captures = layers[0], findings.captures
    step = max(math.ceil(len(captures.ids) / MAX_DOTS), 1)
    positions, gvi = captures.positions[::step], captures.gvi[::step]
    # By position, since dots that are drawn in order of greenery would bury one end of the scale.
    order = np.lexsort(positions.T)
    # With buffers, a point's figure is that of its smallest.
    figure = next((f"gvi_{radius_m:.10g}" for radius_m in findings.settings.buffer), "gvi")
    at_points = [{"gvi": point[figure]} for point in findings.points]
    data = draw_shapes(
        shapes_of(districts),
        shapely.from_wkb(findings.streets),
        dots=positions[order],
        points=positions_of(findings.points),
        photos=positions_of([view._asdict() for view in photos]),
    ) | {
        "layers": [{"colours": layer.colours, "classes": layer.classes} for layer in layers],
        "dotClasses": greenery.classes_of(gvi[order]),
        "pointClasses": greenery.classes_of(np.array([at["gvi"] for at in at_points], float)),
        "pointLabels": [
            f"{point['point']}: {greenery.column.with_unit(at)}"
            for point, at in zip(findings.points, at_points, strict=True)
        ],
    }
    return Choropleth(layers, data, len(order), step)


def shapes_of(rows: Sequence[Area]) -> Geometries:
    return shapely.from_wkb(np.array([row["geometry"] for row in rows], object))


def positions_of(rows: Sequence[Area]) -> Floats:
    return np.array([(row["longitude"], row["latitude"]) for row in rows], float).reshape(-1, 2)


def _layer(column: Column, districts: Sequence[Area]) -> Layer:
    values = np.array([column.value(district) for district in districts], float)
    trusted = np.array([area["sufficient"] or not column.of_photos for area in districts], bool)
    known = ~np.isnan(values)
    coloured = known & trusted
    breaks = _breaks(values[coloured if coloured.any() else known], column)
    classes = np.select([~known, ~trusted], [_MISSING, _TOO_FEW], np.digitize(values, breaks))
    return Layer(column, breaks, _colours(column.ramp, len(breaks) + 1), classes.tolist())


def _breaks(values: Floats, column: Column) -> list[float]:
    """Equal, round steps from zero, so that a small difference does not look like a large one."""
    if not len(values):
        return []
    # The top class is open, so that a few outliers do not stretch the scale.
    high = max(float(np.quantile(values, 0.98, method="nearest")), column.shown.least_top)
    # A scale of ratings may start anywhere, below zero too.
    low = float(values.min()) if column.measure.unit == "rating" else 0
    digits = column.shown.digits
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
