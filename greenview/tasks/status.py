"""How far a job has come and why it is not moving, for `status`, progress bars and Flower."""

import math
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from sqlalchemy import Connection, select

from greenview.db import jobs as job_rows
from greenview.db import work
from greenview.db.jobs import PACE_WINDOW_S, Hold, Job
from greenview.db.statements import Now
from greenview.db.work import Process
from greenview.states import OPTIONAL_STAGES, QUEUE_OF, Stage, State
from greenview.tasks.earlier_jobs import how_to_go_on

JobState = Literal["running", "paused", "stopped", "cancelled", "done", "failed"]
_PROBLEMS_NAMED = 20


@dataclass(frozen=True, slots=True)
class Status:
    """`points`, `captures` and `images` count rows by state, and each adds up to its input.

    `measures` counts the captures of the job's depth and preference stages in the same way.
    `waiting` says why the job is not moving. `problems` names the first captures that are
    unreadable, without position or failed. `requested` counts image requests to a provider.
    `definition` is what the job counts as greenery. `basis_notes` say what its `basis` and
    `season` mean, and what they set aside.
    """

    name: str
    state: JobState
    source: str
    runner: str
    definition: str
    basis: str | None
    season: str | None
    basis_notes: list[str]
    points: dict[str, int]
    captures: dict[str, int]
    images: dict[str, int]
    measures: dict[str, dict[str, int]]
    captures_per_s: float | None
    seconds_left: float | None
    requested: int
    max_images: int | None
    waiting: list[str]
    problems: dict[str, str]
    notes: list[str]

    @property
    def problem_count(self) -> int:
        return sum(self.captures.get(state, 0) for state in job_rows.PROBLEMS)


class Progress(NamedTuple):
    """`done` and `total` count steps: a point located, a capture scored or a capture measured."""

    words: str
    done: int
    total: int


def read_status(connection: Connection, job: Job) -> Status:
    state, waiting = condition(connection, job)
    if job.state != "done" and (advice := how_to_go_on(job)):
        waiting = [advice]
    points = job_rows.count_points(connection, job.id)
    captures = job_rows.count_captures(connection, job.id)
    rate = _captures_per_s(connection, job) if state == "running" else None
    left = _captures_left(connection, job, points, captures)
    basis = job_rows.read_basis(connection, job.id)
    return Status(
        name=job.name,
        state=state,
        source=job.settings["source"],
        runner=job.runner,
        definition=job.definition,
        basis=basis.basis,
        season=basis.season,
        basis_notes=[*basis.notes],
        points=points,
        captures=captures,
        images=job_rows.count_images(connection, job.id),
        measures={
            stage.value: job_rows.count_measured(connection, job.id, stage)
            for stage in job.optional_stages
        },
        captures_per_s=rate,
        seconds_left=round(left / rate) if rate and left and not waiting else None,
        requested=job.billed,
        max_images=job.max_images,
        waiting=waiting,
        problems=dict(job_rows.problem_captures(connection, job.id, _PROBLEMS_NAMED)),
        notes=job.notes,
    )


def condition(connection: Connection, job: Job) -> tuple[JobState, list[str]]:
    """The job's state as users see it, and everything that holds it up."""
    if job.state == "done" and not job_rows.has_scored(connection, job.id):
        from greenview.tasks.failure import why_nothing_counts

        return "failed", why_nothing_counts(connection, job)
    if job.state == "done" and job_rows.serves_no_home(connection, job.id):
        from greenview.tasks.failure import why_no_home_counts

        return "failed", why_no_home_counts(connection, job)
    if job.state != "running":
        return job.state, []
    stages = work.stages_with_work(connection, job.id)
    holds = [hold for hold in job_rows.list_holds(connection, job.id) if hold.stage in stages]
    reasons = list(dict.fromkeys(hold.reason for hold in holds))
    live = work.live_processes(connection)
    if job.runner == "cluster":
        reasons += _missing_from_cluster(live, stages)
    if _paused(holds):
        return "paused", reasons
    if job.runner == "local" and not any(work.local_run(job.id) in p.serves for p in live):
        again = (
            f"Nothing is running this job. Go on with `greenview resume {shlex.quote(job.name)}`."
        )
        return "stopped", [*reasons, again]
    return "running", reasons


def _paused(holds: Sequence[Hold]) -> bool:
    return any(hold.left_s is None for hold in holds)


def _missing_from_cluster(live: Sequence[Process], stages: set[Stage]) -> list[str]:
    served = {name for process in live for name in process.serves}
    reasons = [process.trouble for process in live if process.trouble]
    if work.COORDINATOR not in served:
        reasons.append("No coordinator is running. Start `greenview coordinator`.")
    reasons += [
        f"No worker serves the {queue} queue. Start `greenview worker --queues {queue}`."
        for queue in dict.fromkeys(QUEUE_OF[stage] for stage in Stage if stage in stages)
        if queue not in served
    ]
    return reasons


def _captures_per_s(connection: Connection, job: Job) -> float | None:
    now = connection.execute(select(Now())).scalar_one()
    pace = job.pace * math.exp((job.paced_at - now) / PACE_WINDOW_S)
    # A young job has not filled the window yet.
    window_s = PACE_WINDOW_S * -math.expm1((job.started_at - now) / PACE_WINDOW_S)
    return round(pace / window_s, 2) if window_s > 0 else None


def _captures_left(
    connection: Connection, job: Job, points: dict[str, int], captures: dict[str, int]
) -> float:
    """Points that are not located yet will bring captures as the others did."""
    unlocated = work.count_work(connection, job.id)[Stage.LOCATE] if points else 0
    located = sum(points.values()) - unlocated
    per_point = sum(captures.values()) / located if located else 1.0
    return captures.get(State.PENDING, 0) + unlocated * per_point


def read_progress(connection: Connection, job: Job) -> Progress:
    left = work.count_work(connection, job.id)
    points = job_rows.total_of_stage(connection, job.id, Stage.LOCATE)
    captures = job_rows.total_of_stage(connection, job.id, Stage.FETCH)
    waits = bool(job_rows.held_stages(connection, job.id))
    located = points - left.pop(Stage.LOCATE)
    del left[Stage.AGGREGATE]
    to_measure = {stage: left.pop(stage) for stage in OPTIONAL_STAGES}
    finished = captures - sum(left.values())
    parts = [f"{located:,} of {points:,} points"] if points else []
    parts.append(f"{finished:,} of {captures:,} captures")
    parts += [f"{stage} left for {count:,}" for stage, count in to_measure.items() if count]
    parts += ["waiting"] * waits
    done = located + finished + sum(finished - to_measure[stage] for stage in job.optional_stages)
    total = points + captures * (1 + len(job.optional_stages))
    return Progress(", ".join(parts), done, total)
