"""Rows with shapes as a map to print."""

import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
import shapely
from matplotlib import colormaps, style
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection, PathCollection
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.patheffects import withStroke
from matplotlib.transforms import Bbox, IdentityTransform
from shapely.plotting import patch_from_polygon

from greenview.db.jobs import Job
from greenview.db.results import Rows
from greenview.errors import JobError
from greenview.geo.features import Flags, Floats, Geometries
from greenview.levels import Level
from greenview.reporting import map_frame
from greenview.reporting.fonts import family_for

_DPI = 300
_MAP_WIDTH_IN = 7.0
# Left, bottom, right, top.
_MARGINS_IN = (0.3, 0.95, 1.2, 0.6)
_MOST_LABELS = 600
# The greenest district of a grey city must not look like a forest.
_LOWEST_TOP_OF_SCALE = 40
# Without its palest part, which would vanish on paper.
_GREENS = ListedColormap(colormaps["YlGn"](np.linspace(0.14, 1, 256)))
_GREY, _INK = "#c4c4c4", "#404040"
_NO_DATA: dict[str, Any] = {"facecolor": "#dedede", "hatch": "xxxxx", "hatchcolor": "#a0a0a0"}
_TOO_FEW: dict[str, Any] = {"facecolor": "none", "hatch": "///////", "hatchcolor": "black"}
_STYLE = {"text.parse_math": False, "font.size": 9, "hatch.linewidth": 0.4}
_CREDITS = {"google": "Google", "mapillary": "Mapillary", "panoramax": "Panoramax"}


class _Features(NamedTuple):
    """Points are only their `coordinates`, since a million Shapely points would fill the memory."""

    gvi: Floats
    coordinates: Floats
    shapes: Geometries
    too_few: Flags
    labels: list[str]


def write_map(rows: Rows, file: Path, level: Level, job: Job, outlines: Geometries) -> None:
    """Colour the rows by their GVI. Streets and points lie over the districts' `outlines`."""
    areas = level in ("district", "group")
    features = _read_shapes(rows, level) if areas or level == "street" else _read_points(rows)
    if not len(features.coordinates):
        raise JobError(f'The job "{job.name}" has no {level} with a position to draw.')
    plane = map_frame.LocalPlane(features.coordinates)
    positions, shapes = plane.positions(features.coordinates), plane.shapes(features.shapes)
    colours = ScalarMappable(Normalize(0, _top_of_scale(features.gvi)), _GREENS)

    # The user's own Matplotlib settings must not change the map, nor the map theirs.
    with style.context(["default", _STYLE]):
        figure, axes = _page(map_frame.upright_ratio(positions))
        map_frame.draw_scale_bar(axes, map_frame.show_all(axes, positions))
        map_frame.draw_north_arrow(axes)
        if areas:
            keys = _draw_areas(axes, shapes, features, colours)
            _draw_labels(axes, shapes, features.labels)
        else:
            _fill(axes, plane.shapes(outlines), facecolor="#f7f7f7", edgecolor=_GREY)
            if level == "street":
                keys = _draw_streets(axes, shapes, features.gvi, colours)
            else:
                keys = _draw_points(axes, positions, features.gvi, colours)
        _draw_legend(figure, axes, colours, keys, features.gvi)
        _draw_captions(figure, axes, job, level)
        figure.savefig(file, format="png", dpi=_DPI)


def _read_points(rows: Rows) -> _Features:
    names = ("longitude", "latitude", "gvi")
    parts = [np.array([batch[name] for name in names], float).T for batch in rows.batches]
    table = np.concatenate([np.empty((0, 3)), *parts])
    table = table[~np.isnan(table[:, :2]).any(axis=1)]
    return _Features(table[:, 2], table[:, :2], np.empty(0, object), np.empty(0, bool), [])


def _read_shapes(rows: Rows, level: Level) -> _Features:
    records = [record for record in rows.records() if record["geometry"] is not None]
    if level == "group":
        # The city would cover its groups.
        records = [record for record in records if record["level"] == "group"] or records
    shapes = np.array([record["geometry"] for record in records], object)
    return _Features(
        np.array([record["gvi"] for record in records], float),
        shapely.get_coordinates(shapes),
        shapes,
        np.array([not record.get("sufficient", True) for record in records], bool),
        [record["group" if level == "group" else "name"] or "" for record in records],
    )


def _top_of_scale(gvi: Floats) -> float:
    """A round number that leaves a few very green outliers above it."""
    known = gvi[~np.isnan(gvi)]
    high = np.quantile(known, 0.98, method="higher") if len(known) else 0
    return max(10 * math.ceil(high / 10), _LOWEST_TOP_OF_SCALE)


def _page(ratio: float) -> tuple[Figure, Axes]:
    left, bottom, right, top = _MARGINS_IN
    map_height = _MAP_WIDTH_IN * ratio
    width, height = left + _MAP_WIDTH_IN + right, bottom + map_height + top
    figure = Figure((width, height), dpi=_DPI)
    FigureCanvasAgg(figure)
    box = (left / width, bottom / height, _MAP_WIDTH_IN / width, map_height / height)
    axes = figure.add_axes(box, xticks=[], yticks=[])
    axes.spines[:].set_color(_GREY)
    return figure, axes


