"""Putting a finished file in place, so that a failure leaves the earlier one as it was."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import Connection

from greenview.db.database import open_database
from greenview.db.jobs import Job, list_jobs
from greenview.db.results import photos_named
from greenview.errors import InputError
from greenview.options import FilePath, flag


def check_destination(file: FilePath) -> Path:
    """Give the path to write, or say why results must not go there."""
    # A link stays a link, and what it points to is replaced.
    path = Path(os.path.realpath(Path(file).expanduser()))
    with _explaining(path):
        if not path.parent.is_dir():
            raise InputError(f"Cannot write {path}: there is no folder {path.parent}.")
        if path.is_dir():
            raise InputError(f"Cannot write {path}: it is a folder.")
        if path.exists():
            _refuse_inputs(path)
        if any(Path(f"{path}-{log}").exists() for log in ("wal", "journal")):
            # SQLite would apply the old GeoPackage's log to the new one.
            raise InputError(f"Close {path} in the program that has it open, such as QGIS.")
    return path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a path to write to, in a folder of its own. On success the file moves to `path`.

    The draft of a GeoPackage starts as a copy, since the user may keep other layers in it.
    """
    # On Windows, a file from `tempfile`'s private folder would stay private after the move.
    folder = path.parent / f".greenview-{secrets.token_hex(6)}"
    with _explaining(path):
        folder.mkdir()
        try:
            draft = folder / path.name
            if _is_database(path):
                shutil.copyfile(path, draft)
            yield draft
            if path.exists():
                shutil.copymode(path, draft)
            draft.replace(path)
        finally:
            shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def _explaining(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        locked = isinstance(error, PermissionError) and os.name == "nt"
        advice = " Close it in any program that has it open." if locked else ""
        raise InputError(f"Cannot write {path}: {error.strerror or error}.{advice}") from None


def _is_database(path: Path) -> bool:
    if path.suffix.lower() != ".gpkg" or not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(6) == b"SQLite"


def _refuse_inputs(path: Path) -> None:
    with open_database().read() as connection:
        for job in list_jobs(connection):
            if option := _input_at(connection, path, job):
                raise InputError(
                    f'{path} belongs to the {flag(option)} of the job "{job.name}". '
                    "Write elsewhere."
                )


def _input_at(connection: Connection, path: Path, job: Job) -> str | None:
    """The option through which the job reads this file."""
    # These load OpenCV, which takes longer than writing a small export to a new file.
    from greenview.imagery.files import is_photo_name
    from greenview.settings import FILE_OPTIONS, JobSettings, file_and_layer
    from greenview.sources.downloads import reader_of
    from greenview.sources.registry import own_photos_of

    settings = JobSettings.model_validate(job.settings)
    for option, value in settings:
        if isinstance(value, Path):
            given, _ = file_and_layer(value)
            if _same(path, given) or (option in FILE_OPTIONS and path.is_relative_to(given)):
                return option
    if settings.provider:
        return None
    source = own_photos_of(settings)
    inside = settings.source_is_folder and path.is_relative_to(source.root)
    if inside and path.suffix.lower() == ".csv" and reader_of(path):
        return "source"
    # A photo folder's other files are listed too, and may be earlier exports.
    photos = photos_named(connection, job, path.name) if is_photo_name(path.name) else ()
    own = [source.path, *(source.root / photo for photo in photos)]
    return "source" if any(_same(path, each) for each in own) else None


def _same(path: Path, other: Path) -> bool:
    # Another job's files may lie where this user may not look.
    return os.path.exists(other) and path.samefile(other)  # noqa: PTH110
