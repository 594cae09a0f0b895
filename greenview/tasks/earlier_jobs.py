"""Jobs that an earlier release began, whose scores must not be mixed with this release's."""

import hashlib
import shlex
from collections.abc import Mapping
from pathlib import Path

from greenview.db.jobs import Job
from greenview.errors import JobError
from greenview.models.folder import SHIPPED_NAMES, ModelFolder
from greenview.models.greenery.contract import METHOD_VERSION
from greenview.options import flag
from greenview.settings import FILE_OPTIONS, MODEL_OPTIONS, JobSettings

# Parts of a shapefile or a MapInfo table that release 0.1.0 may have read and not hashed.
_PARTS = (".dbf", ".prj", ".cpg", ".dat", ".map", ".id", ".mid")


def how_to_go_on(job: Job) -> str | None:
    """Say how to go on with an earlier release's job. One of this release's gives None."""
    if job.method >= METHOD_VERSION:
        return None
    return (
        f'An earlier release of greenview began the job "{job.name}". This one scores by a newer '
        "method, and cannot add to it. Start it under a new name, which reuses every image that "
        f"was downloaded: `{_same_job(job)}`"
    )


def refuse_if_earlier(job: Job) -> None:
    if advice := how_to_go_on(job):
        raise JobError(advice)


def is_asked_again(job: Job, settings: JobSettings, models: Mapping[str, ModelFolder]) -> bool:
    """Whether these are the options, models and files of a job that release 0.1.0 stored."""
    free = {"max_images", "have_google_licence", *FILE_OPTIONS}
    before = JobSettings.model_validate(job.settings)
    return (
        before.model_dump(exclude=free) == settings.model_dump(exclude=free)
        and all(
            getattr(settings, MODEL_OPTIONS[task]) in SHIPPED_NAMES or models[task].hash == had
            for task, had in job.model_hashes.items()
        )
        and all(
            job.input_hashes.get(option) == _first_hash(getattr(settings, option), job.created_at)
            for option in FILE_OPTIONS
        )
    )


def _first_hash(path: Path | None, created_at: float) -> str | None:
    """Release 0.1.0 hashed bytes. A part that it left out counts if it was written since."""
    if path is None:
        return None
    parts = sorted(path.rglob("*")) if path.is_dir() else [path]
    if path.suffix.lower() == ".shp":
        parts += [path.with_suffix(suffix) for suffix in (".dbf", ".prj", ".cpg")]
    suffixes = (*_PARTS, *map(str.upper, _PARTS), f"{path.suffix}-wal")
    others = map(path.with_suffix, suffixes if path.suffix else ())
    parts += [
        part
        for part in others
        if part.is_file() and part.stat().st_size and part.stat().st_mtime > created_at
        if not any(known.exists() and part.samefile(known) for known in parts)
    ]
    digest = hashlib.sha256()
    for part in filter(Path.is_file, parts):
        with part.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def _same_job(job: Job) -> str:
    settings = JobSettings.model_validate(job.settings)
    options = settings.model_dump(mode="json", exclude_defaults=True, exclude={"source_is_folder"})
    if settings.provider:
        # It took captures of any month, and a new job would download others in their place.
        options.setdefault("months", "1-12")
    if job.max_images is not None:
        # A new job counts its requests from 0, and the two together must keep to the cap.
        options["max_images"] = max(job.max_images - job.billed, 0)
    words = ["greenview", "run" if job.runner == "local" else "submit", "--name", f"{job.name}-2"]
    for option, value in options.items():
        text = ",".join(map(str, value)) if isinstance(value, list) else str(value)
        words += [flag(option)] if value is True else [flag(option), text]
    return shlex.join(words)
