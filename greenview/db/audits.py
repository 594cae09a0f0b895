"""A job's audits: the spots that were drawn, and what the answers showed."""

from typing import Any, NamedTuple

from sqlalchemy import Connection, insert, select, update

from greenview.db.jobs import Job, read_basis
from greenview.db.schema import area_results, audits, captures
from greenview.db.statements import Now


class Figure(NamedTuple):
    """A job's figure for its whole area, with enough else to tell whether the job has changed."""

    gvi: float
    captures: int
    views: int
    basis: str | None
    model_hash: str


class Audit(NamedTuple):
    key: str
    figure: Figure
    draw: dict[str, Any]


def read_figure(connection: Connection, job: Job) -> Figure | None:
    query = select(*area_results.c["gvi", "captures", "views"])
    query = query.where(area_results.c.job_id == job.id, area_results.c.level == "city")
    city = connection.execute(query).first()
    if city is None or city.gvi is None:
        return None
    basis = read_basis(connection, job.id).basis
    return Figure(round(city.gvi, 9), city.captures, city.views, basis, job.model_hash)


def add_audit(connection: Connection, job: Job, audit: Audit) -> None:
    """The same draw made again has the same key, and keeps its result."""
    if read_audit(connection, job, audit.key) is None:
        row = {"key": audit.key, "figure": audit.figure._asdict(), "draw": audit.draw}
        connection.execute(insert(audits).values(job_id=job.id, **row))


def read_audit(connection: Connection, job: Job, key: str) -> Audit | None:
    query = select(*audits.c["figure", "draw"])
    row = connection.execute(query.where(audits.c.job_id == job.id, audits.c.key == key)).first()
    return None if row is None else Audit(key, Figure(**row.figure), row.draw)


def write_result(connection: Connection, job: Job, key: str, result: dict[str, Any]) -> None:
    change = update(audits).where(audits.c.job_id == job.id, audits.c.key == key)
    connection.execute(change.values(result=result, answered_at=Now()))


def current_result(connection: Connection, job: Job) -> dict[str, Any] | None:
    """The result that was worked out last, among the audits of the job as it now is."""
    figure = read_figure(connection, job)
    query = select(*audits.c["figure", "result"]).order_by(audits.c.answered_at.desc())
    query = query.where(audits.c.job_id == job.id, audits.c.answered_at.is_not(None))
    rows = connection.execute(query).all()
    return next((row.result for row in rows if Figure(**row.figure) == figure), None)


def read_front(connection: Connection, capture_id: int) -> str:
    """The `result` of a capture's picture that faces the way of travel."""
    return str(connection.scalar(select(captures.c.front).where(captures.c.id == capture_id)))
