"""Rows with shapes as a map to print, with its fonts, scale bar and north arrow."""

import math
from collections.abc import Iterable, Sequence
from functools import cache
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
from matplotlib.font_manager import FontProperties, findfont, fontManager, get_font
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.path import Path as Outline
from matplotlib.patheffects import withStroke
from matplotlib.transforms import Bbox, IdentityTransform
from pyproj import Proj

from greenview.db.jobs import Job
from greenview.db.results import Rows
from greenview.errors import JobError
from greenview.geo.features import Flags, Floats, Geometries
from greenview.options import Level
from greenview.settings import JobSettings
from greenview.sources.registry import source_of

# The first comes with Matplotlib. The others are what Linux, macOS and Windows have for Japanese,
# then for Chinese, Korean, Thai and Devanagari.
_FAMILIES = (
    *("DejaVu Sans", "Noto Sans CJK JP", "Noto Sans JP", "IPAexGothic", "IPAGothic"),
    *("Hiragino Sans", "Yu Gothic", "Meiryo", "MS Gothic"),
    *("Microsoft YaHei", "Malgun Gothic", "WenQuanYi Zen Hei", "Arial Unicode MS"),
    *("Noto Sans Thai", "Leelawadee UI", "Noto Sans Devanagari", "Nirmala UI"),
)

_SMALLEST_SPAN_M = 200.0
_MARGIN = 1.06

_DPI = 300
_MAP_WIDTH_IN = 7.0
# Left, bottom, right, top.
_MARGINS_IN = (0.3, 0.95, 1.2, 0.6)
_MOST_LABELS = 600
_SHAPES_PER_HATCH = 1_000
# The greenest district of a grey city must not look like a forest.
_LOWEST_TOP_OF_SCALE = 40
# Without its palest part, which would vanish on paper.
_GREENS = ListedColormap(colormaps["YlGn"](np.linspace(0.14, 1, 256)))
_LEAST_CHANGE_SHOWN = 5
_LEGENDS = {"gvi": "Green View Index (%)", "change": "Change in the index (percentage points)"}
_BEYOND: tuple[Literal["neither", "min", "max", "both"], ...] = ("neither", "min", "max", "both")
_GREY, _INK = "#c4c4c4", "#404040"
_NO_DATA: dict[str, Any] = {"facecolor": "#dedede", "hatch": "xxxxx", "hatchcolor": "#a0a0a0"}
_TOO_FEW: dict[str, Any] = {"facecolor": "none", "hatch": "///////", "hatchcolor": "black"}
_STYLE = {"text.parse_math": False, "font.size": 9, "hatch.linewidth": 0.4}


def family_for(text: str) -> str | None:
    """A font family that has every character of the text, or None."""
    needed = set(map(ord, text))
    return next((family for family in _FAMILIES if needed <= _characters(family)), None)


@cache
def _characters(family: str) -> frozenset[int]:
    if family not in fontManager.get_font_names():
        return frozenset()
    return frozenset(get_font(findfont(FontProperties(family=family))).get_charmap())


class LocalPlane:
    """Metres east and north of the data's centre, also across the antimeridian."""

    def __init__(self, coordinates: Floats) -> None:
        longitude = np.angle(np.exp(1j * np.radians(coordinates[:, 0])).mean(), deg=True)
        latitude = (coordinates[:, 1].min() + coordinates[:, 1].max()) / 2
        self._project = Proj(proj="laea", lon_0=longitude, lat_0=latitude, ellps="WGS84")

    def positions(self, coordinates: Floats) -> Floats:
        return np.column_stack(self._project(*coordinates.T))

    def shapes(self, shapes: Geometries) -> Geometries:
        return np.asarray(shapely.transform(shapes, self.positions))


def show_all(axes: Axes, positions: Floats) -> float:
    """Fit the positions into the axes at one scale both ways. Gives the axes' width in metres."""
    low, high = positions.min(axis=0), positions.max(axis=0)
    box = np.array(axes.get_window_extent().size)
    half = box * (np.maximum(high - low, _SMALLEST_SPAN_M) / box).max() * _MARGIN / 2
    centre = (low + high) / 2
    axes.set_xlim(centre[0] - half[0], centre[0] + half[0])
    axes.set_ylim(centre[1] - half[1], centre[1] + half[1])
    return float(2 * half[0])


def upright_ratio(positions: Floats) -> float:
    """The height of the data over its width, within what suits a page."""
    width, height = np.maximum(np.ptp(positions, axis=0), _SMALLEST_SPAN_M)
    return float(np.clip(height / width, 0.6, 1.25))


