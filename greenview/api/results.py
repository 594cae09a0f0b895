"""A job's results: as GeoDataFrames, compared with another job's, and written to a file.

What loads NumPy is imported where it is used, so that `greenview districts` starts at once.
"""

import logging
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from sqlalchemy import Connection

from greenview.db import jobs
from greenview.db import results as result_rows
from greenview.db.database import Database, open_database
from greenview.db.jobs import Job
from greenview.db.results import Rows
from greenview.errors import InputError
from greenview.measures import ComparedLevel
from greenview.options import FilePath, Level
from greenview.reporting.rows import check_level, level_rows

if TYPE_CHECKING:
    from geopandas import GeoDataFrame

    from greenview.reporting.comparison import Comparison


log = logging.getLogger(__name__)


def districts(name: str) -> "GeoDataFrame":
    """Give each district's Green View Index, with its interval.

    Args:
        name: The job's name.

    Returns:
        A GeoDataFrame in WGS 84 with a row for each district. `gvi`, `sky` and `building` are
        percentages of the view, `gvi_low` and `gvi_high` bound the 95% interval, and `sufficient`
        says whether there are enough captures to rely on. What is missing is NaN, never 0.
    """
    return results(name)


def results(name: str, *, level: Level = "district") -> "GeoDataFrame":
    """Give a job's results at any level, as far as it is scored.

    Args:
        name: The job's name.
        level: What one row is: a district, group, street, point, capture or view.

    Returns:
        A GeoDataFrame in WGS 84 with the rows and columns that `export` writes. Shares of the
        view are percentages, and distances are in metres.
    """
    from greenview.reporting.frames import to_frame

    database, job = open_for_reading(name)
    with database.read() as connection:
        return to_frame(level_rows(connection, job, level, shapes=True))


def compare(
    a: str,
    b: str,
    *,
    level: ComparedLevel = "district",
    out: FilePath | None = None,
    show_points: bool = False,
) -> "GeoDataFrame":
    """Give the change from one job to another, in each district or street or at each point.

    Only places that both jobs saw, in one season and with one kind of camera, count.

    Args:
        a: The name of the earlier job.
        b: The name of the later job.
        level: What one row is: a district, street or point.
        out: A file to write the rows to as well, in any format of `export`, or an .html file for
            a report with a map of the change.
        show_points: The jobs' `points` are public, so the report may map them. Without this, the
            report of such jobs shows nothing smaller than the whole study area.

    Returns:
        A GeoDataFrame in WGS 84. `change` is `b` minus `a` in percentage points of GVI, and
        `change_low` and `change_high` bound its 95% interval. `attrs["city"]` holds the figures of
        all the rows together.
    """
    from greenview.reporting.frames import to_frame

    found = comparison(a, b, level, out, show_points=show_points)
    frame = to_frame(found.rows(shapes=True))
    frame.attrs["city"] = found.city
    return frame


def export(name: str, file: FilePath, *, level: Level = "district") -> Path:
    """Write what is scored so far as a table, a map layer or a map to print.

    Args:
        name: The job's name.
        file: A .csv, .xlsx, .geojson, .gpkg, .parquet or .png file. An earlier one is replaced only
            once the new one is complete. A GeoPackage keeps its other layers.
        level: What one row is: a district, group, street, point, capture or view.

    Returns:
        The path of the file.
    """
    write = _writer_of(file)
    database, job = open_for_reading(name)
    with database.read() as connection:
        check_level(connection, job, level)
        if write is _xlsx:
            _check_sheet(level, partial(result_rows.exceeds, connection, job, level))
        # A capture's views stand in one spot, and on a map the last would hide the others.
        level = "capture" if (write, level) == (_png, "view") else level
        rows = partial(level_rows, connection, job, level)
        return _write(write, _Output(connection, [job], level, level, rows), file)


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


