"""The points that a provider is asked about, and its rate limit, budget and past downloads."""

from collections.abc import Collection, Mapping, Sequence
from itertools import accumulate

from sqlalchemy import ColumnElement, Connection, case, delete, select, update

from greenview.db import work
from greenview.db.jobs import change_job
from greenview.db.schema import captures, downloads, images, jobs, points, rate_limits
from greenview.db.statements import Now, update_many, upsert
from greenview.sources.contract import Snap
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
    return _reopen(connection, job_id, points.c.state == State.FAILED)


def reopen_points_of(connection: Connection, job_id: int, capture_ids: Collection[int]) -> None:
    if capture_ids:
        keys = select(captures.c.key).where(captures.c.id.in_(capture_ids))
        _reopen(connection, job_id, points.c.capture_key.in_(keys))


def _reopen(connection: Connection, job_id: int, which: ColumnElement[bool]) -> int:
    positions = connection.scalars(
        update(points)
        .where(points.c.job_id == job_id, which)
        .values(state=State.PENDING, reason=None, capture_key=None, distance_m=None)
        .returning(points.c.position)
    ).all()
    work.add_work(connection, job_id, Stage.LOCATE, positions)
    return len(positions)


def book_requests(connection: Connection, provider: str, duration_s: float) -> float:
    """Book the provider's next free stretch of time, and give the wait until it begins."""
    start = case((rate_limits.c.next_at > Now(), rate_limits.c.next_at), else_=Now())
    until_end_s = connection.execute(
        upsert(connection, rate_limits)
        .values(provider=provider, next_at=Now() + duration_s)
        .on_conflict_do_update(index_elements=["provider"], set_={"next_at": start + duration_s})
        .returning(rate_limits.c.next_at - Now())
    ).scalar_one()
    return max(0.0, float(until_end_s) - duration_s)


def reserve_images(connection: Connection, job_id: int, costs: Sequence[int]) -> int:
    """Charge the job for as many of the first `costs` as its cap allows, and say how many.

    A job without a cap is charged too, so that `billed` counts every job's image requests.
    """
    query = select(jobs.c.max_images - jobs.c.billed).where(jobs.c.id == job_id)
    left = connection.scalar(query.with_for_update(key_share=True))
    totals = [total for total in accumulate(costs) if left is None or total <= left]
    if totals:
        change_job(connection, job_id, billed=jobs.c.billed + totals[-1])
    return len(totals)


def refund_images(connection: Connection, job_id: int, unsent: int) -> None:
    if unsent:
        change_job(connection, job_id, billed=jobs.c.billed - unsent)


def read_downloads(
    connection: Connection, provider: str, locators: Collection[str]
) -> dict[str, str]:
    query = select(downloads.c.locator, downloads.c.sha256)
    query = query.where(downloads.c.provider == provider, downloads.c.locator.in_(locators))
    return {row.locator: row.sha256 for row in connection.execute(query)}


def forget_downloads(
    connection: Connection, provider: str, job_id: int, states: Collection[State]
) -> None:
    """Have the images of the job's captures in those states downloaded afresh."""
    spoilt = select(images.c.locator).join(captures)
    spoilt = spoilt.where(captures.c.job_id == job_id, captures.c.state.in_(states))
    connection.execute(
        delete(downloads).where(downloads.c.provider == provider, downloads.c.locator.in_(spoilt))
    )


def add_downloads(connection: Connection, provider: str, hashes: Mapping[str, str]) -> None:
    if not hashes:
        return
    statement = upsert(connection, downloads)
    connection.execute(
        statement.on_conflict_do_update(
            index_elements=["provider", "locator"], set_={"sha256": statement.excluded.sha256}
        ).returning(downloads.c.locator),  # With RETURNING, the rows go in one statement.
        [{"provider": provider, "locator": key, "sha256": hashes[key]} for key in sorted(hashes)],
    )
