"""What puts a job's captures on one basis: their windows ahead, and those that must not count."""

from collections import Counter
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
from sqlalchemy import Connection, delete, select

from greenview.db.schema import ahead_results, captures, exclusions, images, views
from greenview.db.statements import insert_many, stream
from greenview.db.summaries import Arrays
from greenview.geo.features import Floats, Integers
from greenview.measures import SHARES, averaged
from greenview.models.greenery.window import LEAST_SEEN, WINDOW_SHARES, window_parts
from greenview.states import State


def read_windows(
    connection: Connection, job_id: int, ids: Integers, fov_deg: Floats
) -> tuple[dict[str, Floats], Floats]:
    """Each of these captures' shares in the window, and how much of the window it saw.

    Shares are NaN where it saw too little, and so are those that a window does not have.
    Several rows of lenses give as many rows of each, for one reading.
    """
    sums = np.zeros((*fov_deg.shape, len(WINDOW_SHARES) + 1))
    index = dict(zip(ids.tolist(), range(len(ids)), strict=True))
    query = select(captures.c.id, views.c.ahead)
    query = query.join_from(captures, views, views.c.result == captures.c.front)
    query = query.where(captures.c.job_id == job_id, views.c.ahead.is_not(None))
    for rows in stream(connection, query):
        if wanted := [(index[key], window) for key, window in rows if key in index]:
            at = np.array([place for place, _ in wanted])
            parts = window_parts([window for _, window in wanted], fov_deg[..., at])
            np.add.at(np.moveaxis(sums, -2, 0), at, np.moveaxis(parts, -2, 0))
    *areas, seen = np.moveaxis(sums, -1, 0)
    shares = 100 * np.array(areas) / np.where(seen >= LEAST_SEEN, seen, np.nan)
    missing = dict.fromkeys(SHARES, np.full(fov_deg.shape, np.nan))
    return missing | dict(zip(WINDOW_SHARES, shares, strict=True)), seen


def write_windows(
    connection: Connection, job_id: int, ids: Integers, shares: Mapping[str, Floats]
) -> None:
    names = averaged("point")
    table = np.column_stack([shares[name] for name in names])
    values = np.where(np.isnan(table), np.array(None), table).tolist()
    rows = ((job_id, key, *row) for key, row in zip(ids.tolist(), values, strict=True))
    insert_many(connection, ahead_results, ("job_id", "capture_id", *names), rows)


def replace_exclusions(connection: Connection, job_id: int, names: Collection[str]) -> None:
    connection.execute(delete(exclusions).where(exclusions.c.job_id == job_id))
    insert_many(connection, exclusions, ("job_id", "name"), ((job_id, name) for name in names))


def find_excluded(connection: Connection, job_id: int) -> tuple[list[int], list[str]]:
    """The captures that are named, by id or by one of their images, and the names left over."""
    names = set(connection.scalars(select(exclusions.c.name).where(exclusions.c.job_id == job_id)))
    if not names:
        return [], []
    query = select(captures.c.id, captures.c.key, images.c.locator).join_from(captures, images)
    found, used = [], set()
    for rows in stream(connection, query.where(captures.c.job_id == job_id)):
        for capture_id, *its_names in rows:
            if named := names.intersection(its_names):
                found.append(capture_id)
                used |= named
    return found, sorted(names - used)


def outings_with(connection: Connection, job_id: int, flaw: State, least: int) -> list[Arrays]:
    """The flawed and the scored captures of each date, author and camera with `least` flawed."""
    outing = captures.c.taken, captures.c.author, images.c.device
    query = select(*outing, *captures.c["id", "latitude", "longitude"], captures.c.state == flaw)
    query = query.join_from(captures, images).where(images.c.position == 0)
    query = query.where(captures.c.job_id == job_id, captures.c.latitude.is_not(None))
    flawed = Counter(row[:3] for row in connection.execute(query.where(captures.c.state == flaw)))
    found: dict[Any, list[Any]] = {key: [] for key, count in flawed.items() if count >= least}
    either = query.where(captures.c.state.in_((flaw, State.SCORED)))
    for rows in stream(connection, either.order_by(captures.c.key)) if found else ():
        for row in rows:
            found.get(row[:3], []).append(row[3:])
    names = "id", "latitude", "longitude", "flawed"
    return [
        dict(zip(names, map(np.array, zip(*rows, strict=True)), strict=True))
        for rows in found.values()
        if rows
    ]
