"""Estimating, starting, stopping and continuing jobs."""

import logging
import shlex
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from greenview import environment
from greenview.api.in_memory import frames_as_files
from greenview.api.results import districts
from greenview.api.status import showing_progress, status
from greenview.db import captures, jobs, lost, scores, work
from greenview.db.database import Database, database_at, open_database
from greenview.db.jobs import Job
from greenview.environment import database_url
from greenview.errors import DatabaseUnavailableError, InputError, JobError
from greenview.geo.plan import plan_job
from greenview.models.folder import ModelFolder, open_model
from greenview.options import FilePath, JobOptions, documenting
from greenview.settings import MAX_CAP, MODEL_OPTIONS, JobSettings
from greenview.sources.contract import Wanted
from greenview.sources.registry import source_of
from greenview.states import Stage, State
from greenview.tasks.earlier_jobs import refuse_if_earlier
from greenview.tasks.job_options import check_settings, read_job_file
from greenview.tasks.status import Status, condition

if TYPE_CHECKING:
    from geopandas import GeoDataFrame

    from greenview.sources.inventory import Imagery
    from greenview.tasks.context import Context


log = logging.getLogger(__name__)

_POLL_S = 0.5
# On PostgreSQL, from benchmarks/cluster.py. SQLite takes about half as much.
_DATABASE_BYTES_PER_IMAGE = 1_200


@dataclass(frozen=True, slots=True)
class Estimate:
    """With a provider these are upper bounds: points share captures, and some have none."""

    districts: int
    points: int
    images: int
    cost_usd: float
    disk_bytes: int
    notes: list[str]


@documenting(JobOptions)
def estimate(
    job_file: FilePath | None = None, *, price: float | None = None, **options: Unpack[JobOptions]
) -> Estimate:
    """Count a job's districts, points and images, with its cost and disk, before it runs.

    Args:
        job_file: A TOML file of options. Keyword arguments go before what it says.
        price: US dollars for 1,000 images, if your contract differs from the provider's list.

    Returns:
        The counts `districts`, `points` and `images`, with `cost_usd` in US dollars, `disk_bytes`
        and `notes`. With a provider they are upper bounds, since points share captures.
    """
    with _settings(job_file, None, options) as (_, settings):
        return _estimate(settings, price)


@documenting(JobOptions)
def inventory(job_file: FilePath | None = None, **options: Unpack[JobOptions]) -> "Imagery":
    """Ask Panoramax or Mapillary what imagery lies near a job's points, and download none of it.

    Args:
        job_file: A TOML file of options. Keyword arguments go before what it says.

    Returns:
        The count of `points`, of those with any picture `in_reach`, and of those that the job
        would get a capture for: `served`, and `served_by_panoramas`. `months` has an entry for
        each `year`, `month` and `camera`, with its `pictures` and the `points` that they reach.

    Raises:
        InputError: The source is not a provider that lists its imagery.
    """
    from greenview.sources.inventory import check_lists, take_inventory
    from greenview.tasks.context import Context

    with _settings(job_file, None, options) as (_, settings):
        check_lists(source_of(settings))
        # The database holds the rate limit, which running jobs share.
        client = Context(open_database(create=True)).client(settings.source)
        plan = plan_job(settings, environment.data_folder() / "cache")
    for note in plan.notes:
        log.info("%s", note)
    inside = ~plan.points.outside
    points = plan.points.latitude[inside].tolist(), plan.points.longitude[inside].tolist()
    return take_inventory(client, zip(*points, strict=True), Wanted.by(settings))


@documenting(JobOptions)
def run(
    job_file: FilePath | None = None,
    *,
    name: str | None = None,
    device: str = "cpu",
    workers: int | None = None,
    progress: bool = True,
    **options: Unpack[JobOptions],
) -> "GeoDataFrame":
    """Run a job on this machine, with no servers, and give its districts.

    Running it again under the same name does only what is left, and takes in new or changed
    photos. Other settings, or edited districts, streets or points, need another name.

    Args:
        job_file: A TOML file of options. Keyword arguments go before what it says.
        name: The job's name. Required, unless the job file gives it.
        device: Where the networks run: cpu, cuda or cuda:N.
        workers: How many threads work on the job. Default: by the cores.
        progress: Show a progress bar.

    Returns:
        A GeoDataFrame in WGS 84 with a row for each district, as `districts` gives it.

    Raises:
        InputError: An option, file or frame cannot be used.
        JobError: The job exists with other settings, stopped before it was done, or scored nothing.
    """
    done = run_job(job_file, name, options, device=device, workers=workers, progress=progress)
    return districts(done.name)


