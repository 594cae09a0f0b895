"""Queries on jobs: their state, their counts, and the holds that stop one of their stages."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal, NamedTuple

from sqlalchemy import (
    ColumnElement,
    CompoundSelect,
    Connection,
    Select,
    and_,
    delete,
    exists,
    func,
    insert,
    literal,
    or_,
    select,
    update,
)

from greenview.db.schema import (
    buffer_results,
    captures,
    holds,
    home_results,
    homes,
    images,
    jobs,
    points,
    summaries,
    unplaced_points,
)
from greenview.db.statements import Now, upsert
from greenview.db.views import CAPTURE_STATE, COUNTED, IMAGE_STATE, of_point
from greenview.db.work import stages_with_work
from greenview.errors import JobError
from greenview.measures import Definition
from greenview.states import Stage, State

Runner = Literal["local", "cluster"]

# The time over which a job's rate is averaged.
PACE_WINDOW_S = 30.0
LONGEST_WAIT_S = 60.0

PROBLEMS = (State.UNREADABLE, State.NO_POSITION, State.FAILED)


@dataclass(frozen=True, slots=True)
class Job:
    id: int
    name: str
    state: Literal["running", "cancelled", "done"]
    runner: Runner
    settings: dict[str, Any]
    input_hashes: dict[str, str]
    notes: list[str]
    method: int
    model_hash: str
    definition: str
    depth_hash: str | None
    preference_hash: str | None
    model_files: dict[str, dict[str, str]]
    max_images: int | None
    billed: int
    revision: int
    pace: float
    paced_at: float
    started_at: float
    created_at: float

    @property
    def greenery_is(self) -> str:
        """The job's definition of greenery, as a phrase."""
        return Definition(self.definition).meaning

    @property
    def optional_stages(self) -> dict[Stage, str]:
        """Those that the job asks for, each with its model's hash."""
        hashes = {Stage.DEPTH: self.depth_hash, Stage.PREFERENCE: self.preference_hash}
        return {stage: model_hash for stage, model_hash in hashes.items() if model_hash}

    @property
    def model_hashes(self) -> dict[str, str]:
        """By task: greenery, and depth and preference if asked for."""
        optional = {stage.value: model_hash for stage, model_hash in self.optional_stages.items()}
        return {"greenery": self.model_hash, **optional}


class Basis(NamedTuple):
    """What a job's areas are figures of. It is empty until something is scored.

    `basis` is panorama, flat or ahead, and `fov_deg` the usual lens of a flat one, if it is known.
    `season` is leaf-on, leaf-off, undated, chosen months or all year. `notes` say all this in
    sentences, with what was set aside.
    """

    basis: str | None = None
    season: str | None = None
    fov_deg: float | None = None
    assumed_lenses: int = 0
    notes: Sequence[str] = ()


class Hold(NamedTuple):
    stage: Stage
    reason: str
    # None while only `resume` can lift it; below zero once work may be tried again.
    left_s: float | None

    @property
    def active(self) -> bool:
        return self.left_s is None or self.left_s > 0


_ALL_JOBS = select(*(jobs.c[field.name] for field in fields(Job))).order_by(jobs.c.id)


def list_jobs(connection: Connection, *conditions: ColumnElement[bool]) -> list[Job]:
    return [Job(*row) for row in connection.execute(_ALL_JOBS.where(*conditions))]


def running_on_cluster(connection: Connection) -> list[Job]:
    return list_jobs(connection, jobs.c.state == "running", jobs.c.runner == "cluster")


def job_by_id(connection: Connection, job_id: int) -> Job | None:
    return next(iter(list_jobs(connection, jobs.c.id == job_id)), None)


def find_job(connection: Connection, name: str) -> Job | None:
    return next(iter(list_jobs(connection, jobs.c.name == name)), None)


def get_job(connection: Connection, name: str) -> Job:
    if job := find_job(connection, name):
        return job
    known = ", ".join(job.name for job in list_jobs(connection)[-20:]) or "none"
    raise JobError(f'There is no job "{name}". Jobs in this database: {known}.')


def add_job(connection: Connection, name: str, values: Mapping[str, Any]) -> Job:
    now = dict.fromkeys(("paced_at", "started_at", "created_at"), Now())
    added = connection.execute(
        upsert(connection, jobs)
        .values(name=name, state="running", pace=0, **now, **values)
        .on_conflict_do_nothing()
        .returning(jobs.c.id)
    ).scalar()
    if added is None:
        raise JobError(f'Someone else has just created a job "{name}".')
    connection.execute(insert(summaries).values(job_id=added))
    return get_job(connection, name)


