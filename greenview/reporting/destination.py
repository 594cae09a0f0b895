"""Putting a finished file in place, so that a failure leaves the earlier one as it was."""

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from greenview.db.jobs import Job
from greenview.errors import InputError
from greenview.options import FilePath
from greenview.settings import JobSettings
from greenview.sources.registry import own_photos_of


def check_destination(file: FilePath, job: Job, photos: Iterable[str] = ()) -> Path:
    """Give the path to write, or say why the job's results must not go there.

    `photos` are the paths, under the job's source, that the file might be.
    """
    # A link stays a link, and what it points to is replaced.
    path = Path(os.path.realpath(Path(file).expanduser()))
    with _explaining(path):
        if not path.parent.is_dir():
            raise InputError(f"Cannot write {path}: there is no folder {path.parent}.")
        if path.is_dir():
            raise InputError(f"Cannot write {path}: it is a folder.")
        if Path(f"{path}-wal").exists():
            # SQLite would apply the old GeoPackage's log to the new one.
            raise InputError(f"Close {path} in the program that has it open, such as QGIS.")
        if path.exists() and (option := _input_at(path, job, photos)):
            raise InputError(
                f'{path} belongs to the --{option} of the job "{job.name}". Write elsewhere.'
            )
    return path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a path to write to, in a folder of its own. On success the file moves to `path`."""
    # On Windows, a file from `tempfile`'s private folder would stay private after the move.
    folder = path.parent / f".greenview-{secrets.token_hex(6)}"
    with _explaining(path):
        folder.mkdir()
        try:
            draft = folder / path.name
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


def _input_at(path: Path, job: Job, photos: Iterable[str]) -> str | None:
    """The option through which the job reads this file."""
    for option in job.input_hashes:
        given = Path(job.settings[option])
        if _same(path, given) or path.is_relative_to(given):
            return option
    settings = JobSettings.model_validate(job.settings)
    if settings.provider:
        return None
    source = own_photos_of(settings)
    own = [source.path, *(source.root / photo for photo in photos)]
    return "source" if any(_same(path, each) for each in own) else None


def _same(path: Path, other: Path) -> bool:
    return other.exists() and path.samefile(other)
