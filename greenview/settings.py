"""A job's settings, checked. Flags, job files and keyword arguments all end up here."""

import os
import re
import tomllib
from collections.abc import Mapping
from datetime import date
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from greenview.errors import InputError
from greenview.imagery.pictures import Projection, ViewScheme
from greenview.models.folder import HUB_PREFIX, SHIPPED_NAMES
from greenview.options import flag
from greenview.sources.contract import Wanted
from greenview.tables.cells import lone_date

PROVIDER_NAMES = ("google", "mapillary", "panoramax")
FILE_OPTIONS = ("districts", "points", "streets", "buildings")
# The option that names each task's model.
MODEL_OPTIONS = {"greenery": "model", "depth": "depth_model", "preference": "preference"}
MAX_CAP = 10**12
_MONTH_NAMES = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")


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


def _day(value: object, *, last: bool) -> object:
    """Read a year or a month as its first or last day."""
    if value is None or isinstance(value, date):
        return value
    written = str(value).strip()
    try:
        spelled = written if re.fullmatch(r"\d{4}", written) else lone_date(written)
    except ValueError as error:
        raise ValueError(f"{written!r} {error}") from None
    year, month, day = [*map(int, spelled.split("-")), 0, 0][:3]
    if day or not last:
        return date(year, month or 1, day or 1)
    month = month or 12
    return date.fromordinal(date(year + month // 12, month % 12 + 1, 1).toordinal() - 1)


def _absolute(path: Path) -> Path:
    return _expanded(path).resolve()


def _expanded(path: Path) -> Path:
    # Path.expanduser raises for a name that merely starts with a tilde.
    return Path(os.path.expanduser(path))  # noqa: PTH111


def _lower(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


def _source(value: object) -> object:
    if _lower(value) in PROVIDER_NAMES:
        return _lower(value)
    if isinstance(value, str | Path) and str(value).strip():
        return str(_absolute(Path(value)))
    raise ValueError("give google, mapillary, panoramax, a folder of photos or a CSV of them")


File = Annotated[Path, AfterValidator(_absolute)]
Metres = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class JobSettings(BaseModel):
    """Everything that defines a job. `greenview.options` says what each one means."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    source: Annotated[str, BeforeValidator(_source)]
    # Found by `check_settings`, since a worker may not be able to see the source.
    source_is_folder: bool = False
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
    since: Annotated[date | None, BeforeValidator(lambda day: _day(day, last=False))] = None
    until: Annotated[date | None, BeforeValidator(lambda day: _day(day, last=True))] = None
    max_distance: Annotated[Metres, Field(le=1000)] = 50.0
    max_images: Annotated[int, Field(ge=0, le=MAX_CAP)] | None = None
    have_google_licence: bool = False
    model: Annotated[str, BeforeValidator(str)] = "default"
    depth: bool = False
    depth_model: Annotated[str, BeforeValidator(str)] = "default"
    camera_height: Annotated[float, Field(ge=0.5, le=4)] | None = None
    preference: Annotated[str, BeforeValidator(str)] | None = None
    views: Annotated[ViewScheme, BeforeValidator(_lower)] = "compass"
    projection: Annotated[Projection | None, BeforeValidator(_lower)] = None

    @property
    def provider(self) -> str | None:
        """The provider's name, or None for the user's own photos."""
        return self.source if self.source in PROVIDER_NAMES else None

    @property
    def wanted(self) -> Wanted:
        return Wanted(self.max_distance, self.months, self.since, self.until, self.panoramas_only)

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
        if not self.depth and (self.camera_height or self.depth_model != "default"):
            raise ValueError("--camera-height and --depth-model need --depth")
        if self.since and self.until and self.since > self.until:
            raise ValueError("--since is later than --until")
        return self

    @model_validator(mode="after")
    def _refuse_what_the_source_cannot_do(self) -> Self:
        if self.provider is None:
            for option in ("grid", "buildings", "max_images"):
                if getattr(self, option):
                    raise ValueError(f"{flag(option)} is for a provider; your own photos all count")
        elif not any(getattr(self, option) for option in (*FILE_OPTIONS, "place")):
            raise ValueError("say where to look: --place, --districts, --streets or --points")
        if self.source == "google" and self.views == "sphere":
            raise ValueError("Google gives four views, not the whole sphere; leave out --views")
        if self.source == "google" and self.projection == "panorama":
            raise ValueError("Google gives flat views; leave out --projection")
        return self


def read_job_file(path: Path) -> dict[str, Any]:
    """Read a TOML job file. Its paths are relative to the file."""
    try:
        written = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read the job file {path}: {error}") from None
    options = {key.strip().lower().replace("-", "_"): value for key, value in written.items()}
    for option in (*FILE_OPTIONS, "source", *MODEL_OPTIONS.values()):
        value = options.get(option)
        if not isinstance(value, str) or _lower(value) in (*PROVIDER_NAMES, "", "default"):
            continue
        is_model, place = option in MODEL_OPTIONS.values(), value.strip().replace("\\", "/")
        prefix = HUB_PREFIX if is_model and place.startswith(HUB_PREFIX) else ""
        beside = path.parent / _expanded(Path(place.removeprefix(prefix)))
        if not is_model:
            options[option] = str(beside)
        elif beside.is_dir() and place not in SHIPPED_NAMES:
            options[option] = f"{prefix}{beside.absolute()}"
    return options


def check_settings(options: Mapping[str, Any]) -> JobSettings:
    """Turn what a user gave into settings, or say what is wrong with it."""
    try:
        settings = JobSettings(**options)
    except ValidationError as error:
        raise InputError("\n".join(_explain(fault) for fault in error.errors())) from None
    if settings.provider is None and not Path(settings.source).exists():
        raise InputError(
            f"--source: there is no folder or file {settings.source}. "
            f"The providers are {', '.join(PROVIDER_NAMES)}."
        )
    for option in FILE_OPTIONS:
        path = getattr(settings, option)
        if path and not path.exists():
            raise InputError(f"{flag(option)}: there is no file {path}")
    is_folder = settings.provider is None and Path(settings.source).is_dir()
    return settings.model_copy(update={"source_is_folder": is_folder})


def _explain(fault: Mapping[str, Any]) -> str:
    message = str(fault["msg"]).removeprefix("Value error, ")
    if not fault["loc"]:
        return message
    option = str(fault["loc"][0])
    if fault["type"] == "extra_forbidden":
        close = get_close_matches(option, JobSettings.model_fields, n=1)
        return f'Unknown option "{option}"' + (f'; did you mean "{close[0]}"?' if close else "")
    if fault["type"] == "missing":
        return f"{flag(option)} is required"
    return f"{flag(option)}: {message}"
