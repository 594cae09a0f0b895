"""The list of work: which rows are ready, which processes hold them, and where they go next.

Statements that touch several rows lock them in subject order, so workers cannot deadlock.
"""

import secrets
from collections.abc import Collection, Iterable, Sequence
from itertools import batched
from typing import Any, NamedTuple

from sqlalchemy import (
    ColumnElement,
    Connection,
    Select,
    bindparam,
    delete,
    func,
    insert,
    select,
    update,
)

from greenview.db.schema import claims, processes, work
from greenview.db.statements import ROWS_PER_STATEMENT, Now, among, insert_many, upsert
from greenview.states import Stage

# The subject of a job's one aggregate row, which stays until the job is done.
WHOLE_JOB = 0


class Batch(NamedTuple):
    """What a message carries."""

    job_id: int
    stage: Stage
    subjects: list[int]


class Claimed(NamedTuple):
    subject: int
    tries: int
    waits: int
    error: str | None


def _of(job_id: int | ColumnElement[int], stage: Stage) -> ColumnElement[bool]:
    return (work.c.job_id == job_id) & (work.c.stage == stage)


def _rows(
    connection: Connection, job_id: int, stage: Stage, subjects: Collection[int]
) -> ColumnElement[bool]:
    # The range lets the planner use the index even when its statistics know nothing of this job.
    span = work.c.subject.between(min(subjects), max(subjects))
    return _of(job_id, stage) & span & among(connection, work.c.subject, subjects)


def _locking(*conditions: ColumnElement[bool]) -> Select[Any]:
    return select(work.c.subject).where(*conditions).order_by(work.c.subject).with_for_update()


def _change(
    connection: Connection, job_id: int, stage: Stage, subjects: Collection[int], /, **values: Any
) -> None:
    if subjects:
        connection.execute(
            update(work).where(_rows(connection, job_id, stage, subjects)).values(**values)
        )


def add_work(connection: Connection, job_id: int, stage: Stage, subjects: Iterable[int]) -> None:
    rows = ((job_id, stage.value, subject) for subject in subjects)
    insert_many(connection, work, ("job_id", "stage", "subject"), rows, skip_existing=True)


def request_aggregate(connection: Connection, job_id: int, *, after_s: float) -> None:
    """Replace the job's aggregate row, which voids an aggregation that began on older input."""
    finish(connection, job_id, Stage.AGGREGATE, [WHOLE_JOB])
    row = {"job_id": job_id, "stage": Stage.AGGREGATE, "subject": WHOLE_JOB}
    connection.execute(insert(work).values(**row, not_before=Now() + after_s))


def hasten_aggregate(connection: Connection, job_id: int) -> None:
    waiting = (work.c.token.is_(None), work.c.not_before > Now())
    connection.execute(
        update(work).where(_of(job_id, Stage.AGGREGATE), *waiting).values(not_before=0)
    )


# The smallest subject is one step down the index, whatever the planner believes. Building this
# statement would take longer than running it.
_FIRST_SUBJECTS = select(
    *(
        select(func.min(work.c.subject)).where(_of(bindparam("job"), stage)).scalar_subquery()
        for stage in Stage
    )
)


def stages_with_work(connection: Connection, job_id: int) -> set[Stage]:
    found = connection.execute(_FIRST_SUBJECTS, {"job": job_id}).one()
    return {stage for stage, first in zip(Stage, found, strict=True) if first is not None}


def count_work(connection: Connection, job_id: int) -> dict[Stage, int]:
    query = select(work.c.stage, func.count()).where(work.c.job_id == job_id)
    counts = connection.execute(query.group_by(work.c.stage))
    return dict.fromkeys(Stage, 0) | {Stage(stage): count for stage, count in counts}


def ready(
    connection: Connection, job_id: int, stage: Stage, limit: int, resend_after_s: float
) -> list[tuple[int, int]]:
    """Lock and give the first (subject, tries) that nobody holds or has lately been sent."""
    query = (
        select(work.c.subject, work.c.tries)
        .where(_of(job_id, stage), work.c.token.is_(None), work.c.not_before <= Now())
        .where(work.c.sent_at < Now() - resend_after_s)
        .order_by(work.c.subject)
        .limit(limit)
        .with_for_update(skip_locked=True)
    )
    return [(subject, tries) for subject, tries in connection.execute(query)]


def mark_sent(connection: Connection, job_id: int, stage: Stage, subjects: list[int]) -> None:
    _change(connection, job_id, stage, subjects, sent_at=Now())


def mark_unsent(connection: Connection, batch: Batch) -> None:
    free = connection.scalars(_locking(_rows(connection, *batch), work.c.token.is_(None))).all()
    _change(connection, batch.job_id, batch.stage, free, sent_at=0)


