"""Queries on the points that a provider is asked about."""

from collections.abc import Collection, Mapping

from sqlalchemy import ColumnElement, Connection, select, update

from greenview.db import work
from greenview.db.bulk import update_many
from greenview.db.schema import captures, points
from greenview.imagery.contract import Snap
from greenview.states import Rejection, Stage, State


def read_points(
    connection: Connection, job_id: int, positions: Collection[int]
) -> dict[int, tuple[float, float]]:
    query = select(points.c.position, points.c.latitude, points.c.longitude)
    query = query.where(points.c.job_id == job_id, points.c.position.in_(positions))
    rows = connection.execute(query.order_by(points.c.position))
    return {position: (latitude, longitude) for position, latitude, longitude in rows}


def settle_points(
    connection: Connection, job_id: int, outcomes: Mapping[int, Snap | Rejection]
) -> None:
    rows = (
        (None, None, outcome.capture.id, float(outcome.distance_m), job_id, position)
        if isinstance(outcome, Snap)
        else (outcome.state.value, outcome.reason, None, None, job_id, position)
        for position, outcome in outcomes.items()
    )
    update_many(connection, points, ("state", "reason", "capture_key", "distance_m"), rows)


def reopen_failed_points(connection: Connection, job_id: int) -> int:
    return _reopen(connection, job_id, points.c.state == State.FAILED)


def reopen_points_of(connection: Connection, job_id: int, capture_ids: Collection[int]) -> None:
    if capture_ids:
        keys = select(captures.c.key).where(captures.c.id.in_(capture_ids))
        _reopen(connection, job_id, points.c.capture_key.in_(keys))


def _reopen(connection: Connection, job_id: int, which: ColumnElement[bool]) -> int:
    positions = connection.scalars(
        update(points)
        .where(points.c.job_id == job_id, which)
        .values(state=State.PENDING, reason=None, capture_key=None, distance_m=None)
        .returning(points.c.position)
    ).all()
    work.add_work(connection, job_id, Stage.LOCATE, positions)
    return len(positions)
