"""Queries on the points that a provider is asked about."""

from collections.abc import Collection, Mapping

from sqlalchemy import Connection, select, update

from greenview.db import work
from greenview.db.bulk import update_many
from greenview.db.schema import points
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
    positions = connection.scalars(
        update(points)
        .where(points.c.job_id == job_id, points.c.state == State.FAILED)
        .values(state=State.PENDING, reason=None)
        .returning(points.c.position)
    ).all()
    work.add_work(connection, job_id, Stage.LOCATE, positions)
    return len(positions)