def change_job(connection: Connection, job_id: int, **values: Any) -> None:
    connection.execute(update(jobs).where(jobs.c.id == job_id).values(**values))


def restart_job(connection: Connection, job_id: int, **values: Any) -> None:
    """Set a job running, with no holds, and measure its rate afresh."""
    connection.execute(delete(holds).where(holds.c.job_id == job_id))
    fresh = {"pace": 0, "paced_at": Now(), "started_at": Now(), "revision": jobs.c.revision + 1}
    change_job(connection, job_id, state="running", **fresh, **values)


def note_progress(connection: Connection, job_id: int, finished_captures: int) -> None:
    """Call last in a transaction: every worker on the job waits for this row."""
    faded = jobs.c.pace / (1 + (Now() - jobs.c.paced_at) / PACE_WINDOW_S)
    change_job(
        connection,
        job_id,
        revision=jobs.c.revision + 1,
        pace=faded + finished_captures,
        paced_at=Now(),
    )


def cancel_job(connection: Connection, job_id: int) -> bool:
    unfinished = update(jobs).where(jobs.c.id == job_id, jobs.c.state != "done")
    return bool(connection.execute(unfinished.values(state="cancelled")).rowcount)


def finish_job(connection: Connection, job_id: int) -> None:
    connection.execute(delete(holds).where(holds.c.job_id == job_id))
    change_job(connection, job_id, state="done")


def summarised_revision(connection: Connection, job_id: int) -> int:
    query = select(summaries.c.revision).where(summaries.c.job_id == job_id)
    return int(connection.scalar(query) or 0)


def read_basis(connection: Connection, job_id: int) -> Basis:
    query = select(*summaries.c[*Basis._fields]).where(summaries.c.job_id == job_id)
    found = Basis(*connection.execute(query).one())
    return found._replace(notes=found.notes or ())


def write_basis(connection: Connection, job_id: int, basis: Basis) -> None:
    connection.execute(update(summaries).where(summaries.c.job_id == job_id), basis._asdict())


def delete_job(connection: Connection, job_id: int) -> None:
    connection.execute(delete(jobs).where(jobs.c.id == job_id))


def list_holds(connection: Connection, job_id: int) -> list[Hold]:
    query = select(holds.c.stage, holds.c.reason, holds.c.until - Now())
    rows = connection.execute(query.where(holds.c.job_id == job_id).order_by(holds.c.stage))
    return [Hold(Stage(stage), reason, left_s) for stage, reason, left_s in rows]


def held_stages(connection: Connection, job_id: int) -> set[Stage]:
    return {hold.stage for hold in list_holds(connection, job_id) if hold.active}


def at_standstill(connection: Connection, job_id: int) -> bool:
    """Whether the job is paused, and the stages that are not have run dry."""
    paused = {hold.stage for hold in list_holds(connection, job_id) if hold.left_s is None}
    if not paused:
        return False
    left = stages_with_work(connection, job_id)
    return (left - {Stage.AGGREGATE} or left) <= paused


def back_off_s(failures: int) -> float:
    """A wait that doubles with each failure, jittered so that workers do not return together."""
    return min(LONGEST_WAIT_S, 2.0 ** min(failures, 10)) * random.uniform(0.5, 1.0)


def pause(connection: Connection, job_id: int, stage: Stage, reason: str) -> None:
    _hold(connection, job_id, stage, None, reason=reason, until=None)


def delay(
    connection: Connection, job_id: int, stage: Stage, reason: str, wait_s: float | None
) -> None:
    """Hold a stage for `wait_s`, or else for longer each time until a batch of it succeeds."""
    this = select(holds.c.strikes).where(holds.c.job_id == job_id, holds.c.stage == stage)
    strikes = connection.scalar(this) or 0
    until = Now() + (back_off_s(strikes) if wait_s is None else wait_s)
    # Batches that fail together count once, and none turns a pause into a wait.
    lapsed = holds.c.until < (Now() if wait_s is None else until)
    _hold(connection, job_id, stage, lapsed, reason=reason, until=until, strikes=strikes + 1)


