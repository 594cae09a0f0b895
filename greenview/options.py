"""A job's options as users give them: keyword arguments, flags and the keys of a job file.

Each carries its help panel, the name of its value and its help. This module stays light, since
`--help` loads it; `greenview.settings` checks the values.
"""

from collections.abc import Iterable, Sequence
from datetime import date
from os import PathLike
from pathlib import Path
from typing import Annotated, Literal, NamedTuple, TypedDict

FilePath = str | PathLike[str]
Paths = FilePath | Iterable[FilePath]


def flag(option: str) -> str:
    return "--" + option.replace("_", "-")


def listed_paths(paths: Paths) -> list[Path]:
    several = [paths] if isinstance(paths, str | PathLike) else paths
    return [Path(path).expanduser() for path in several]


class Help(NamedTuple):
    panel: str
    value: str | None  # None for a switch
    text: str


IMAGERY, AREAS, SAMPLING, SCORING = "Imagery", "Districts", "Sampling", "Scoring"


class JobOptions(TypedDict, total=False):
    source: Annotated[
        FilePath,
        Help(
            IMAGERY, "SOURCE", "panoramax, mapillary, google, a folder of photos or a CSV of them."
        ),
    ]
    months: Annotated[
        str | int | Sequence[int],
        Help(IMAGERY, "5-9", "Only captures from these months. A range may wrap the year: 11-2."),
    ]
    since: Annotated[
        str | int | date, Help(IMAGERY, "DATE", "Only captures from this year, month or day on.")
    ]
    until: Annotated[
        str | int | date, Help(IMAGERY, "DATE", "Only captures up to this year, month or day.")
    ]
    panoramas_only: Annotated[bool, Help(IMAGERY, None, "Leave out flat photos.")]
    max_distance: Annotated[
        float, Help(IMAGERY, "M", "How far a capture may lie from its point. Default: 50.")
    ]
    max_images: Annotated[
        int, Help(IMAGERY, "N", "Pause after this many image requests. Required for Google.")
    ]
    have_google_licence: Annotated[
        bool, Help(IMAGERY, None, "You have a contract with Google that allows this use.")
    ]
    districts: Annotated[
        FilePath, Help(AREAS, "FILE", "Any vector file that GDAL reads. Default: H3 hexagons.")
    ]
    id_field: Annotated[str, Help(AREAS, "FIELD", "The districts' id. Rows that share one merge.")]
    name_field: Annotated[str, Help(AREAS, "FIELD", "The districts' name.")]
    group_field: Annotated[str, Help(AREAS, "FIELD", "The larger area, such as a ward.")]
    weight_field: Annotated[
        str,
        Help(AREAS, "FIELD", "Weight districts in group and city means, such as by population."),
    ]
    place: Annotated[
        str, Help(AREAS, "NAME", 'Boundary and streets from OpenStreetMap: "Strasbourg, France".')
    ]
    streets: Annotated[
        FilePath, Help(SAMPLING, "FILE", "Street lines, or an OpenStreetMap extract.")
    ]
    network: Annotated[
        Literal["drive", "walk"],
        Help(SAMPLING, "drive|walk", "Which OpenStreetMap streets count. Default: drive."),
    ]
    buildings: Annotated[FilePath, Help(SAMPLING, "FILE", "Look from each building's centroid.")]
    grid: Annotated[bool, Help(SAMPLING, None, "Look from a regular grid.")]
    spacing: Annotated[
        float, Help(SAMPLING, "M", "Metres between points, or the least between your own photos.")
    ]
    points: Annotated[
        FilePath, Help(SAMPLING, "FILE", "Your own points, such as homes: a CSV or a vector file.")
    ]
    point_id_field: Annotated[str, Help(SAMPLING, "FIELD", "The id of your points.")]
    buffer: Annotated[
        str | float | Sequence[float],
        Help(SAMPLING, "M,...", "Give each of your points the GVI within these radii."),
    ]
    fraction: Annotated[
        float, Help(SAMPLING, "0.05", "Survey this share of the districts in each group.")
    ]
    seed: Annotated[int, Help(SAMPLING, "N", "Seeds every random draw. Default: 0.")]
    model: Annotated[
        FilePath, Help(SCORING, "MODEL", "default, patch, colour, a model folder or hf:ORG/NAME.")
    ]
    depth: Annotated[
        bool, Help(SCORING, None, "Add depth maps and their measures, also to a finished job.")
    ]
    depth_model: Annotated[
        FilePath, Help(SCORING, "MODEL", "default, a model folder or hf:ORG/NAME.")
    ]
    camera_height: Annotated[
        float, Help(SCORING, "M", "For depth. Default: 2.05 for panoramas, 1.6 for flat photos.")
    ]
    preference: Annotated[
        FilePath, Help(SCORING, "MODEL", "Rate each capture with a model from `train preference`.")
    ]
    views: Annotated[
        Literal["compass", "sphere"],
        Help(SCORING, "compass|sphere", "Score a panorama as four views (default) or whole."),
    ]
    projection: Annotated[
        Literal["flat", "panorama"],
        Help(SCORING, "flat|panorama", "Treat every picture as this, whatever its tags say."),
    ]


Level = Literal["district", "group", "street", "point", "capture", "view"]
