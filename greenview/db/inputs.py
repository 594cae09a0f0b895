"""A job's districts, streets, homes and points: stored once, and read for each aggregation."""

from collections.abc import Iterable, Sequence
from itertools import repeat
from typing import TYPE_CHECKING

import numpy as np
import shapely
from sqlalchemy import Connection, delete, insert, select

from greenview.db import work
from greenview.db.schema import districts, homes, point_columns, points, streets, unplaced_points
from greenview.db.statements import insert_many
from greenview.geo.features import District, Points, Street, geometries_of
from greenview.states import Stage, State

if TYPE_CHECKING:
    from greenview.geo.plan import Plan


def add_plan(connection: Connection, job_id: int, plan: "Plan", *, own_photos: bool) -> None:
    _add_districts(connection, job_id, plan.districts, generated=False)
    lines = shapely.to_wkb(geometries_of(plan.streets))
    insert_many(
        connection,
        streets,
        ("job_id", "position", "key", "name", "geometry"),
        ((job_id, at, street.id, street.name, lines[at]) for at, street in enumerate(plan.streets)),
    )
    # Among the user's own photos there is nothing to ask a provider, only a nearest one to find.
    own = plan.points if own_photos and len(plan.points) else plan.homes
    columns = ("job_id", "position", "key", "latitude", "longitude")
    insert_many(connection, homes, columns, zip(*_columns(job_id, own), strict=False))
    insert_many(connection, unplaced_points, ("job_id", "key"), zip(repeat(job_id), plan.unplaced))
    for position, (name, cells) in enumerate(plan.inputs.points.columns):
        stored = {"job_id": job_id, "position": position, "name": name, "cells": cells}
        connection.execute(insert(point_columns), stored)
    if not own_photos:
        outside = plan.points.outside
        states = (State.OUTSIDE.value if out else State.PENDING.value for out in outside)
        reasons = ("the point lies in no district" if out else None for out in outside)
        rows = zip(*_columns(job_id, plan.points), states, reasons, strict=False)
        insert_many(connection, points, (*columns, "state", "reason"), rows)
        work.add_work(connection, job_id, Stage.LOCATE, map(int, np.flatnonzero(~outside)))


def _columns(job_id: int, given: Points) -> tuple[Iterable[object], ...]:
    ids = repeat(None) if given.ids is None else given.ids
    return repeat(job_id), range(len(given)), ids, given.latitude.tolist(), given.longitude.tolist()


def _add_districts(
    connection: Connection, job_id: int, added: Sequence[District], *, generated: bool
) -> None:
    shapes = shapely.to_wkb(geometries_of(added))
    insert_many(
        connection,
        districts,
        ("job_id", "key", "name", "group_key", "weight", "geometry", "generated"),
        (
            (job_id, district.id, district.name, district.group, district.weight, shape, generated)
            for district, shape in zip(added, shapes, strict=True)
        ),
    )


def replace_hexagons(connection: Connection, job_id: int, hexagons: Sequence[District]) -> None:
    connection.execute(delete(districts).where(districts.c.job_id == job_id, districts.c.generated))
    _add_districts(connection, job_id, hexagons, generated=True)


def refresh_statistics(connection: Connection) -> None:
    """Tell PostgreSQL's planner of a new job's rows now, not when autovacuum next looks."""
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql("ANALYZE (SKIP_LOCKED) work, captures, images, points")


def given_districts(connection: Connection, job_id: int) -> list[District]:
    query = select(*districts.c["key", "name", "group_key", "weight", "geometry"])
    query = query.where(districts.c.job_id == job_id, ~districts.c.generated)
    rows = connection.execute(query.order_by(districts.c.key))
    return [District(*row[:-1], shapely.from_wkb(row.geometry)) for row in rows]  # type: ignore[call-arg]


def read_streets(connection: Connection, job_id: int) -> list[Street]:
    query = select(*streets.c["key", "name", "geometry"]).where(streets.c.job_id == job_id)
    rows = connection.execute(query.order_by(streets.c.position)).all()
    lines = shapely.from_wkb([row.geometry for row in rows])
    return [Street(row.key, row.name, line) for row, line in zip(rows, lines, strict=True)]


def read_homes(connection: Connection, job_id: int) -> Points:
    query = select(*homes.c["latitude", "longitude"]).where(homes.c.job_id == job_id)
    rows = connection.execute(query.order_by(homes.c.position)).all()
    return Points.at([row.latitude for row in rows], [row.longitude for row in rows])