def lift_lapsed_hold(connection: Connection, job_id: int, stage: Stage) -> None:
    this = (holds.c.job_id == job_id, holds.c.stage == stage)
    connection.execute(delete(holds).where(*this, holds.c.until < Now()))


def _hold(
    connection: Connection,
    job_id: int,
    stage: Stage,
    replace_if: ColumnElement[bool] | None,
    **values: Any,
) -> None:
    connection.execute(
        upsert(connection, holds)
        .values(job_id=job_id, stage=stage, **values)
        .on_conflict_do_update(index_elements=["job_id", "stage"], set_=values, where=replace_if)
    )


def _counts(connection: Connection, states: Select[Any] | CompoundSelect[Any]) -> dict[str, int]:
    (state,) = states.subquery().c
    found = {
        row[0]: row[1] for row in connection.execute(select(state, func.count()).group_by(state))
    }
    return {state.value: found[state] for state in State if state in found}


def count_points(connection: Connection, job_id: int) -> dict[str, int]:
    its_capture = and_(captures.c.job_id == job_id, captures.c.key == points.c.capture_key)
    states = select(of_point(points.c.state, captures.c.verdict, captures.c.state))
    states = states.outerjoin_from(points, captures, its_capture)
    # Where the user's points are homes, the job's own are others, laid out around them.
    unplaced = select(literal(State.NO_POSITION.value)).where(
        unplaced_points.c.job_id == job_id, ~exists().where(homes.c.job_id == job_id)
    )
    return _counts(connection, states.where(points.c.job_id == job_id).union_all(unplaced))


def count_captures(connection: Connection, job_id: int) -> dict[str, int]:
    return _counts(connection, select(CAPTURE_STATE).where(captures.c.job_id == job_id))


def has_scored(connection: Connection, job_id: int) -> bool:
    return bool(connection.scalar(select(exists().where(captures.c.job_id == job_id, COUNTED))))


def serves_no_home(connection: Connection, job_id: int) -> bool:
    """Whether the job has the user's own points, and no figure at any of them or in its buffers."""
    figures = (
        exists().where(table.c.job_id == job_id, table.c.gvi.is_not(None))
        for table in (home_results, buffer_results)
    )
    return bool(
        connection.scalar(select(exists().where(homes.c.job_id == job_id) & ~or_(*figures)))
    )


def count_reasons(connection: Connection, job_id: int) -> tuple[str, list[tuple[str, Any, int]]]:
    """The "captures", or "points" if they found none: each state and reason, commonest first."""
    for table, state in ((captures, CAPTURE_STATE), (points, points.c.state)):
        reason = func.coalesce(table.c.get("verdict_reason", table.c.reason), table.c.reason)
        query = select(state, reason, func.count()).where(table.c.job_id == job_id)
        query = query.group_by(state, reason).order_by(func.count().desc(), state, reason)
        if rows := connection.execute(query).all():
            return table.name, [(row[0], row[1], row[2]) for row in rows]
    return "points", []


def capture_positions(connection: Connection, job_id: int) -> dict[str, tuple[float, float]]:
    query = select(*captures.c["key", "latitude", "longitude"]).where(captures.c.job_id == job_id)
    rows = connection.execute(query.where(captures.c.latitude.is_not(None)))
    return {row.key: (row.latitude, row.longitude) for row in rows}


def count_images(connection: Connection, job_id: int) -> dict[str, int]:
    states = select(IMAGE_STATE)
    return _counts(
        connection, states.join_from(images, captures).where(captures.c.job_id == job_id)
    )


def count_measured(connection: Connection, job_id: int, stage: Stage) -> dict[str, int]:
    states = select(func.coalesce(captures.c[f"{stage}_state"], State.PENDING.value))
    return _counts(connection, states.where(captures.c.job_id == job_id, COUNTED))


def total_of_stage(connection: Connection, job_id: int, stage: Stage) -> int:
    table = points if stage is Stage.LOCATE else captures
    return connection.scalar(select(func.count()).where(table.c.job_id == job_id)) or 0


def problem_captures(connection: Connection, job_id: int, limit: int) -> list[tuple[str, str]]:
    """The first captures that the user may want to look at, each with its reason."""
    query = select(captures.c.key, captures.c.reason).order_by(captures.c.key).limit(limit)
    query = query.where(captures.c.job_id == job_id, captures.c.state.in_(PROBLEMS))
    return [(key, reason) for key, reason in connection.execute(query)]
