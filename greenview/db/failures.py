"""Everything of a job that has no result because something went wrong, with the reason."""

from typing import NamedTuple

from sqlalchemy import Connection, Text, cast, func, literal, select, union_all

from greenview.db.jobs import PROBLEMS
from greenview.db.schema import captures, points, unplaced_points
from greenview.states import OPTIONAL_STAGES, State


class Failure(NamedTuple):
    """`kind` is point, capture, or the optional stage that failed for a capture."""

    kind: str
    name: str
    state: str
    reason: str


def list_failures(connection: Connection, job_id: int, start: int, limit: int) -> list[Failure]:
    parts = [
        ("point", points, func.coalesce(points.c.key, cast(points.c.position, Text)), ""),
        ("capture", captures, captures.c.key, ""),
        *((stage.value, captures, captures.c.key, f"{stage}_") for stage in OPTIONAL_STAGES),
    ]
    queries = [
        select(literal(kind), name, *table.c[f"{prefix}state", f"{prefix}reason"]).where(
            table.c.job_id == job_id, table.c[f"{prefix}state"].in_(PROBLEMS)
        )
        for kind, table, name, prefix in parts
    ]
    nowhere = literal(State.NO_POSITION.value), literal("its row has no coordinates")
    unplaced = select(literal("point"), unplaced_points.c.key, *nowhere)
    columns = union_all(*queries, unplaced.where(unplaced_points.c.job_id == job_id)).subquery().c
    query = select(*columns).order_by(columns[0], columns[1]).offset(start).limit(limit)
    return [Failure(*row) for row in connection.execute(query)]
