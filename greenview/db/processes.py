"""The coordinators and workers that have lately shown a sign of life."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection, delete, select

from greenview.db.bulk import upsert
from greenview.db.clock import Now
from greenview.db.schema import processes

COORDINATOR = "coordinator"
HEARTBEAT_S = 3.0
SILENCE_S = 20.0


class Process(NamedTuple):
    name: str
    serves: Sequence[str]
    slots: int
    trouble: str | None = None


def local_run(job_id: int) -> str:
    """What a `greenview run` serves."""
    return f"job {job_id}"


def announce(connection: Connection, process: Process) -> None:
    values = {**process._asdict(), "seen_at": Now()}
    statement = upsert(connection, processes).values(**values)
    connection.execute(statement.on_conflict_do_update(index_elements=["name"], set_=values))


def withdraw(connection: Connection, name: str) -> None:
    long_gone = processes.c.seen_at < Now() - 86_400
    connection.execute(delete(processes).where((processes.c.name == name) | long_gone))


def live_processes(connection: Connection) -> list[Process]:
    query = select(*processes.c[*Process._fields]).where(processes.c.seen_at > Now() - SILENCE_S)
    return [Process(*row) for row in connection.execute(query.order_by(processes.c.name))]
