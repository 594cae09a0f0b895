"""A provider's captures that gave no picture, and the points that must then look further.

A point ends with its best capture that is not lost, in whatever order the losses come to light.
"""

from collections.abc import Collection
from itertools import batched

from sqlalchemy import ColumnElement, Connection, and_, delete, func, or_, select, update

from greenview.db import work
from greenview.db.captures import remove_captures
from greenview.db.schema import captures, downloads, images, placeholders, points
from greenview.db.statements import ROWS_PER_STATEMENT, insert_many, update_many
from greenview.states import OPTIONAL_STAGES, Rejection, Stage, State

LOST = (State.FAILED, State.UNREADABLE, State.BLANK)
PLACEHOLDER = Rejection(State.BLANK, "the provider sent the same picture for different places")
# About 10 m. A picture that was uploaded twice has the same bytes at the same place.
_SAME_PLACE_DEG = 0.0001
# What a capture has before it is scored.
_UNSCORED = {
    "id",
    "job_id",
    "key",
    "latitude",
    "longitude",
    "taken",
    "author",
    "licence",
    "panorama",
}


def _lost(job_id: int) -> ColumnElement[bool]:
    return and_(captures.c.job_id == job_id, captures.c.state.in_(LOST))


def lost_keys(connection: Connection, job_id: int) -> frozenset[str]:
    return frozenset(connection.scalars(select(captures.c.key).where(_lost(job_id))))


def look_further(connection: Connection, job_id: int) -> None:
    """Send each point whose capture is lost back to be located, unless it has no other."""
    its_lost = points.c.capture_key.in_(select(captures.c.key).where(_lost(job_id)))
    unaware = points.c.passed_over.is_distinct_from(points.c.capture_key)
    _reopen(connection, job_id, and_(its_lost, unaware), points.c.capture_key)


def note_last_resorts(connection: Connection, job_id: int, keys: dict[int, str]) -> None:
    """These points were offered nothing but a lost capture, and end with it."""
    rows = ((key, job_id, position) for position, key in keys.items())
    update_many(connection, points, ("passed_over",), rows)


def reopen_points(connection: Connection, job_id: int) -> int:
    """Start afresh with the points that failed, or that had to pass over a capture."""
    which = or_(points.c.state == State.FAILED, points.c.passed_over.is_not(None))
    return _reopen(connection, job_id, which, None)


def _reopen(
    connection: Connection,
    job_id: int,
    which: ColumnElement[bool],
    passed_over: ColumnElement[str] | None,
) -> int:
    # Locked in order, since several workers may find the same points at once.
    ours = select(points.c.position).where(points.c.job_id == job_id, which)
    positions = connection.scalars(ours.order_by(points.c.position).with_for_update()).all()
    cleared = dict.fromkeys(("reason", "capture_key", "distance_m"))
    for some in batched(positions, ROWS_PER_STATEMENT):
        these = update(points).where(points.c.job_id == job_id, points.c.position.in_(some))
        connection.execute(these.values(state=State.PENDING, passed_over=passed_over, **cleared))
    work.add_work(connection, job_id, Stage.LOCATE, positions)
    return len(positions)


def known_placeholders(connection: Connection, hashes: Collection[str]) -> set[str]:
    return set(connection.scalars(select(placeholders).where(placeholders.c.sha256.in_(hashes))))


def drop_placeholders(connection: Connection, job_id: int) -> bool:
    """Take the numbers from captures with bytes that also came for another place or heading.

    They end as if the bytes had been known when they came. Says whether there were any.
    """
    apart = (func.max(each) - func.min(each) for each in captures.c["latitude", "longitude"])
    # A degree of longitude is half as long at 60°.
    far = (span > _SAME_PLACE_DEG * scale for span, scale in zip(apart, (1, 2), strict=True))
    fetched = (captures.c.job_id == job_id, images.c.sha256.is_not(None))
    repeated = select(images.c.sha256).join(captures).where(*fetched).group_by(images.c.sha256)
    repeated = repeated.having(or_(*far, func.count() > func.count(captures.c.id.distinct())))
    rows = sorted(map(tuple, connection.execute(repeated)))
    insert_many(connection, placeholders, ("sha256",), rows, skip_existing=True)

    spoilt = select(captures.c.id).join(images).where(*fetched, captures.c.state != State.PENDING)
    spoilt = spoilt.where(images.c.sha256.in_(select(placeholders)))
    ids = connection.scalars(spoilt.distinct().order_by(captures.c.id)).all()
    ended = dict.fromkeys(set(captures.c.keys()) - _UNSCORED) | PLACEHOLDER._asdict()
    for some in batched(ids, ROWS_PER_STATEMENT):
        for stage in OPTIONAL_STAGES:
            work.finish(connection, job_id, stage, some)
        connection.execute(update(captures).where(captures.c.id.in_(some)).values(ended))
        its_images = update(images).where(images.c.capture_id.in_(some))
        connection.execute(its_images.values(sha256=None, result=None, repeated=False))
    return bool(ids)


def forget_bad_downloads(connection: Connection, provider: str, job_id: int) -> None:
    """A provider can send a blank or a cut file for a while, so the next try asks it afresh."""
    bad = captures.c.state.in_((State.UNREADABLE, State.BLANK))
    spoilt = select(images.c.locator).join(captures)
    spoilt = spoilt.where(captures.c.job_id == job_id, bad, images.c.sha256.is_not(None))
    connection.execute(
        delete(downloads).where(downloads.c.provider == provider, downloads.c.locator.in_(spoilt))
    )


def drop_unchosen(connection: Connection, job_id: int) -> bool:
    """Remove the captures that stood in for lost ones which have since come. Says if any did."""
    found = select(captures.c.key).where(captures.c.job_id == job_id, ~captures.c.state.in_(LOST))
    unchosen = found.except_(select(points.c.capture_key).where(points.c.job_id == job_id))
    query = select(captures.c.id).where(captures.c.job_id == job_id, captures.c.key.in_(unchosen))
    ids = connection.scalars(query).all()
    for some in batched(ids, ROWS_PER_STATEMENT):
        remove_captures(connection, job_id, some)
    return bool(ids)