def claim(connection: Connection, batch: Batch, lease_s: float) -> tuple[int, list[Claimed]]:
    """Take those of a batch's rows that are still free, under a new token."""
    free = [work.c.token.is_(None), work.c.not_before <= Now()]
    if len(batch.subjects) > 1:
        # A second copy of a message must not put the rows of a crashed batch together again.
        free.append(work.c.tries == 0)
    query = _locking(_rows(connection, *batch), *free).add_columns(
        work.c.tries, work.c.waits, work.c.error
    )
    rows = [Claimed(*row) for row in connection.execute(query)]
    token = secrets.randbits(63)
    if rows:
        subjects = [row.subject for row in rows]
        _change(connection, *batch[:2], subjects, token=token, tries=work.c.tries + 1)
        held = {"token": token, "job_id": batch.job_id, "stage": batch.stage}
        connection.execute(insert(claims).values(**held, expires_at=Now() + lease_s))
    return token, rows


def renew(connection: Connection, token: int, lease_s: float) -> None:
    this = claims.c.token == token
    connection.execute(update(claims).where(this).values(expires_at=Now() + lease_s))


def end_claim(connection: Connection, batch: Batch, token: int) -> list[int]:
    """Drop a claim, and lock and give the rows that were still held under it."""
    connection.execute(delete(claims).where(claims.c.token == token))
    return list(connection.scalars(_locking(_rows(connection, *batch), work.c.token == token)))


def free_expired_claims(connection: Connection) -> None:
    _free_claims(connection, claims.c.expires_at < Now())


def free_job(connection: Connection, job_id: int, *, claims_too: bool) -> None:
    """Make a job's rows ready now, whether they were sent, waiting or, with `claims_too`, held."""
    if claims_too:
        _free_claims(connection, claims.c.job_id == job_id)
    parked = (work.c.sent_at > 0) | (work.c.not_before > 0)
    for stage in Stage:
        rows = _locking(_of(job_id, stage), parked)
        connection.execute(
            update(work)
            .where(_of(job_id, stage), work.c.subject.in_(rows))
            .values(sent_at=0, not_before=0, waits=0)
        )
    # A job that was paused because aggregation kept failing gets its tries back.
    _change(connection, job_id, Stage.AGGREGATE, [WHOLE_JOB], tries=0)


def _free_claims(connection: Connection, which: ColumnElement[bool]) -> None:
    query = select(claims.c.token, claims.c.job_id, claims.c.stage).where(which)
    for token, job_id, stage in connection.execute(query.with_for_update(skip_locked=True)).all():
        connection.execute(delete(claims).where(claims.c.token == token))
        held = connection.scalars(_locking(_of(job_id, stage), work.c.token == token)).all()
        release_after_crash(connection, job_id, stage, held, "the process working on it stopped")


def release_after_crash(
    connection: Connection, job_id: int, stage: Stage, subjects: Collection[int], error: str
) -> None:
    _change(connection, job_id, stage, subjects, token=None, sent_at=0, error=error)


def release(
    connection: Connection,
    job_id: int,
    stage: Stage,
    subjects: Collection[int],
    *,
    wait_s: float | None = None,
) -> None:
    """Hand rows back without counting the try, to be taken at once or after a wait."""
    later = {} if wait_s is None else {"not_before": Now() + wait_s, "waits": work.c.waits + 1}
    _change(
        connection, job_id, stage, subjects, token=None, sent_at=0, tries=work.c.tries - 1, **later
    )


def advance(
    connection: Connection, job_id: int, stage: Stage, subjects: Collection[int], to: Stage
) -> None:
    fresh = {"token": None, "error": None, "tries": 0, "waits": 0, "not_before": 0, "sent_at": 0}
    _change(connection, job_id, stage, subjects, stage=to, **fresh)


def finish(connection: Connection, job_id: int, stage: Stage, subjects: Collection[int]) -> None:
    if subjects:
        connection.execute(delete(work).where(_rows(connection, job_id, stage, subjects)))


def send_back(connection: Connection, job_id: int, stage: Stage, to: Stage) -> None:
    """Move all of a stage's free rows to an earlier one."""
    free = connection.scalars(_locking(_of(job_id, stage), work.c.token.is_(None))).all()
    for some in batched(free, ROWS_PER_STATEMENT):
        advance(connection, job_id, stage, some, to)


def drop_job(connection: Connection, job_id: int) -> None:
    """Remove a job's rows in the order that workers lock them: claims, then work."""
    connection.execute(delete(claims).where(claims.c.job_id == job_id))
    for stage in Stage:
        rows = _locking(_of(job_id, stage))
        connection.execute(delete(work).where(_of(job_id, stage), work.c.subject.in_(rows)))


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