def draw_scale_bar(axes: Axes, width_m: float) -> None:
    """Under the map's left corner, where it hides nothing."""
    power = 10 ** math.floor(math.log10(width_m / 4))
    length_m = max(step * power for step in (1, 2, 5) if step * power <= width_m / 4)
    end = length_m / width_m
    xs, ys = [0, 0, end, end], [-0.02, -0.03, -0.03, -0.02]
    axes.plot(xs, ys, color="black", linewidth=1, transform=axes.transAxes, clip_on=False)
    label = f"{length_m / 1000:,g} km" if length_m >= 1000 else f"{length_m:g} m"
    axes.text(end + 0.015, -0.025, label, va="center", transform=axes.transAxes)


def draw_north_arrow(axes: Axes) -> None:
    """Beside the map's upper right corner."""
    axes.annotate(
        "",
        xy=(1.075, 0.96),
        xytext=(1.075, 0.88),
        xycoords="axes fraction",
        arrowprops={"arrowstyle": "-|>", "color": "black", "mutation_scale": 16},
    )
    axes.text(1.075, 0.965, "N", ha="center", va="bottom", size=12, transform=axes.transAxes)


class _Features(NamedTuple):
    """Points are only their `coordinates`, since a million Shapely points would fill the memory."""

    values: Floats
    coordinates: Floats
    shapes: Geometries
    too_few: Flags
    labels: list[str]


def write_map(
    rows: Rows, file: Path, level: Level, jobs: Sequence[Job], outlines: Geometries
) -> None:
    """Colour one job's rows by GVI, or two jobs' by change, over the districts' `outlines`."""
    measure = "gvi" if len(jobs) == 1 else "change"
    areas = level in ("district", "group")
    features = (
        _read_shapes(rows, level, measure)
        if areas or level == "street"
        else _read_points(rows, measure)
    )
    if not len(features.coordinates):
        raise JobError(f'The job "{jobs[0].name}" has no {level} with a position to draw.')
    plane = LocalPlane(features.coordinates)
    positions, shapes = plane.positions(features.coordinates), plane.shapes(features.shapes)
    colours = _colours(features.values, measure)

    # The user's own Matplotlib settings must not change the map, nor the map theirs.
    with style.context(["default", _STYLE]):
        figure, axes = _page(upright_ratio(positions))
        draw_scale_bar(axes, show_all(axes, positions))
        draw_north_arrow(axes)
        if areas:
            keys = _draw_areas(axes, shapes, features, colours)
            # A hexagon's name is only its position, which the map already shows.
            if any(job.settings["districts"] or job.settings["place"] for job in jobs):
                _draw_labels(axes, shapes, features.labels)
        else:
            _fill(axes, plane.shapes(outlines), facecolor="#f7f7f7", edgecolor=_GREY)
            if level == "street":
                keys = _draw_streets(axes, shapes, features.values, colours)
            else:
                keys = _draw_points(axes, positions, features.values, colours)
        _draw_legend(figure, axes, colours, keys, features.values, _LEGENDS[measure])
        _draw_captions(figure, axes, jobs, level)
        figure.savefig(file, format="png", dpi=_DPI)


def _read_points(rows: Rows, measure: str) -> _Features:
    names = ("longitude", "latitude", measure)
    parts = [np.array([batch[name] for name in names], float).T for batch in rows.batches]
    table = np.concatenate([np.empty((0, 3)), *parts])
    table = table[~np.isnan(table[:, :2]).any(axis=1)]
    return _Features(table[:, 2], table[:, :2], np.empty(0, object), np.empty(0, bool), [])


def _read_shapes(rows: Rows, level: Level, measure: str) -> _Features:
    records = [record for record in rows.records() if record["geometry"] is not None]
    if level == "group":
        # The city would cover its groups.
        records = [record for record in records if record["level"] == "group"] or records
    shapes = np.array([record["geometry"] for record in records], object)
    return _Features(
        np.array([record[measure] for record in records], float),
        shapely.get_coordinates(shapes),
        shapes,
        np.array([not record.get("sufficient", True) for record in records], bool),
        [record["group" if level == "group" else "name"] or "" for record in records],
    )


def _colours(values: Floats, measure: str) -> ScalarMappable:
    """The scale ends at a round number, which leaves a few outliers beyond it."""
    known = np.abs(values[~np.isnan(values)])
    high = np.quantile(known, 0.98, method="higher") if len(known) else 0
    if measure == "gvi":
        top = max(10 * math.ceil(high / 10), _LOWEST_TOP_OF_SCALE)
        return ScalarMappable(Normalize(0, top), _GREENS)
    top = _LEAST_CHANGE_SHOWN * max(math.ceil(high / _LEAST_CHANGE_SHOWN), 1)
    return ScalarMappable(Normalize(-top, top), "BrBG")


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


