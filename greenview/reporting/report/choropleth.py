"""What a report's map shows: its layers, and the data that `static/map.js` draws."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import shapely

from greenview.db.report import ScoredView
from greenview.reporting.report.columns import COLUMNS, Column
from greenview.reporting.report.findings import Area, Findings
from greenview.reporting.report.scales import MISSING, TOO_FEW, Scale, scale_of
from greenview.reporting.report.shapes import draw_shapes, positions_of, shapes_of
from greenview.reporting.report.target import VERDICTS, verdict

# More would take the file over 20 MB.
MAX_DOTS = 400_000

_GVI = COLUMNS["gvi"]


class Layer(NamedTuple):
    """One way to colour the map. `classes` is by kind: districts, streets, points or dots."""

    label: str
    meaning: str
    scale: Scale
    classes: Mapping[str, list[int]]
    of_depth: bool = False

    @property
    def legend(self) -> list[tuple[str, str]]:
        return list(zip(self.scale.colours, self.scale.labels, strict=True))

    @property
    def has_too_few(self) -> bool:
        return TOO_FEW in self._textured

    @property
    def has_missing(self) -> bool:
        return MISSING in self._textured

    @property
    def _textured(self) -> list[int]:
        return self.classes.get("districts", [])


class Choropleth(NamedTuple):
    """`places` holds the shapes and labels of each kind. One capture in `dot_step` has a dot."""

    layers: list[Layer]
    places: dict[str, Any]
    dot_step: int = 1

    @property
    def data(self) -> dict[str, Any]:
        layers = [{"colours": layer.scale.colours, **layer.classes} for layer in self.layers]
        return self.places | {"layers": layers}

    @property
    def dots_at_first(self) -> bool:
        """Dots would hide the districts' colours, unless there are none."""
        return max(self.layers[0].classes["districts"]) < 0


def draw_choropleth(
    findings: Findings,
    districts: Sequence[Area],
    columns: Iterable[Column],
    photos: Sequence[ScoredView],
) -> Choropleth:
    greenery, *others = (layer_of(column, districts) for column in columns if column.ramp)
    captures = findings.captures
    step = max(math.ceil(len(captures.ids) / MAX_DOTS), 1)
    positions, gvi = captures.positions[::step], captures.gvi[::step]
    # By position, since dots that are drawn in order of greenery would bury one end of the scale.
    order = np.lexsort(positions.T)
    # With buffers, a point's figure is that of its smallest.
    figure = next((f"gvi_{radius_m:.10g}" for radius_m in findings.settings.buffer), "gvi")
    points = [point | {"gvi": point[figure]} for point in findings.points]
    spots = {
        "dots": greenery.scale.classes(gvi[order].round(_GVI.shown.digits)),
        "points": greenery.scale.classes(map(_GVI.value, points)),
    }
    layers = [greenery._replace(classes={**greenery.classes, **spots})]

    streets = findings.streets if findings.street_shapes else []
    coloured_streets = any(street["sufficient"] for street in streets)
    if coloured_streets:
        by_street = layer_of(_GVI, streets, "streets")
        layers.append(by_street._replace(label="Greenery, street by street"))
    if (target := findings.target) is not None:
        layers.append(_target_layer(f"Target of {target:g}%", target, districts, "districts"))
        if coloured_streets:
            layers.append(_target_layer("Target, street by street", target, streets, "streets"))

    places = draw_shapes(
        shapes_of(districts),
        shapely.from_wkb(np.array(findings.street_shapes, object)),
        dots=positions[order],
        points=positions_of(points),
        photos=positions_of([view._asdict() for view in photos]),
    )
    places["labels"] = {
        "points": [f"{point['point']}: {_GVI.with_unit(point)}" for point in points],
        "streets": [
            f"{name_of(street)}: {_GVI.with_unit(street)}" if street["sufficient"] else ""
            for street in streets
        ],
    }
    return Choropleth([*layers, *others], places, step)


def name_of(place: Area) -> str:
    """A street's or a point's name, or else its id."""
    return str(place["point"] if "point" in place else place["name"] or f"Street {place['street']}")


def layer_of(column: Column, areas: Sequence[Area], kind: str = "districts") -> Layer:
    values = [column.value(area) for area in areas]
    trusted = [area["sufficient"] or not column.of_photos for area in areas]
    scale = scale_of(column, values, trusted)
    classes = {kind: scale.classes(values, trusted)}
    return Layer(column.shown.label, column.meaning, scale, classes, column.of_depth)


def _target_layer(label: str, target: float, areas: Sequence[Area], kind: str) -> Layer:
    verdicts = (verdict(area, target) for area in areas)
    classes = VERDICTS.classes(verdicts, (area["sufficient"] for area in areas))
    meaning = f"Whether greenery is {target:g}% or more. It is clear if the whole interval agrees."
    return Layer(label, meaning, VERDICTS, {kind: classes})
