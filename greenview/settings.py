"""A job's settings, as every stage reads them. `tasks.job_options` makes them from options."""

import os
import re
import unicodedata
from datetime import date
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    model_validator,
)

from greenview.options import flag

FILE_OPTIONS = ("districts", "points", "streets", "buildings")
# The option that names each task's model.
MODEL_OPTIONS = {"greenery": "model", "depth": "depth_model", "preference": "preference"}
MAX_CAP = 10**12
_MONTH_NAMES = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")


def names_provider(source: str) -> bool:
    """A job records a provider as one lower-case word, and own photos as an absolute path."""
    return source.isidentifier()


def absolute(path: Path) -> Path:
    return Path(os.path.realpath(as_stored(str(expanded(path)))))


def as_stored(path: str) -> str:
    """Spell a path as the disk does. macOS stores é as two characters, and people type one."""
    if path.isascii() or os.path.lexists(path):
        return path
    found = Path()
    for part in Path(path).parts:
        forms = (part, unicodedata.normalize("NFD", part), unicodedata.normalize("NFC", part))
        found /= next((form for form in forms if os.path.lexists(found / form)), part)
    return str(found)


def file_and_layer(path: Path) -> tuple[Path, str | None]:
    """Take `city.gpkg:wards` apart, or `city.gpkg|layername=wards` as QGIS writes it."""
    named = re.fullmatch(r"(.+?\.\w+)(?::|\|layername=)(.+)", path.name)
    if named is None or os.path.lexists(path):
        return path, None
    return absolute(path.with_name(named[1])), named[2]


def expanded(path: Path) -> Path:
    # Path.expanduser raises for a name that merely starts with a tilde.
    return Path(os.path.expanduser(path))  # noqa: PTH111


def _items(value: object) -> list[str]:
    parts = value if isinstance(value, list | tuple | range) else re.split("[,;]", str(value))
    return [text for part in parts if (text := str(part).strip())]


def _month(text: str) -> int:
    text = text.strip().lower()
    if text[:3] in _MONTH_NAMES:
        return _MONTH_NAMES.index(text[:3]) + 1
    if text.isdecimal() and 1 <= int(text) <= 12:
        return int(text)
    raise ValueError(f"{text!r} is not a month; write 5-9, 11-2 or 4,5,10")


def _months(value: object) -> list[int]:
    chosen: set[int] = set()
    for item in _items(value):
        start, dash, end = item.replace("–", "-").partition("-")
        first = _month(start)
        last = _month(end) if dash else first
        chosen.update((first - 1 + step) % 12 + 1 for step in range((last - first) % 12 + 1))
    return sorted(chosen)


def _lower(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


def _source(source: str) -> str:
    return source if names_provider(source) else str(absolute(Path(source)))


File = Annotated[Path, AfterValidator(absolute)]
Metres = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class JobSettings(BaseModel):
    """Everything that defines a job. `greenview.options` says what each one means."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    source: Annotated[str, AfterValidator(_source)]
    # Found by `check_settings`, since a worker may not be able to see the source.
    source_is_folder: bool = False
    gpx: File | None = None
    gpx_offset: Annotated[float, Field(allow_inf_nan=False, ge=-(10**10), le=10**10)] | None = None
    districts: File | None = None
    id_field: str | None = None
    name_field: str | None = None
    group_field: str | None = None
    weight_field: str | None = None
    place: str | None = None
    points: File | None = None
    point_id_field: str | None = None
    streets: File | None = None
    buildings: File | None = None
    grid: bool = False
    spacing: Metres | None = None
    network: Annotated[Literal["drive", "walk"], BeforeValidator(_lower)] = "drive"
    buffer: Annotated[
        tuple[Annotated[Metres, Field(le=5000)], ...],
        BeforeValidator(_items),
        AfterValidator(lambda radii: tuple(sorted(set(radii)))),
    ] = ()
    fraction: Annotated[float, Field(gt=0, le=1)] | None = None
    seed: Annotated[int, Field(ge=0)] = 0
    panoramas_only: bool = False
    months: Annotated[tuple[int, ...], BeforeValidator(_months)] = ()
    since: date | None = None
    until: date | None = None
    exclude: File | None = None
    max_distance: Annotated[Metres, Field(le=1000)] = 50.0
    max_images: Annotated[int, Field(ge=0, le=MAX_CAP)] | None = None
    have_google_licence: bool = False
    model: Annotated[str, BeforeValidator(str)] = "default"
    depth: bool = False
    depth_model: Annotated[str, BeforeValidator(str)] = "default"
    camera_height: Annotated[float, Field(ge=0.5, le=4)] | None = None
    preference: Annotated[str, BeforeValidator(str)] | None = None
    views: Annotated[Literal["compass", "sphere", "equirectangular"], BeforeValidator(_lower)] = (
        "compass"
    )
    fov: Annotated[float, Field(ge=10, lt=180)] | None = None
    projection: Annotated[Literal["flat", "panorama"] | None, BeforeValidator(_lower)] = None

    @property
    def provider(self) -> str | None:
        """The provider's name, or None for the user's own photos."""
        return self.source if names_provider(self.source) else None

    @model_validator(mode="after")
    def _refuse_options_without_effect(self) -> Self:
        fields = ("id_field", "name_field", "group_field", "weight_field", "fraction")
        needs = dict.fromkeys(fields, "districts") | {
            "buffer": "points",
            "point_id_field": "points",
        }
        if self.points and not self.point_id_field:
            # Without districts, the ids can only be the points'.
            del needs["id_field"]
        for option, needed in needs.items():
            if getattr(self, option) and not getattr(self, needed):
                raise ValueError(f"{flag(option)} needs {flag(needed)}")
        if self.gpx_offset is not None and not self.gpx:
            raise ValueError("--gpx-offset needs --gpx")
        if not self.depth and (self.camera_height or self.depth_model != "default"):
            raise ValueError("--camera-height and --depth-model need --depth")
        if self.since and self.until and self.since > self.until:
            raise ValueError("--since is later than --until")
        return self
