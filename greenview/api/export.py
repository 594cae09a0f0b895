"""Writing a job's results to a file."""

from pathlib import Path

from greenview.api.results import open_for_reading
from greenview.errors import InputError
from greenview.levels import Level
from greenview.options import FilePath
from greenview.reporting.destination import check_destination, replacing
from greenview.reporting.rows import level_rows
from greenview.reporting.text import write_csv


def export(name: str, file: FilePath, *, level: Level = "district") -> Path:
    """Write what is scored so far, in the format that the file's suffix names."""
    if Path(file).suffix.lower() != ".csv":
        raise InputError("The file's name must end in .csv.")
    database, job = open_for_reading(name)
    path = check_destination(file, job)
    with database.read() as connection, replacing(path) as draft:
        write_csv(level_rows(connection, job, level), draft)
    return path
