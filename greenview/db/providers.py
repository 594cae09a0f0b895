"""The points that a provider is asked about, and its rate limit, budget and past downloads."""

from collections.abc import Collection, Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

from sqlalchemy import Connection, case, exists, select

from greenview.db.jobs import change_job
from greenview.db.schema import (
    captures,
    claims,
    downloading,
    downloads,
    images,
    jobs,
    placeholders,
    points,
    rate_limits,
)
from greenview.db.statements import Now, insert_many, update_many, upsert
from greenview.sources.contract import Details, Snap
from greenview.states import Rejection, State


class Download(NamedTuple):
    """An image in the store, with any details that came with it."""

    sha256: str
    details: Details | None = None


def read_points(
    connection: Connection, job_id: int, positions: Collection[int]
) -> tuple[dict[int, tuple[float, float]], set[int]]:
    """Each point's latitude and longitude, and the points whose capture was lost."""
    query = select(*points.c["position", "latitude", "longitude", "passed_over"])
    query = query.where(points.c.job_id == job_id, points.c.position.in_(positions))
    rows = connection.execute(query.order_by(points.c.position)).all()
    again = {row.position for row in rows if row.passed_over is not None}
    return {row.position: (row.latitude, row.longitude) for row in rows}, again


def located_point(connection: Connection, job_id: int) -> tuple[float, float] | None:
    """A point about which the provider has answered."""
    unasked = (State.PENDING, State.OUTSIDE, State.FAILED)
    answered = points.c.state.is_(None) | ~points.c.state.in_(unasked)
    query = select(points.c.latitude, points.c.longitude).where(points.c.job_id == job_id, answered)
    row = connection.execute(query.limit(1)).first()
    return None if row is None else (row.latitude, row.longitude)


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


def book_requests(
    connection: Connection, provider: str, duration_s: float, within_s: float = 1e9
) -> float | None:
    """Book the next free stretch of time, and give the wait for it. None if it ends too late."""
    start = case((rate_limits.c.next_at > Now(), rate_limits.c.next_at), else_=Now())
    until_end_s = connection.execute(
        upsert(connection, rate_limits)
        .values(provider=provider, next_at=Now() + duration_s)
        .on_conflict_do_update(
            index_elements=["provider"],
            set_={"next_at": start + duration_s},
            where=start + duration_s <= Now() + within_s,
        )
        .returning(rate_limits.c.next_at - Now())
    ).scalar()
    return None if until_end_s is None else max(0.0, float(until_end_s) - duration_s)


def book_until(connection: Connection, provider: str, ahead_s: float) -> None:
    statement = upsert(connection, rate_limits).values(provider=provider, next_at=Now() + ahead_s)
    latest = {"next_at": statement.excluded.next_at}
    connection.execute(statement.on_conflict_do_update(index_elements=["provider"], set_=latest))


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
) -> dict[str, Download]:
    """Each that came before, unless it was a placeholder."""
    real = ~exists().where(placeholders.c.sha256 == downloads.c.sha256)
    query = select(*downloads.c["locator", "sha256", "details"]).where(real)
    query = query.where(downloads.c.provider == provider, downloads.c.locator.in_(locators))
    rows = connection.execute(query)
    return {key: Download(sha256, its and Details.from_json(its)) for key, sha256, its in rows}


def served_images(connection: Connection, job_id: int, host: str) -> list[str]:
    """The locators of the job's last few images that came, among those that name a host."""
    query = select(images.c.locator).join(captures).where(captures.c.job_id == job_id)
    query = query.where(images.c.sha256.is_not(None), images.c.position == 0)
    query = query.where(images.c.locator.contains(host, autoescape=True))
    return list(connection.scalars(query.order_by(captures.c.id.desc()).limit(3)))


def begin_downloads(
    connection: Connection, provider: str, locators: Collection[str], token: int
) -> set[str]:
    """Give those of these images that no other claim is downloading, and keep others off them."""
    # The lock keeps the claim from being freed meanwhile. One that has been gets nothing.
    alive = select(claims.c.token).where(claims.c.token == token)
    if connection.scalar(alive.with_for_update(read=True, key_share=True)) is None:
        return set()
    # In order, so that two claims wait for each other and do not deadlock.
    rows = ((provider, locator, token) for locator in sorted(locators))
    insert_many(connection, downloading, downloading.c.keys(), rows, skip_existing=True)
    return set(
        connection.scalars(select(downloading.c.locator).where(downloading.c.token == token))
    )


def add_downloads(connection: Connection, provider: str, came: Mapping[str, Download]) -> None:
    if not came:
        return
    statement = upsert(connection, downloads)
    latest = {name: statement.excluded[name] for name in Download._fields}
    statement = statement.on_conflict_do_update(index_elements=["provider", "locator"], set_=latest)
    rows = [
        {"provider": provider, "locator": key, "sha256": sha256, "details": its and its.as_json()}
        for key, (sha256, its) in sorted(came.items())
    ]
    # With RETURNING, the rows go in one statement.
    connection.execute(statement.returning(downloads.c.locator), rows)


def write_authors(connection: Connection, by_capture: Mapping[int, str | None]) -> None:
    update_many(connection, captures, ("author",), ((by, key) for key, by in by_capture.items()))
