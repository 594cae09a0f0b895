"""From what a user gave, as flags, keywords or a job file, to a job's checked settings."""

import re
import tomllib
from collections.abc import Mapping
from datetime import date
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, ValidationError

from greenview.errors import InputError
from greenview.models.folder import HUB_PREFIX, SHIPPED_NAMES
from greenview.options import flag
from greenview.settings import (
    FILE_OPTIONS,
    MODEL_OPTIONS,
    JobSettings,
    absolute,
    expanded,
    file_and_layer,
)
from greenview.sources.photo_list import frame_table
from greenview.sources.registry import PROVIDERS, source_of
from greenview.tables.cells import lone_date


def _source(value: object) -> str:
    if isinstance(value, str) and (name := value.strip().lower()) in PROVIDERS:
        return name
    if isinstance(value, str | Path) and str(value).strip():
        return str(absolute(Path(value)))
    raise ValueError(f"give {', '.join(PROVIDERS)}, a video, a folder of photos or a table of them")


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


class _TypedSettings(JobSettings):
    """Also takes a source and dates as people type them."""

    source: Annotated[str, BeforeValidator(_source)]
    since: Annotated[date | None, BeforeValidator(lambda day: _day(day, last=False))] = None
    until: Annotated[date | None, BeforeValidator(lambda day: _day(day, last=True))] = None


def read_job_file(path: Path) -> dict[str, Any]:
    """Read a TOML job file. Its paths are relative to the file."""
    try:
        written = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read the job file {path}: {error}") from None
    options = {key.strip().lower().replace("-", "_"): value for key, value in written.items()}
    for option in (*FILE_OPTIONS, "exclude", "source", "gpx", *MODEL_OPTIONS.values()):
        value = options.get(option)
        if not isinstance(value, str) or value.strip().lower() in (*PROVIDERS, "", "default"):
            continue
        is_model, place = option in MODEL_OPTIONS.values(), value.strip().replace("\\", "/")
        prefix = HUB_PREFIX if is_model and place.startswith(HUB_PREFIX) else ""
        beside = path.parent / expanded(Path(place.removeprefix(prefix)))
        if not is_model:
            options[option] = str(beside)
        elif beside.is_dir() and place not in SHIPPED_NAMES:
            options[option] = f"{prefix}{beside.absolute()}"
    return options


def check_settings(options: Mapping[str, Any]) -> JobSettings:
    """Turn what a user gave into settings, or say what is wrong with it."""
    try:
        settings = _TypedSettings(**options)
    except ValidationError as error:
        raise InputError("\n".join(_explain(fault) for fault in error.errors())) from None
    if settings.provider is None and not frame_table.get(Path(settings.source)).exists():
        raise InputError(
            f"--source: there is no folder or file {settings.source}. "
            f"The providers are {', '.join(PROVIDERS)}."
        )
    is_folder = settings.provider is None and Path(settings.source).is_dir()
    settings = settings.model_copy(update={"source_is_folder": is_folder})
    source_of(settings).check_options(settings)
    for option in (*FILE_OPTIONS, "gpx", "exclude"):
        path = getattr(settings, option)
        if path and not (file := file_and_layer(path)[0]).exists():
            raise InputError(f"{flag(option)}: there is no file {file}")
    return settings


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
