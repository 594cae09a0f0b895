"""The captures that a survey can draw from."""

from typing import NamedTuple

from sqlalchemy import Connection, select

from greenview.db.jobs import Job
from greenview.db.report import counted
from greenview.db.schema import captures


class Candidate(NamedTuple):
    id: int
    key: str
    latitude: float
    longitude: float
    gvi: float
    author: str | None
    licence: str | None


def list_counted(connection: Connection, job: Job) -> list[int]:
    """The ids of the captures that count, in an order that is the same in every run of a job."""
    query = select(captures.c.id).where(counted(job)).order_by(captures.c.key)
    return list(connection.scalars(query))


def read_candidate(connection: Connection, capture_id: int) -> Candidate:
    query = select(*captures.c[*Candidate._fields]).where(captures.c.id == capture_id)
    return Candidate(*connection.execute(query).one())
