"""A job's results as GeoDataFrames."""

import logging
from typing import TYPE_CHECKING, Unpack

from greenview.api.current import open_results
from greenview.db.database import Database
from greenview.db.jobs import Job
from greenview.levels import Level
from greenview.options import FilePath, JobOptions
from greenview.reporting.rows import level_rows

if TYPE_CHECKING:
    from geopandas import GeoDataFrame

log = logging.getLogger(__name__)


def run(
    job_file: FilePath | None = None,
    *,
    name: str | None = None,
    device: str = "cpu",
    workers: int | None = None,
    progress: bool = True,
    **options: Unpack[JobOptions],
) -> "GeoDataFrame":
    """Run a job on this machine, with no servers, and give its districts."""
    from greenview.api.control import run_job

    done = run_job(job_file, name, options, device=device, workers=workers, progress=progress)
    return districts(done.name)


def districts(name: str) -> "GeoDataFrame":
    """One row per district, in WGS 84. GVI, sky and building are percentages."""
    return results(name)


def results(name: str, *, level: Level = "district") -> "GeoDataFrame":
    """The rows that `export` writes, in WGS 84. docs/results.md describes the columns."""
    from greenview.reporting.frames import to_frame

    database, job = open_for_reading(name)
    with database.read() as connection:
        return to_frame(level_rows(connection, job, level, shapes=True))


def open_for_reading(name: str) -> tuple[Database, Job]:
    """Open a job's results, and warn if more are to come."""
    database, job = open_results(name)
    if job.state != "done":
        log.warning('The job "%s" is not finished: these figures are of what is scored.', name)
    return database, job