def _fill(axes: Axes, shapes: Geometries, **look: Any) -> None:
    paths = [patch_from_polygon(shape).get_path() for shape in shapely.orient_polygons(shapes)]
    collection = PathCollection(paths, **{"linewidth": 0.3, "edgecolor": _INK, **look})
    collection.set_transform(axes.transData)
    collection.set_offset_transform(IdentityTransform())
    axes.add_collection(collection, autolim=False)


def _draw_areas(
    axes: Axes, shapes: Geometries, features: _Features, colours: ScalarMappable
) -> list[Artist]:
    known = ~np.isnan(features.gvi)
    _fill(axes, shapes[known], facecolor=colours.to_rgba(features.gvi[known]))
    keys: list[Artist] = []
    for label, marked, look in (
        ("Too few captures", known & features.too_few, _TOO_FEW),
        ("No data", ~known, _NO_DATA),
    ):
        if marked.any():
            _fill(axes, shapes[marked], **look)
            keys.append(Patch(label=label, edgecolor=_INK, linewidth=0.3, **look))
    return keys


def _draw_streets(
    axes: Axes, shapes: Geometries, gvi: Floats, colours: ScalarMappable
) -> list[Artist]:
    parts, street = shapely.get_parts(shapes, return_index=True)
    known = ~np.isnan(gvi[street])
    width = float(np.clip(80 / math.sqrt(len(parts)), 0.4, 3))
    no_data: dict[str, Any] = {"color": "#909090", "linewidth": min(width, 1) / 2}
    coloured = {"color": colours.to_rgba(gvi[street[known]]), "linewidth": width}
    for chosen, look in ((~known, no_data), (known, coloured)):
        lines = [shapely.get_coordinates(part) for part in parts[chosen]]
        axes.add_collection(LineCollection(lines, capstyle="round", **look), autolim=False)
    return [] if known.all() else [Line2D([], [], label="No data", **no_data)]


def _draw_points(
    axes: Axes, positions: Floats, gvi: Floats, colours: ScalarMappable
) -> list[Artist]:
    known = ~np.isnan(gvi)
    size = float(np.clip(250 / math.sqrt(len(gvi)), 0.8, 7))
    no_data: dict[str, Any] = {"marker": "x", "linestyle": "", "color": "#808080"}
    axes.plot(*positions[~known].T, markersize=size * 0.7, mew=size / 10, zorder=2, **no_data)
    axes.scatter(
        positions[known, 0],
        positions[known, 1],
        s=size**2,
        c=colours.to_rgba(gvi[known]),
        edgecolors=_INK,
        linewidths=0.25 if size > 3 else 0,
        zorder=3,
    )
    return [] if known.all() else [Line2D([], [], label="No data", **no_data)]


def _draw_labels(axes: Axes, shapes: Geometries, labels: list[str]) -> None:
    """Name the largest areas first, where the name fits inside and a font has it."""
    placed: list[Bbox] = []
    for index in np.argsort(-shapely.area(shapes), kind="stable")[:_MOST_LABELS]:
        if (family := family_for(labels[index])) is None:
            continue
        x, y = shapely.maximum_inscribed_circle(shapes[index]).coords[0]
        label = axes.text(x, y, labels[index], family=family, size=7, ha="center", va="center")
        label.set_path_effects([withStroke(linewidth=1.6, foreground="white")])
        box = label.get_window_extent()
        covered = shapely.box(*box.transformed(axes.transData.inverted()).extents)
        fits = shapes[index].intersection(covered).area >= 0.8 * covered.area
        if fits and not box.count_overlaps(placed):
            placed.append(box)
        else:
            label.remove()


def _draw_legend(
    figure: Figure, axes: Axes, colours: ScalarMappable, keys: Iterable[Artist], gvi: Floats
) -> None:
    beyond: Literal["max", "neither"] = "max" if (gvi > colours.get_clim()[1]).any() else "neither"
    bar = axes.inset_axes((1.04, 0, 0.035, 0.7))
    figure.colorbar(colours, cax=bar, label="Green View Index (%)", extend=beyond)
    if handles := list(keys):
        look: dict[str, Any] = {"ncols": 2, "frameon": False, "handleheight": 1.4}
        axes.legend(handles=handles, loc="upper right", bbox_to_anchor=(1, 0), **look)


def _draw_captions(figure: Figure, axes: Axes, job: Job, level: Level) -> None:
    title = f"Green View Index by {level}"
    family = family_for(named := f"{title}: {job.name[:40]}")
    axes.set_title(named if family else title, family=family or "DejaVu Sans", loc="left", size=13)
    notes = ["Made with greenview."]
    if provider := _CREDITS.get(job.settings["source"]):
        notes.append(f"Imagery: {provider}.")
    if job.settings["place"] or str(job.settings["streets"]).endswith((".osm", ".pbf")):
        notes.append("Map data © OpenStreetMap contributors.")
    if job.state != "done":
        notes.append("The job was not finished.")
    height = figure.get_figheight()
    figure.text(axes.get_position().x0, 0.25 / height, " ".join(notes), size=7, color=_INK)
