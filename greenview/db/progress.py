"""Counts of a job's points, captures and images by state."""

from typing import Any

from sqlalchemy import CompoundSelect, Connection, Select, and_, case, exists, func, literal, select

from greenview.db import work
from greenview.db.schema import captures, homes, images, points, unplaced_points
from greenview.states import Stage, State

PROBLEMS = (State.UNREADABLE, State.NO_POSITION, State.FAILED)
_STATUS = func.coalesce(captures.c.verdict, captures.c.state)


def _counts(connection: Connection, states: Select[Any] | CompoundSelect[Any]) -> dict[str, int]:
    (state,) = states.subquery().c
    found = {
        row[0]: row[1] for row in connection.execute(select(state, func.count()).group_by(state))
    }
    return {state.value: found[state] for state in State if state in found}


def count_points(connection: Connection, job_id: int) -> dict[str, int]:
    its_capture = and_(captures.c.job_id == job_id, captures.c.key == points.c.capture_key)
    unreplaced = case((~captures.c.replaced, captures.c.verdict))
    states = select(func.coalesce(points.c.state, unreplaced, captures.c.state))
    states = states.outerjoin_from(points, captures, its_capture)
    # Where the user's points are homes, the job's own are others, laid out around them.
    unplaced = select(literal(State.NO_POSITION.value)).where(
        unplaced_points.c.job_id == job_id, ~exists().where(homes.c.job_id == job_id)
    )
    return _counts(connection, states.where(points.c.job_id == job_id).union_all(unplaced))


def count_captures(connection: Connection, job_id: int) -> dict[str, int]:
    return _counts(connection, select(_STATUS).where(captures.c.job_id == job_id))


def count_images(connection: Connection, job_id: int) -> dict[str, int]:
    states = select(case((images.c.repeated, State.DUPLICATE.value), else_=_STATUS))
    return _counts(
        connection, states.join_from(images, captures).where(captures.c.job_id == job_id)
    )


def count_measured(connection: Connection, job_id: int, stage: Stage) -> dict[str, int]:
    states = select(func.coalesce(captures.c[f"{stage}_state"], State.PENDING.value))
    return _counts(connection, states.where(captures.c.job_id == job_id, _STATUS == State.SCORED))


def total_of_stage(connection: Connection, job_id: int, stage: Stage) -> int:
    table = points if stage is Stage.LOCATE else captures
    return connection.scalar(select(func.count()).where(table.c.job_id == job_id)) or 0


def left_of_stage(connection: Connection, job_id: int, stage: Stage) -> tuple[int, int]:
    """How many rows wait for a stage, and how many go through it in all."""
    return work.count_work(connection, job_id)[stage], total_of_stage(connection, job_id, stage)


def problem_captures(connection: Connection, job_id: int, limit: int) -> list[tuple[str, str]]:
    """The first captures that the user may want to look at, each with its reason."""
    query = select(captures.c.key, captures.c.reason).order_by(captures.c.key).limit(limit)
    query = query.where(captures.c.job_id == job_id, captures.c.state.in_(PROBLEMS))
    return [(key, reason) for key, reason in connection.execute(query)]