@documenting(JobOptions)
def submit(
    job_file: FilePath | None = None,
    *,
    name: str | None = None,
    wait: bool = False,
    progress: bool = True,
    **options: Unpack[JobOptions],
) -> Status:
    """Hand a job to the cluster, whose database `GREENVIEW_DATABASE_URL` names.

    Args:
        job_file: A TOML file of options. Keyword arguments go before what it says.
        name: The job's name. Required, unless the job file gives it.
        wait: Return only when the cluster has finished the job.
        progress: Show a progress bar while waiting.

    Returns:
        The job's status, as `status` gives it.

    Raises:
        InputError: An option, file or frame cannot be used.
        JobError: The job exists with other settings or, with `wait`, stopped before it was done.
    """
    from greenview.tasks.prepare import check_name, prepare_job

    with _settings(job_file, name, options) as (given_name, settings):
        name = check_name(given_name)
        settings, models = _checked_for_start(settings)
        database = open_cluster_database()
        job = prepare_job(database, name, settings, models, "cluster")
    _log_notes(job)
    return _wait_for(database, job, progress) if wait else status(name)


def cancel(name: str) -> Status:
    """Stop a job after the batches in hand. It keeps its results, and can be resumed.

    Args:
        name: The job's name.

    Returns:
        The job's status, as `status` gives it.
    """
    with open_database().write() as connection:
        job = jobs.get_job(connection, name)
        if not jobs.cancel_job(connection, job.id):
            raise JobError(f'The job "{name}" is already done.')
    return status(name)


def resume(
    name: str,
    *,
    max_images: int | None = None,
    wait: bool = False,
    device: str = "cpu",
    workers: int | None = None,
    progress: bool = True,
) -> Status:
    """Continue a cancelled, paused or interrupted job: here if it was run, else on the cluster.

    Args:
        name: The job's name.
        max_images: A new cap on the job's image requests, counting those already made.
        wait: For a job on the cluster, return only when it is done.
        device: For a job that runs here, where the networks run: cpu, cuda or cuda:N.
        workers: For a job that runs here, how many threads work. Default: by the cores.
        progress: Show a progress bar.

    Returns:
        The job's status, as `status` gives it.

    Raises:
        JobError: There is no such job, or it stopped again before it was done.
    """
    database = open_database()
    with database.write() as connection:
        job = jobs.get_job(connection, name)
        if job.state != "done":
            refuse_if_earlier(job)
        if max_images is not None:
            provider = JobSettings.model_validate(job.settings).provider
            if provider is None or not 0 <= max_images <= MAX_CAP:
                raise InputError(
                    f"--max-images is a count from 0 to {MAX_CAP:,}, for a job with a provider."
                )
            settings = {**job.settings, "max_images": max_images}
            jobs.change_job(connection, job.id, max_images=max_images, settings=settings)
    if job.state == "done":
        return _finished(name)
    return _restart(database, job, wait=wait, device=device, workers=workers, progress=progress)


def retry(
    name: str,
    *,
    wait: bool = False,
    device: str = "cpu",
    workers: int | None = None,
    progress: bool = True,
) -> Status:
    """Try again what failed, was unreadable or came as a blank, and what the store has lost.

    Args:
        name: The job's name.
        wait: For a job on the cluster, return only when it is done.
        device: For a job that runs here, where the networks run: cpu, cuda or cuda:N.
        workers: For a job that runs here, how many threads work. Default: by the cores.
        progress: Show a progress bar.

    Returns:
        The job's status, as `status` gives it.

    Raises:
        JobError: There is no such job, or it stopped again before it was done.
    """
    database = open_database()
    with database.write() as connection:
        job = jobs.get_job(connection, name)
        refuse_if_earlier(job)
        work.request_aggregate(connection, job.id, after_s=0)
        states = [State.FAILED, State.UNREADABLE]
        settings = JobSettings.model_validate(job.settings)
        if provider := settings.provider:
            lost.forget_bad_downloads(connection, provider, job.id)
            states.append(State.BLANK)
        if source_of(settings).stored_image_bytes:
            # Fetching finds what is still in the store, and downloads only the rest.
            work.send_back(connection, job.id, Stage.INFER, Stage.FETCH)
        count = captures.reopen_captures(connection, job.id, states)
        count += lost.reopen_points(connection, job.id)
        count += scores.reopen_measures(connection, job)
        jobs.restart_job(connection, job.id)
    log.info("Trying %s points and captures again.", f"{count:,}")
    return _restart(database, job, wait=wait, device=device, workers=workers, progress=progress)


def delete(name: str) -> None:
    """Remove a job and its results. Downloads and scored views stay, for other jobs to reuse.

    Args:
        name: The job's name.
    """
    with open_database().write() as connection:
        job = jobs.get_job(connection, name)
        work.drop_job(connection, job.id)
        jobs.delete_job(connection, job.id)


def gather_settings(
    job_file: FilePath | None, name: str | None, options: Mapping[str, Any]
) -> tuple[object, JobSettings]:
    """Give the name and settings. What is passed goes before what the job file says."""
    given = read_job_file(Path(job_file)) if job_file is not None else {}
    given |= {key: value for key, value in {**options, "name": name}.items() if value is not None}
    return given.pop("name", None), check_settings(given)


