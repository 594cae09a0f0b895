"""Putting a finished file in place, so that a failure leaves the earlier one as it was."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from greenview.db.jobs import Job
from greenview.errors import InputError
from greenview.options import FilePath


def check_destination(file: FilePath, job: Job) -> Path:
    """Give the path to write, or say why the job's results must not go there."""
    # A link stays a link, and what it points to is replaced.
    path = Path(os.path.realpath(Path(file).expanduser()))
    with _explaining(path):
        if not path.parent.is_dir():
            raise InputError(f"Cannot write {path}: there is no folder {path.parent}.")
        if path.is_dir():
            raise InputError(f"Cannot write {path}: it is a folder.")
        if option := _input_at(path, job):
            raise InputError(
                f'{path} belongs to the --{option} of the job "{job.name}". Write elsewhere.'
            )
    return path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a path to write to, in a folder of its own. On success the file moves to `path`."""
    with _explaining(path), TemporaryDirectory(prefix=".greenview-", dir=path.parent) as folder:
        draft = Path(folder) / path.name
        yield draft
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)


@contextmanager
def _explaining(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        locked = isinstance(error, PermissionError) and os.name == "nt"
        advice = " Close it in any program that has it open." if locked else ""
        raise InputError(f"Cannot write {path}: {error.strerror or error}.{advice}") from None


def _input_at(path: Path, job: Job) -> str | None:
    """The option that names this file, or a data set's folder that holds it."""
    if not path.exists():
        return None
    for option in ("source", *job.input_hashes):
        given = Path(job.settings[option])
        if given.is_absolute() and given.exists():
            inside = option != "source" and path.is_relative_to(given)
            if inside or path.samefile(given):
                return option
    return None
