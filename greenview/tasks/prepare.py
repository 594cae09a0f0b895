"""Turning settings into a job and its first rows of work, in one transaction."""

from collections.abc import Mapping
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

from greenview import environment
from greenview.db import captures, inputs, jobs, scores, work
from greenview.db.database import Database
from greenview.db.jobs import Job, Runner
from greenview.errors import InputError, JobError
from greenview.imagery.store import ImageStore
from greenview.models.folder import ModelFolder
from greenview.models.greenery.contract import METHOD_VERSION
from greenview.models.greenery.scorer import definition_of
from greenview.options import flag
from greenview.settings import FILE_OPTIONS, MODEL_OPTIONS, JobSettings
from greenview.sources.registry import own_photos_of
from greenview.tasks.aggregate import INTERIM_EVERY_S
from greenview.tasks.earlier_jobs import is_asked_again, refuse_if_earlier
from greenview.tasks.exclusions import apply_exclusions
from greenview.tasks.listing import open_listing, synchronise

if TYPE_CHECKING:
    from greenview.geo.plan import Inputs

MAX_NAME_LENGTH = 100
# A job may be continued with other values for these. Files and models are compared by content.
_MAY_DIFFER = (
    "max_images",
    "exclude",
    "have_google_licence",
    "source_is_folder",
    # A capture that these move is listed anew.
    "gpx",
    "gpx_offset",
    *FILE_OPTIONS,
    *MODEL_OPTIONS.values(),
)
_HASH_COLUMNS = {"greenery": "model_hash", "depth": "depth_hash", "preference": "preference_hash"}


def prepare_job(
    database: Database,
    name: str,
    settings: JobSettings,
    models: Mapping[str, ModelFolder],
    runner: Runner,
) -> Job:
    """Create the job, or set an existing one with the same settings going again."""
    from greenview.geo.plan import plan_job, read_inputs

    with database.read() as connection:
        job = jobs.find_job(connection, name)
    if job is not None and job.method < METHOD_VERSION:
        _confirm_earlier(database, job, settings, models)
        return job

    values: dict[str, Any] = {
        "runner": runner,
        "settings": settings.model_dump(mode="json"),
        "method": METHOD_VERSION,
        "definition": definition_of(models["greenery"]).value,
        **{
            column: models[task].hash if task in models else None
            for task, column in _HASH_COLUMNS.items()
        },
        "max_images": settings.max_images,
    }
    if job is not None:
        values["input_hashes"] = _input_hashes(settings, read_inputs(settings, []))
        _refuse_other_settings(job, values)
    values["model_files"] = {
        model.hash: _store_model(model)
        for model in models.values()
        if runner == "cluster" and not model.is_shipped
    }

    with ExitStack() as stack:
        listing = None
        if settings.provider is None:
            listing = stack.enter_context(open_listing(own_photos_of(settings)))
        if job is None:
            plan = plan_job(settings, environment.data_folder() / "cache")
            values["input_hashes"] = _input_hashes(settings, plan.inputs)
            connection = stack.enter_context(database.write())
            job = jobs.add_job(connection, name, {**values, "notes": plan.notes})
            inputs.add_plan(connection, job.id, plan, own_photos=listing is not None)
        else:
            connection = stack.enter_context(database.write())
            # After a local run was killed nobody renews its claims, so there is no need to wait.
            work.free_job(connection, job.id, claims_too="local" in (runner, job.runner))
            if settings.fov != job.settings["fov"]:
                captures.change_lens(connection, job.id, settings.fov)
        work.request_aggregate(connection, job.id, after_s=INTERIM_EVERY_S)
        if listing is not None:
            synchronise(connection, job.id, listing)
        apply_exclusions(connection, job.id, settings)
        jobs.restart_job(connection, job.id, **values)
        job = jobs.get_job(connection, name)
        scores.request_missing(connection, job)
        inputs.refresh_statistics(connection)
        return job


def check_name(name: object) -> str:
    if name is None:
        raise InputError("Give the job a name with --name.")
    text = str(name).strip()
    if not text or len(text) > MAX_NAME_LENGTH or not text.isprintable():
        raise InputError(f"A job's name is 1 to {MAX_NAME_LENGTH} printable characters.")
    return text


def _input_hashes(settings: JobSettings, read: "Inputs") -> dict[str, str]:
    return {option: read.digest(option) for option in FILE_OPTIONS if getattr(settings, option)}


def _confirm_earlier(
    database: Database, job: Job, settings: JobSettings, models: Mapping[str, ModelFolder]
) -> None:
    """An earlier release's finished job answers the same question with the figures that it has."""
    if job.state != "done" or not is_asked_again(job, settings, models):
        refuse_if_earlier(job)
    if settings.provider is None:
        with open_listing(own_photos_of(settings)) as listing, database.write() as connection:
            if synchronise(connection, job.id, listing):
                refuse_if_earlier(job)


def _refuse_other_settings(job: Job, values: Mapping[str, Any]) -> None:
    before = JobSettings.model_validate(job.settings).model_dump(mode="json")
    # Depth and preference may be added to a job that has none, since they change no other number.
    # Only depth uses a lens before the job is summed up.
    added = () if job.depth_hash else ("depth", "camera_height", "fov")
    differences = [
        f"{flag(option)} was {_shown(before[option])} and is now {_shown(value)}"
        for option, value in values["settings"].items()
        if option not in (*_MAY_DIFFER, *added) and value != before[option]
    ]
    differences += [
        f"{flag(option)} is not the file that it was ({_shown(before[option])})"
        for option in FILE_OPTIONS
        if job.input_hashes.get(option) != values["input_hashes"].get(option)
    ]
    differences += [
        f"{flag(MODEL_OPTIONS[task])} does not give the weights that it gave ({had[:12]})"
        for task, had in job.model_hashes.items()
        if values[_HASH_COLUMNS[task]] != had and (task != "depth" or values["depth_hash"])
    ]
    if job.method != values["method"]:
        differences.append("a later release of greenview began it")
    if differences:
        raise JobError(
            f'The job "{job.name}" exists with other settings: {"; ".join(differences)}. '
            "Nothing was changed. Choose another name, or delete that job; either way, "
            "downloads and scores that still apply are reused."
        )


def _shown(value: object) -> str:
    return "not given" if value is None or value is False or value == [] else str(value)


def _store_model(model: ModelFolder) -> dict[str, str]:
    store = ImageStore(environment.store_url())
    return {name: store.put((model.path / name).read_bytes()) for name in model.files}
