"""What aggregation and comparison read, as arrays, and what aggregation writes."""

import json
from collections.abc import Iterable, Mapping, Sequence
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import (
    Connection,
    Select,
    Table,
    and_,
    delete,
    func,
    select,
    update,
)

from greenview.db.schema import (
    ahead_results,
    area_results,
    buffer_results,
    captures,
    home_results,
    images,
    points,
    street_results,
    summaries,
    views,
)
from greenview.db.statements import insert_many, stream, update_many
from greenview.db.views import COUNTED
from greenview.states import State

Arrays = dict[str, NDArray[Any]]
Columns = Mapping[str, Iterable[Any]]

# What is read of every capture, with its type in NumPy.
_TYPES = {
    "id": np.int64,
    "latitude": float,
    "longitude": float,
    "gvi": float,
    "views": np.int64,
    "panorama": bool,
    "taken": "datetime64[D]",
    "fingerprint": np.int64,
    "fov_deg": float,
    "aspect": float,
    "device": object,
    "partial": bool,
}
_SET_ASIDE = ("verdict", "verdict_reason", "replaced")


class SetAside(NamedTuple):
    """Why a scored capture does not count. `replaced` says that a twin beside it does."""

    state: str | None = None
    reason: str | None = None
    replaced: bool | None = None


def read_arrays(connection: Connection, query: Select[Any], types: Sequence[Any]) -> Arrays:
    parts = [[np.empty(0, kind)] for kind in types]
    for rows in stream(connection, query):
        for part, values, kind in zip(parts, zip(*rows, strict=True), types, strict=True):
            part.append(np.array(values, kind))
    return dict(zip(query.selected_columns.keys(), map(np.concatenate, parts), strict=True))


def scored_captures(
    connection: Connection, job_id: int, measures: Sequence[str], *, with_keys: bool
) -> Arrays:
    """In key order, which is the same however the captures arrived. NULL becomes NaN or NaT."""
    objects = ("signature", "key") if with_keys else ("signature",)
    types = _TYPES | dict.fromkeys(measures, float) | dict.fromkeys(objects, object)
    query = select(*captures.c[*types]).order_by(captures.c.key)
    query = query.where(captures.c.job_id == job_id, captures.c.state == State.SCORED)
    return read_arrays(connection, query, [*types.values()])


def sampled_points(connection: Connection, job_id: int) -> Arrays:
    """Each point's position and the id of its capture, or -1."""
    its_capture = and_(captures.c.job_id == job_id, captures.c.key == points.c.capture_key)
    query = (
        select(points.c.latitude, points.c.longitude, func.coalesce(captures.c.id, -1).label("id"))
        .outerjoin_from(points, captures, its_capture)
        .where(points.c.job_id == job_id, points.c.state.is_distinct_from(State.OUTSIDE))
        .order_by(points.c.position)
    )
    return read_arrays(connection, query, (float, float, np.int64))


def counted_captures(connection: Connection, job_id: int, *, at_points: bool = False) -> Arrays:
    """The captures that count, in key order. Points also count those that --spacing thins out."""
    counts = COUNTED | (captures.c.verdict == State.FILTERED) if at_points else COUNTED
    query = select(*captures.c[*_TYPES, "heading_deg"]).where(captures.c.job_id == job_id, counts)
    return read_arrays(connection, query.order_by(captures.c.key), [*_TYPES.values(), float])


def runtimes(connection: Connection, job_id: int) -> set[str]:
    """What scored the job's captures, going by the first view of each."""
    query = (
        select(views.c.runtime)
        .join_from(captures, images)
        .join(views, views.c.result == images.c.result)
        .where(captures.c.job_id == job_id, COUNTED, images.c.position == 0)
    )
    return set(connection.scalars(query.where(views.c.position == 0).distinct()))


def keys_of_captures(connection: Connection, ids: Sequence[int]) -> dict[int, str]:
    query = select(captures.c.id, captures.c.key).where(captures.c.id.in_(ids))
    return {row.id: row.key for row in connection.execute(query)}


def begin_summary(connection: Connection, job_id: int, revision: int) -> bool:
    """Lock the job's summary and clear it, unless it is already as recent as `revision`."""
    older = and_(summaries.c.job_id == job_id, summaries.c.revision < revision)
    if not connection.execute(update(summaries).where(older).values(revision=revision)).rowcount:
        return False
    for table in (ahead_results, area_results, street_results, home_results, buffer_results):
        connection.execute(delete(table).where(table.c.job_id == job_id))
    return True


def write_set_aside(connection: Connection, job_id: int, set_aside: Mapping[int, SetAside]) -> None:
    """Change only the rows that differ, since most stay the same from one time to the next."""
    query = select(captures.c.id, *captures.c[*_SET_ASIDE])
    query = query.where(captures.c.job_id == job_id, captures.c.verdict.is_not(None))
    changes = dict(set_aside)
    for rows in stream(connection, query):
        for capture_id, *stored in rows:
            if changes.setdefault(capture_id, SetAside()) == SetAside(*stored):
                del changes[capture_id]
    changed = ((*change, capture_id) for capture_id, change in sorted(changes.items()))
    update_many(connection, captures, _SET_ASIDE, changed)


def add_areas(
    connection: Connection, job_id: int, level: str, keys: Sequence[str], figures: Columns
) -> None:
    columns = {name: values for name, values in figures.items() if name != "id"}
    columns["months"] = map(json.dumps, figures["months"])
    _add(connection, area_results, job_id, {"level": repeat(level), "key": keys, **columns})


def add_streets(connection: Connection, job_id: int, count: int, figures: Columns) -> None:
    _add(connection, street_results, job_id, {"position": range(count), **figures})


def add_homes(connection: Connection, job_id: int, count: int, figures: Columns) -> None:
    _add(connection, home_results, job_id, {"position": range(count), **figures})


def add_buffers(connection: Connection, job_id: int, figures: Columns) -> None:
    _add(connection, buffer_results, job_id, figures)


def _add(connection: Connection, table: Table, job_id: int, columns: Columns) -> None:
    rows = ((job_id, *row) for row in zip(*columns.values(), strict=False))
    insert_many(connection, table, ("job_id", *columns), rows)
