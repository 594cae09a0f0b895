"""Writing a job's results to a file."""

from collections.abc import Callable
from pathlib import Path

from sqlalchemy import Connection

from greenview.api.results import open_for_reading
from greenview.db import results
from greenview.db.jobs import Job
from greenview.errors import InputError
from greenview.levels import Level
from greenview.options import FilePath
from greenview.reporting.destination import check_destination, replacing
from greenview.reporting.rows import check_level, level_rows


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
        photos = results.photos_named(connection, job, Path(file).name) if write is _png else ()
        path = check_destination(file, job, photos)
        with replacing(path) as draft:
            write(connection, job, level, draft)
    return path


# Each loads its own libraries, which take longer than a small export does.


def _csv(connection: Connection, job: Job, level: Level, file: Path) -> None:
    from greenview.reporting.text import write_csv

    write_csv(level_rows(connection, job, level), file)


def _xlsx(connection: Connection, job: Job, level: Level, file: Path) -> None:
    from greenview.reporting.workbook import MAX_ROWS, write_xlsx

    if results.exceeds(connection, job, level, MAX_ROWS):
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
    from greenview.reporting.printed_map import write_map
    from greenview.reporting.shapes import district_outlines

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
