"""Options as users give them: keyword arguments, flags and the keys of a job file.

An option is one entry of a TypedDict, annotated with its `Help`. A command's flags, and a
function's signature and docstring, are made from that entry. A job's options are here, and
`greenview.settings` checks their values. This module stays light, since `--help` loads it.
"""

import inspect
import textwrap
from collections.abc import Callable, Iterable, Sequence
from datetime import date
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, NamedTuple, TypedDict, get_args

if TYPE_CHECKING:
    from geopandas import GeoDataFrame
    from pandas import DataFrame

FilePath = str | PathLike[str]
Paths = FilePath | Iterable[FilePath]
Level = Literal["district", "group", "street", "point", "capture", "view"]

IMAGERY, AREAS, SAMPLING, SCORING = "Imagery", "Districts", "Sampling", "Scoring"
VIEWS_HELP = (
    "Score a panorama as four level views (compass), whole by solid angle (sphere), or by its "
    "pixels as they lie (equirectangular)."
)
_LAYER = "It may be a GeoDataFrame, in any coordinate system."
_TABLE = "It may be a DataFrame with the CSV's columns, or a GeoDataFrame in any coordinate system."


class Help(NamedTuple):
    """An option's meaning, with its unit. Without a `default`, the text says what happens."""

    text: str
    value: str | None = None  # What `--help` calls the value.
    panel: str | None = None
    default: object = None
    in_python: str = ""  # Said only of the keyword argument.
    limits: tuple[float, float] | None = None

    def sentences(self, *, python: bool) -> str:
        # A switch that is off unless given needs no word on the command line.
        unsaid = self.default is None or (self.default is False and not python)
        default = "" if unsaid else f"Default: {self.default}."
        return " ".join(filter(None, (self.text, self.in_python if python else "", default)))