def _paths(shapes: Geometries, shapes_per_path: int) -> list[Outline]:
    parts, shape = shapely.get_parts(shapely.orient_polygons(shapes), return_index=True)
    rings, part = shapely.get_rings(parts, return_index=True)
    corners, ring = shapely.get_coordinates(rings, return_index=True)
    codes = np.full(len(corners), Outline.LINETO)
    starts = np.flatnonzero(np.diff(ring, prepend=-1))
    codes[starts], codes[starts - 1] = Outline.MOVETO, Outline.CLOSEPOLY
    ends = np.searchsorted(shape[part[ring]], range(shapes_per_path, len(shapes), shapes_per_path))
    return list(map(Outline, np.split(corners, ends), np.split(codes, ends)))


def _fill(axes: Axes, shapes: Geometries, **look: Any) -> None:
    if not len(shapes):
        return
    # Matplotlib paints a hatch over the whole page for each path, so hatched shapes share paths.
    paths = _paths(shapes, _SHAPES_PER_HATCH if "hatch" in look else 1)
    collection = PathCollection(paths, **{"linewidth": 0.3, "edgecolor": _INK, **look})
    collection.set_transform(axes.transData)
    collection.set_offset_transform(IdentityTransform())
    axes.add_collection(collection, autolim=False)


def _draw_areas(
    axes: Axes, shapes: Geometries, features: _Features, colours: ScalarMappable
) -> list[Artist]:
    known = ~np.isnan(features.values)
    # The borders of a country's districts would otherwise hide their colours.
    width = min(0.3, 15 / math.sqrt(len(shapes)))
    _fill(axes, shapes[known], facecolor=colours.to_rgba(features.values[known]), linewidth=width)
    keys: list[Artist] = []
    for label, marked, look in (
        ("Too few captures", known & features.too_few, _TOO_FEW),
        ("No data", ~known, _NO_DATA),
    ):
        if marked.any():
            _fill(axes, shapes[marked], linewidth=width, **look)
            keys.append(Patch(label=label, edgecolor=_INK, linewidth=0.3, **look))
    return keys


def _draw_streets(
    axes: Axes, shapes: Geometries, values: Floats, colours: ScalarMappable
) -> list[Artist]:
    parts, street = shapely.get_parts(shapes, return_index=True)
    known = ~np.isnan(values[street])
    width = float(np.clip(80 / math.sqrt(len(parts)), 0.4, 3))
    no_data: dict[str, Any] = {"color": "#909090", "linewidth": min(width, 1) / 2}
    coloured = {"color": colours.to_rgba(values[street[known]]), "linewidth": width}
    for chosen, look in ((~known, no_data), (known, coloured)):
        lines = [shapely.get_coordinates(part) for part in parts[chosen]]
        axes.add_collection(LineCollection(lines, capstyle="round", **look), autolim=False)
    return [] if known.all() else [Line2D([], [], label="No data", **no_data)]


def _draw_points(
    axes: Axes, positions: Floats, values: Floats, colours: ScalarMappable
) -> list[Artist]:
    known = ~np.isnan(values)
    size = float(np.clip(250 / math.sqrt(len(values)), 0.8, 7))
    no_data: dict[str, Any] = {"marker": "x", "linestyle": "", "color": "#808080"}
    axes.plot(*positions[~known].T, markersize=size * 0.7, mew=size / 10, zorder=2, **no_data)
    axes.scatter(
        positions[known, 0],
        positions[known, 1],
        s=size**2,
        c=colours.to_rgba(values[known]),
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
    figure: Figure,
    axes: Axes,
    colours: ScalarMappable,
    keys: Iterable[Artist],
    values: Floats,
    label: str,
) -> None:
    low, high = colours.get_clim()
    beyond = _BEYOND[(values < low).any() + 2 * (values > high).any()]
    bar = axes.inset_axes((1.04, 0, 0.035, 0.7))
    figure.colorbar(colours, cax=bar, label=label, extend=beyond)
    if handles := list(keys):
        look: dict[str, Any] = {"ncols": 2, "frameon": False, "handleheight": 1.4}
        axes.legend(handles=handles, loc="upper right", bbox_to_anchor=(1, 0), **look)


def _draw_captions(figure: Figure, axes: Axes, jobs: Sequence[Job], level: Level) -> None:
    title = f"{'Green View Index' if len(jobs) == 1 else 'Change in greenery'} by {level}"
    family = family_for(
        named := f"{title}: {' to '.join(job.name[: 40 // len(jobs)] for job in jobs)}"
    )
    axes.set_title(named if family else title, family=family or "DejaVu Sans", loc="left", size=13)
    notes = ["Made with greenview."]
    for job in jobs:
        if credit := source_of(JobSettings.model_validate(job.settings)).credit:
            notes.append(f"Imagery: {credit.short}.")
        if job.settings["place"] or str(job.settings["streets"]).endswith((".osm", ".pbf")):
            notes.append("Map data © OpenStreetMap contributors.")
        if job.state != "done":
            notes.append("The job was not finished.")
    height = figure.get_figheight()
    figure.text(
        axes.get_position().x0, 0.25 / height, " ".join(dict.fromkeys(notes)), size=7, color=_INK
    )
