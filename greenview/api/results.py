"""A job's results: as GeoDataFrames, compared with another job's, and written to a file."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from sqlalchemy import Connection

from greenview.db import jobs
from greenview.db import results as result_rows
from greenview.db.database import Database, open_database
from greenview.db.jobs import Job
from greenview.errors import InputError
from greenview.options import FilePath, JobOptions, Level
from greenview.reporting.comparison import Comparison, compare_jobs
from greenview.reporting.destination import check_destination, replacing
from greenview.reporting.rows import check_level, level_rows

if TYPE_CHECKING:
    from geopandas import GeoDataFrame


def open_results(name: str) -> tuple[Database, Job]:
    """Find a job and bring its figures up to what is scored so far."""
    database = open_database()
    with database.read() as connection:
        job = jobs.get_job(connection, name)
        current = jobs.summarised_revision(connection, job.id) >= job.revision
    if not current:
        from greenview.tasks.aggregate import summarise_job

        summarise_job(database, job)
    return database, job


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
    from greenview.api.jobs import run_job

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


def compare(a: str, b: str) -> "GeoDataFrame":
    """Each district's change from job `a` to job `b` in points of GVI, in WGS 84.

    Only places that both jobs saw, in one season and with one kind of camera, count.
    `attrs["city"]` holds the figures of all districts together.
    """
    from greenview.reporting.frames import to_frame

    found = comparison(a, b, shapes=True)
    frame = to_frame(found.districts)
    frame.attrs["city"] = found.city
    return frame


def comparison(a: str, b: str, *, shapes: bool) -> Comparison:
    """Compare two jobs, and say what was left out."""
    (database, first), (_, second) = open_for_reading(a), open_for_reading(b)
    with database.read() as connection:
        found = compare_jobs(connection, first, second, shapes=shapes)
    for note in found.notes:
        log.warning("%s", note)
    return found


def export(name: str, file: FilePath, *, level: Level = "district") -> Path:
    """Write what is scored so far, in the format that the file's suffix names. Gives its path.

    The suffixes are .csv, .xlsx, .geojson, .gpkg and .png. An earlier file is replaced only once
    the new one is complete.
    """
    write = _WRITERS.get(Path(file).suffix.lower())
    if write is None:
        raise InputError(
            f"Cannot tell the format of {file}. End its name in one of {', '.join(_WRITERS)}; "
            "`greenview report` writes .html."
        )
    database, job = open_for_reading(name)
    with database.read() as connection:
        check_level(connection, job, level)
        # A photo folder's other files are listed too, and may be earlier exports.
        photos = result_rows.photos_named(connection, job, Path(file).name) if write is _png else ()
        path = check_destination(file, job, photos)
        with replacing(path) as draft:
            write(connection, job, level, draft)
    return path


# Each loads its own libraries, which take longer than a small export does.


def _csv(connection: Connection, job: Job, level: Level, file: Path) -> None:
    from greenview.reporting.tables import write_csv

    write_csv(level_rows(connection, job, level), file)


def _xlsx(connection: Connection, job: Job, level: Level, file: Path) -> None:
    from greenview.reporting.tables import MAX_ROWS, write_xlsx

    if result_rows.exceeds(connection, job, level, MAX_ROWS):
        raise InputError(
            f'The job "{job.name}" has more {level}s than the {MAX_ROWS:,} rows of an Excel '
            "sheet. Export a .csv or .gpkg, or a coarser --level."
        )
    write_xlsx(level_rows(connection, job, level), file, level)


def _geojson(connection: Connection, job: Job, level: Level, file: Path) -> None:
    from greenview.reporting.layers import write_geojson

    write_geojson(level_rows(connection, job, level, shapes=True), file)


def _geopackage(connection: Connection, job: Job, level: Level, file: Path) -> None:
    from greenview.reporting.layers import write_geopackage

    write_geopackage(level_rows(connection, job, level, shapes=True), file, level)


def _png(connection: Connection, job: Job, level: Level, file: Path) -> None:
    from greenview.reporting.layers import district_outlines
    from greenview.reporting.printed_map import write_map

    # A capture's views stand in one spot, and the last would hide the others.
    level = "capture" if level == "view" else level
    outlines = district_outlines(connection, job)
    rows = level_rows(connection, job, level, shapes=level not in ("point", "capture"))
    write_map(rows, file, level, job, outlines)


_WRITERS: dict[str, Callable[[Connection, Job, Level, Path], None]] = {
    ".csv": _csv,
    ".xlsx": _xlsx,
    ".geojson": _geojson,
    ".gpkg": _geopackage,
    ".png": _png,
}