class JobOptions(TypedDict, total=False):
    source: Annotated[
        "FilePath | DataFrame",
        Help(
            "panoramax, mapillary, google, a video, a folder of photos and videos, a table that "
            "lists photos, or another tool's download. Required.",
            "SOURCE",
            IMAGERY,
            in_python=f"{_TABLE} A frame's paths count from the current folder.",
        ),
    ]
    gpx: Annotated[
        FilePath,
        Help("A GPX track, or a folder of them, that places videos and photos.", "FILE", IMAGERY),
    ]
    gpx_offset: Annotated[
        float,
        Help(
            "Seconds to add to the camera's time to get UTC. Default: what fits the track.",
            "SECONDS",
            IMAGERY,
        ),
    ]
    months: Annotated[
        str | int | Sequence[int],
        Help(
            "Only captures from these months. A range may wrap the year, as 11-2 does, and 1-12 "
            "keeps everything. Default: the months when trees are in leaf.",
            "5-9",
            IMAGERY,
        ),
    ]
    since: Annotated[
        str | int | date, Help("Only captures from this year, month or day on.", "DATE", IMAGERY)
    ]
    until: Annotated[
        str | int | date, Help("Only captures up to this year, month or day.", "DATE", IMAGERY)
    ]
    panoramas_only: Annotated[bool, Help("Leave out flat photos.", None, IMAGERY, False)]
    exclude: Annotated[
        FilePath,
        Help(
            "Leave out the captures or photos that this table names, also from a finished job.",
            "FILE",
            IMAGERY,
        ),
    ]
    max_distance: Annotated[
        float, Help("How far a capture may lie from its point, in metres.", "M", IMAGERY, 50)
    ]
    max_images: Annotated[
        int, Help("Pause after this many image requests. Required for Google.", "N", IMAGERY)
    ]
    have_google_licence: Annotated[
        bool, Help("You have a contract with Google that allows this use.", None, IMAGERY, False)
    ]
    districts: Annotated[
        "FilePath | GeoDataFrame",
        Help(
            "Polygons, in any vector file that GDAL reads. FILE:LAYER names a layer. "
            "Default: the place, or H3 hexagons.",
            "FILE",
            AREAS,
            in_python=_LAYER,
        ),
    ]
    id_field: Annotated[
        str, Help("The districts' id. Rows that share one merge. Default: a guess.", "FIELD", AREAS)
    ]
    name_field: Annotated[str, Help("The districts' name. Default: a guess.", "FIELD", AREAS)]
    group_field: Annotated[str, Help("A district's larger area, such as a ward.", "FIELD", AREAS)]
    weight_field: Annotated[
        str,
        Help("Weight districts in group and city means, such as by population.", "FIELD", AREAS),
    ]
    place: Annotated[
        str, Help('Boundary and streets from OpenStreetMap: "Strasbourg, France".', "NAME", AREAS)
    ]
    streets: Annotated[
        "FilePath | GeoDataFrame",
        Help("Street lines, or an OpenStreetMap extract.", "FILE", SAMPLING, in_python=_LAYER),
    ]
    network: Annotated[
        Literal["drive", "walk"],
        Help("Which OpenStreetMap streets count: drive or walk.", "drive|walk", SAMPLING, "drive"),
    ]
    buildings: Annotated[
        "FilePath | GeoDataFrame",
        Help("Look from each building's centroid.", "FILE", SAMPLING, in_python=_LAYER),
    ]
    grid: Annotated[bool, Help("Look from a regular grid.", None, SAMPLING, False)]
    spacing: Annotated[
        float,
        Help(
            "Metres between points, or between a video's frames, or the least between your own "
            "photos. Default: 50 for a provider's streets or grid, and 10 for a video.",
            "M",
            SAMPLING,
        ),
    ]
    points: Annotated[
        "FilePath | DataFrame",
        Help(
            "Your own points, such as homes: a vector file, or a CSV or .xlsx table with latitude "
            "and longitude in degrees of WGS 84. Its other columns are kept in the export.",
            "FILE",
            SAMPLING,
            in_python=_TABLE,
        ),
    ]
    point_id_field: Annotated[str, Help("Your points' id. Default: a guess.", "FIELD", SAMPLING)]
    buffer: Annotated[
        str | float | Sequence[float],
        Help("Give each of your points the GVI within these radii, in metres.", "M,...", SAMPLING),
    ]
    fraction: Annotated[
        float, Help("Draw this share, from 0 to 1, of each group's districts.", "0.05", SAMPLING)
    ]
    seed: Annotated[int, Help("Seeds every random draw.", "N", SAMPLING, 0)]
    model: Annotated[
        FilePath,
        Help("default, patch, colour, a model folder or hf:ORG/NAME.", "MODEL", SCORING, "default"),
    ]
    depth: Annotated[
        bool,
        Help("Add depth maps and their measures, also to a finished job.", None, SCORING, False),
    ]
    depth_model: Annotated[
        FilePath, Help("default, a model folder or hf:ORG/NAME.", "MODEL", SCORING, "default")
    ]
    camera_height: Annotated[
        float,
        Help(
            "Metres above the ground, for depth. Default: 2.05 for panoramas, 1.6 for flat photos.",
            "M",
            SCORING,
        ),
    ]
    preference: Annotated[
        FilePath, Help("Rate each capture with a model from `train preference`.", "MODEL", SCORING)
    ]
    views: Annotated[
        Literal["compass", "sphere", "equirectangular"],
        Help(VIEWS_HELP, "SCHEME", SCORING, "compass"),
    ]
    fov: Annotated[
        float,
        Help(
            "The angle in degrees across flat photos whose lens nothing else tells. "
            "Default: a phone's.",
            "DEG",
            SCORING,
        ),
    ]
    projection: Annotated[
        Literal["flat", "panorama"],
        Help("Treat every picture as this, whatever its tags say.", "flat|panorama", SCORING),
    ]


def flag(option: str) -> str:
    return "--" + option.replace("_", "-")


def listed_paths(paths: Paths) -> list[Path]:
    several = [paths] if isinstance(paths, str | PathLike) else paths
    return [Path(path).expanduser() for path in several]


def described(options: type) -> list[tuple[str, Any, Help]]:
    """Each option's name, type and help. A quoted type stays text, so nothing is imported."""
    hints = options.__annotations__.items()
    entries: Iterable[tuple[Any, ...]] = ((name, *get_args(hint)) for name, hint in hints)
    return [(name, getattr(kind, "__forward_arg__", kind), about) for name, kind, about in entries]


def spell_out(function: Callable[..., Any], keywords: Iterable[tuple[str, Any, object]]) -> None:
    """Show each name, type and default in a function's signature, in place of its `**options`."""
    signature = inspect.signature(function)
    *own, _ = signature.parameters.values()
    added = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=kind)
        for name, kind, default in keywords
    ]
    function.__signature__ = signature.replace(parameters=own + added)  # type: ignore[attr-defined]


def documenting[Function: Callable[..., Any]](options: type) -> Callable[[Function], Function]:
    """Name each option in a function's signature, and describe it at the end of its `Args`."""

    def decorate(function: Function) -> Function:
        entries = described(options)
        spell_out(function, ((name, kind, about.default) for name, kind, about in entries))
        wrapper = textwrap.TextWrapper(92, initial_indent=" " * 4, subsequent_indent=" " * 8)
        lines = (wrapper.fill(f"{n}: {about.sentences(python=True)}") for n, _, about in entries)
        before, returns, after = (inspect.getdoc(function) or "").partition("\n\nReturns:")
        function.__doc__ = "\n".join([before, *lines]) + returns + after
        return function

    return decorate
