"""The rows that every format is written from."""

from collections.abc import Sequence
from typing import Any, get_args

from sqlalchemy import Connection

from greenview.db.jobs import Job
from greenview.db.results import Batch, Rows, has_level, own_columns, read_level
from greenview.errors import InputError, JobError
from greenview.measures import MEASURES
from greenview.options import Level

# A centimetre on the ground.
DEGREE_DECIMALS = 7
# Finer than any measure's error, and coarse enough to hide the order in which a sum was taken.
DECIMALS = 3
# Fractions run from 0 to 1, not to 100.
FRACTION_DECIMALS = DECIMALS + 2
_FRACTIONS = tuple(measure.name for measure in MEASURES if measure.unit == "0-1")

_HOW_TO_GET = {
    "street": "Run it with --streets or --place.",
    "point": "Your own photos are at --level capture; --points adds places of your choice.",
}


def check_level(connection: Connection, job: Job, level: Level) -> None:
    if level not in get_args(Level):
        raise InputError(f'There is no level "{level}". Choose {", ".join(get_args(Level))}.')
    if not has_level(connection, job, level):
        raise JobError(f'The job "{job.name}" has no {level}s. {_HOW_TO_GET[level]}')


def level_rows(connection: Connection, job: Job, level: Level, *, shapes: bool = False) -> Rows:
    """A level's rounded rows. With `shapes`, a last column `geometry` holds Shapely geometries."""
    check_level(connection, job, level)
    rows = rounded(read_level(connection, job, level, shapes=shapes))
    if level == "point":
        rows = _with_own_columns(rows, own_columns(connection, job))
    if not shapes:
        return rows
    from greenview.reporting.layers import with_shapes

    return with_shapes(connection, job, level, rows)


def _with_own_columns(rows: Rows, columns: Sequence[tuple[str, dict[str, Any]]]) -> Rows:
    """Add the user's columns at the end. One whose name is taken gets a number after it."""
    # A GeoPackage tells no capitals apart, and has columns of its own.
    taken = {name.lower() for name in (*rows.kinds, "geometry", "geom", "fid")}
    written = {name.lower() for name, _ in columns}
    named = {}
    for given, cells in columns:
        stem = given or "column"
        name, number = stem, 1
        while name.lower() in taken or (name != given and name.lower() in written):
            number += 1
            name = f"{stem}_{number}"
        taken.add(name.lower())
        named[name] = cells

    def extended(batch: Batch) -> Batch:
        return batch | {name: list(map(cells.get, batch["point"])) for name, cells in named.items()}

    kinds = {name: type(next(iter(cells.values()), "")) for name, cells in named.items()}
    return Rows(rows.kinds | kinds, map(extended, rows.batches))


def rounded(rows: Rows) -> Rows:
    def round_batch(batch: Batch) -> Batch:
        measures = (name for name, kind in rows.kinds.items() if kind is float)
        return batch | {name: _round(name, batch[name]) for name in measures}

    return Rows(rows.kinds, map(round_batch, rows.batches))


def _decimals(name: str) -> int:
    if name in ("latitude", "longitude"):
        return DEGREE_DECIMALS
    # A buffer's columns end in its radius.
    return FRACTION_DECIMALS if name.startswith(_FRACTIONS) else DECIMALS


def _round(name: str, values: Sequence[float | None]) -> list[float | None]:
    scale = 10 ** _decimals(name)
    # Several times as fast as round(value, digits), and it never gives -0.0.
    return [None if value is None else round(value * scale) / scale for value in values]
