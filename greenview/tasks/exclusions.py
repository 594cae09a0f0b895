"""The captures that the user has found bad, and names in the file of `--exclude`."""

import logging
from contextlib import suppress
from pathlib import Path

from sqlalchemy import Connection

from greenview.db.basis import find_excluded, replace_exclusions
from greenview.errors import InputError
from greenview.geo.features import a_few
from greenview.settings import JobSettings
from greenview.sources.registry import own_photos_of
from greenview.tables import Column, Table, file_path
from greenview.tables.cells import simplify
from greenview.tables.workbook import WORKBOOK_SUFFIXES, sheet_names, sheet_rows

log = logging.getLogger(__name__)

_COLUMNS = (
    Column("capture", file_path, ("capture id",), required=False),
    Column("image", file_path, ("path", "file path", "file", "file name", "photo"), required=False),
)


def apply_exclusions(connection: Connection, job_id: int, settings: JobSettings) -> None:
    """Make the file's names the job's, in place of any that it had."""
    names = _read_names(settings.exclude) if settings.exclude else set()
    if settings.provider is None:
        root = own_photos_of(settings).root
        names = {_as_listed(name, root) for name in names}
    replace_exclusions(connection, job_id, names)
    # A provider's captures may be yet to come.
    if settings.provider or not names:
        return
    found, unknown = find_excluded(connection, job_id)
    if not found:
        raise InputError(
            f"{settings.exclude} names no capture of this job: {a_few(unknown)}. Give each "
            "as the column `capture` or `image` of `greenview export` has it."
        )
    if unknown:
        log.warning("%s also names what is not in this job: %s", settings.exclude, a_few(unknown))


def _read_names(path: Path) -> set[str]:
    """From a table such as an export, or from a bare list with a name on each line."""
    table = Table(path, _COLUMNS)
    if table.places != [None, None]:
        names = {capture or image for _, (capture, image), _ in table} - {None}
    else:
        names = {line.replace("\\", "/").strip(' \t"') for line in _lines(path) if simplify(line)}
    # An export guards a name that a spreadsheet would take for a formula.
    return {name.removeprefix("'") if name[1:2] in "=+-@" else name for name in names}


def _lines(path: Path) -> list[str]:
    if path.suffix.lower() not in WORKBOOK_SUFFIXES:
        return path.read_text("utf-8-sig", "replace").splitlines()
    rows = (row for sheet in sheet_names(path) for _, row in sheet_rows(path, sheet))
    return [cell for row in rows for cell in row[:1]]


def _as_listed(name: str, root: Path) -> str:
    """A folder's photos are named from that folder, but a shell lists them from another."""
    with suppress(OSError, ValueError):
        if not (root / name).exists() or Path(name).is_absolute():
            return Path(name).resolve(strict=True).relative_to(root).as_posix()
    return name