def run_job(
    job_file: FilePath | None,
    name: str | None,
    options: Mapping[str, Any],
    *,
    device: str,
    workers: int | None,
    progress: bool,
) -> Status:
    """Run a job here until it is done, or raise JobError saying why it stopped."""
    from greenview.tasks.context import Context
    from greenview.tasks.prepare import check_name, prepare_job

    with _settings(job_file, name, options) as (given_name, settings):
        name = check_name(given_name)
        settings, models = _checked_for_start(settings)
        context = Context(open_database(create=True), device)
        if settings.provider:
            context.client(settings.provider)
        context.load_model(models["greenery"])
        job = prepare_job(context.database, name, settings, models, "local")
    _log_notes(job)
    return _finished(name) if job.state == "done" else _work_here(context, job, workers, progress)


def open_cluster_database() -> Database:
    if database_at(database_url()).embedded:
        raise InputError(
            "The cluster needs PostgreSQL: set GREENVIEW_DATABASE_URL to "
            "postgresql://USER:PASSWORD@HOST/NAME. `greenview run` needs no server."
        )
    return open_database(create=True)


@contextmanager
def _settings(
    job_file: FilePath | None, name: str | None, options: Mapping[str, Any]
) -> Iterator[tuple[object, JobSettings]]:
    """A job reads its districts, points and list of photos only as it is prepared."""
    with frames_as_files(options) as given:
        yield gather_settings(job_file, name, given)


def _estimate(settings: JobSettings, price: float | None) -> Estimate:
    plan = plan_job(settings, environment.data_folder() / "cache")
    source = source_of(settings)
    points = int((~plan.points.outside).sum()) if settings.provider else 0
    images = source.count_images(points)
    notes = list(plan.notes)
    if settings.max_images is not None and settings.max_images < images:
        notes.append(f"The job will pause if it reaches --max-images {settings.max_images:,}.")
    return Estimate(
        districts=len(plan.districts),
        points=points,
        images=images,
        cost_usd=round(source.cost_usd(images, price), 2),
        disk_bytes=source.stored_bytes(images) + images * _DATABASE_BYTES_PER_IMAGE,
        notes=notes,
    )


def _checked_for_start(settings: JobSettings) -> tuple[JobSettings, dict[str, ModelFolder]]:
    source_of(settings).check_start(settings)
    models = {}
    for task, option in MODEL_OPTIONS.items():
        name = getattr(settings, option)
        if name is None or (task == "depth" and not settings.depth):
            continue
        models[task] = model = open_model(name, task)
        # The job may be resumed from another folder, or after a hub model has changed.
        settings = settings.model_copy(update={option: model.name})
    if settings.camera_height:
        from greenview.models.depth.contract import COMPACT

        if models["depth"].kind != COMPACT:
            raise InputError("--camera-height has no effect on this --depth-model. Leave it out.")
    return settings, models


def _log_notes(job: Job) -> None:
    for note in job.notes:
        log.info("%s", note)


def _restart(
    database: Database, job: Job, *, wait: bool, device: str, workers: int | None, progress: bool
) -> Status:
    from greenview.tasks.context import Context

    context = Context(database, device)
    if job.runner == "local":
        context.check_serves(job)
    with database.write() as connection:
        work.free_job(connection, job.id, claims_too=job.runner == "local")
        jobs.restart_job(connection, job.id)
    if job.runner == "local":
        return _work_here(context, job, workers, progress)
    return _wait_for(database, job, progress) if wait else status(job.name)


def _work_here(context: "Context", job: Job, workers: int | None, progress: bool) -> Status:
    from greenview.workers.local import run_here

    try:
        with showing_progress(context.database, job, shown=progress) as tick:
            run_here(context, job, workers, tick)
    except KeyboardInterrupt:
        log.warning("Stopped. Go on with `greenview resume %s`.", shlex.quote(job.name))
        raise
    return _finished(job.name)


def _wait_for(database: Database, job: Job, progress: bool) -> Status:
    told: set[str] = set()
    with showing_progress(database, job, shown=progress) as tick:
        while True:
            try:
                with database.read() as connection:
                    state, reasons = condition(connection, jobs.get_job(connection, job.name))
                    if state not in ("running", "paused") or jobs.at_standstill(connection, job.id):
                        break
                tick()
            except DatabaseUnavailableError as error:
                reasons = [str(error)]
            for reason in reasons:
                if reason not in told:
                    log.warning("%s", reason)
            told = set(reasons)
            time.sleep(_POLL_S)
    return _finished(job.name)


def _finished(name: str) -> Status:
    report = status(name)
    if report.state != "done":
        verb = "has" if report.state == "failed" else "is"
        raise JobError(" ".join([f'The job "{name}" {verb} {report.state}.', *report.waiting]))
    return report
