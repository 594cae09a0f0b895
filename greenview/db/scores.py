"""What the models found: scored views, which jobs share, and each capture's own measures."""

import json
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from operator import itemgetter
from typing import NamedTuple

from sqlalchemy import Connection, literal, select, update

from greenview.db.jobs import Job
from greenview.db.schema import captures, measurements, views, work
from greenview.db.statements import among, insert_many, update_many, upsert
from greenview.measures import SHARES
from greenview.models.greenery.contract import ViewScore
from greenview.states import Rejection, Stage, State

_in_order = itemgetter(*SHARES)

Columns = Mapping[str, float | str | None]


class CaptureScore(NamedTuple):
    """Equal fingerprints mean the same bytes, and like signatures the same scene.

    The fields from `front` on are of the picture that faces the way of travel.
    """

    shares: Mapping[str, float | None]
    views: int
    fingerprint: int
    signature: bytes
    front: str
    device: str | None
    heading_deg: float | None
    fov_deg: float | None
    aspect: float | None
    partial: bool


def read_views(connection: Connection, results: Collection[str]) -> dict[str, list[ViewScore]]:
    query = select(views.c.result, *views.c[*ViewScore._fields]).order_by(*views.primary_key)
    found = defaultdict(list)
    query = query.where(among(connection, views.c.result, results))
    for result, *columns in connection.execute(query):
        view = ViewScore._make(columns)
        found[result].append(view._replace(flaw=State(view.flaw)) if view.flaw else view)
    return dict(found)


def add_views(
    connection: Connection, by_result: Mapping[str, Sequence[ViewScore]], runtime: str
) -> None:
    # In key order, so that workers who scored the same picture wait and do not deadlock.
    rows = (
        (result, position, runtime, *view)
        for result in sorted(by_result)
        for position, view in enumerate(by_result[result])
    )
    columns = ("result", "position", "runtime", *ViewScore._fields)
    insert_many(connection, views, columns, rows, skip_existing=True)


def write_scores(connection: Connection, scores: Mapping[int, CaptureScore]) -> None:
    rows = (
        (State.SCORED.value, *_in_order(shares), *others, capture_id)
        for capture_id, (shares, *others) in scores.items()
    )
    update_many(connection, captures, ("state", *SHARES, *CaptureScore._fields[1:]), rows)


def read_measurements(connection: Connection, results: Collection[str]) -> dict[str, Columns]:
    rows = connection.execute(select(measurements).where(measurements.c.result.in_(results)))
    return {result: json.loads(columns) for result, columns in rows}


def add_measurements(connection: Connection, by_result: Mapping[str, Columns]) -> None:
    rows = ((result, json.dumps(by_result[result])) for result in sorted(by_result))
    insert_many(connection, measurements, ("result", "columns"), rows, skip_existing=True)


def write_measures(connection: Connection, stage: Stage, measured: Mapping[int, Columns]) -> None:
    names = list(next(iter(measured.values()), ()))
    rows = (
        (State.SCORED.value, *(measured[key][name] for name in names), key)
        for key in sorted(measured)
    )
    update_many(connection, captures, (f"{stage}_state", *names), rows)


def reject_measures(
    connection: Connection, stage: Stage, rejections: Mapping[int, Rejection]
) -> None:
    rows = ((state.value, reason, key) for key, (state, reason) in sorted(rejections.items()))
    update_many(connection, captures, (f"{stage}_state", f"{stage}_reason"), rows)


def request_missing(connection: Connection, job: Job) -> None:
    """Add work for each scored capture that one of the job's optional stages has not seen."""
    for stage in job.optional_stages:
        missing = select(captures.c.job_id, literal(stage.value), captures.c.id).where(
            captures.c.job_id == job.id,
            captures.c.state == State.SCORED,
            captures.c[f"{stage}_state"].is_(None),
        )
        adding = upsert(connection, work).from_select(("job_id", "stage", "subject"), missing)
        connection.execute(adding.on_conflict_do_nothing())


def reopen_measures(connection: Connection, job: Job) -> int:
    """Ask again for the measures that failed, and say how many."""
    count = 0
    for stage in job.optional_stages:
        state, reason = captures.c[f"{stage}_state", f"{stage}_reason"]
        failed = update(captures).where(captures.c.job_id == job.id, state != State.SCORED)
        count += connection.execute(failed.values({state: None, reason: None})).rowcount
    request_missing(connection, job)
    return count