def open_for_reading(name: str) -> tuple[Database, Job]:
    """Open a job's results, and warn if more are to come."""
    database, job = open_results(name)
    if job.state != "done":
        log.warning('The job "%s" is not finished: these figures are of what is scored.', name)
    return database, job


def is_page(file: FilePath) -> bool:
    return Path(file).suffix.lower() in (".html", ".htm")


def comparison(
    a: str, b: str, level: ComparedLevel, out: FilePath | None, *, show_points: bool
) -> "Comparison":
    """Compare two jobs, say what was left out, and write the rows if `out` names a file."""
    from greenview.reporting.comparison import compare_jobs

    write = None if out is None or is_page(out) else _writer_of(out)
    (database, first), (_, second) = open_for_reading(a), open_for_reading(b)
    with database.read() as connection:
        compared = cache(partial(compare_jobs, connection, first, second))
        found = compared(level)
        if write is _xlsx:
            _check_sheet(level, lambda most: len(found.shapes) > most)
        if write and out is not None:
            # Its own name keeps it from replacing a layer that `export` wrote.
            output = _Output(connection, [first, second], level, f"{level}_change", found.rows)
            _write(write, output, out)
        elif out is not None:
            from greenview.reporting.report.change import write_change

            write_change([first, second], compared, level, out, show_points=show_points)
    for note in found.notes:
        log.warning("%s", note)
    return found


class _Output(NamedTuple):
    """The rows of one job or of a comparison, and the name of their sheet or layer."""

    connection: Connection
    jobs: Sequence[Job]
    level: Level
    name: str
    rows: Callable[..., Rows]


_Writer = Callable[[_Output, Path], None]


def _writer_of(file: FilePath) -> _Writer:
    if write := _WRITERS.get(Path(file).suffix.lower()):
        return write
    raise InputError(
        f"Cannot tell the format of {file}. End its name in one of {', '.join(_WRITERS)}; "
        "`greenview report` writes .html."
    )


def _write(write: _Writer, output: _Output, file: FilePath) -> Path:
    from greenview.reporting.destination import check_destination, replacing

    path = check_destination(file)
    with replacing(path) as draft:
        write(output, draft)
    return path


# Each writer loads its own libraries, which take longer than a small export does.


def _csv(output: _Output, file: Path) -> None:
    from greenview.reporting.tables import write_csv

    write_csv(output.rows(), file)


def _check_sheet(level: Level, exceeds: Callable[[int], bool]) -> None:
    from greenview.reporting.tables import MAX_ROWS

    if exceeds(MAX_ROWS):
        raise InputError(
            f"There are more {level}s than the {MAX_ROWS:,} rows of an Excel sheet. "
            "Export a .csv or .gpkg, or a coarser --level."
        )


def _xlsx(output: _Output, file: Path) -> None:
    from greenview.reporting.tables import write_xlsx

    write_xlsx(output.rows(), file, output.name)


def _geojson(output: _Output, file: Path) -> None:
    from greenview.reporting.layers import write_geojson

    write_geojson(output.rows(shapes=True), file)


def _geopackage(output: _Output, file: Path) -> None:
    from greenview.reporting.geopackage import write_geopackage

    write_geopackage(output.rows(shapes=True), file, output.level, output.name)


def _geoparquet(output: _Output, file: Path) -> None:
    from greenview.reporting.layers import write_geoparquet

    write_geoparquet(output.rows(shapes=True), file)


def _png(output: _Output, file: Path) -> None:
    from greenview.reporting.layers import district_outlines
    from greenview.reporting.printed_map import write_map

    outlines = district_outlines(output.connection, output.jobs[0])
    rows = output.rows(shapes=output.level not in ("point", "capture"))
    write_map(rows, file, output.level, output.jobs, outlines)


_WRITERS: dict[str, _Writer] = {
    ".csv": _csv,
    ".xlsx": _xlsx,
    ".geojson": _geojson,
    ".gpkg": _geopackage,
    ".parquet": _geoparquet,
    ".geoparquet": _geoparquet,
    ".png": _png,
}
