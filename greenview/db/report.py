"""What the report and the rating pages read, beyond the figures of districts and groups."""

from collections.abc import Collection
from typing import NamedTuple, Self

import numpy as np
from sqlalchemy import ColumnElement, Connection, and_, func, select

from greenview.db.captures import Image
from greenview.db.jobs import Job
from greenview.db.schema import ahead_results, captures, images, points, streets, views
from greenview.db.statements import stream
from greenview.db.views import COUNTED
from greenview.geo.features import Floats, Integers
from greenview.states import State


class RankedCaptures(NamedTuple):
    """The captures that count, greenest first. `positions` is [n, 2] longitude and latitude."""

    ids: Integers
    positions: Floats
    gvi: Floats

    @classmethod
    def none(cls) -> Self:
        return cls(np.empty(0, np.int64), np.empty((0, 2)), np.empty(0))


class Credit(NamedTuple):
    """What is not stated is empty."""

    author: str
    licence: str
    captures: int


class ScoredView(NamedTuple):
    image: Image
    heading_deg: float | None
    gvi: float
    taken: str | None
    author: str | None
    licence: str | None
    latitude: float
    longitude: float


class Candidate(NamedTuple):
    """A capture that people may be asked to rate."""

    id: int
    key: str
    latitude: float
    longitude: float
    gvi: float
    author: str | None
    licence: str | None


def _counted(job: Job) -> ColumnElement[bool]:
    return and_(captures.c.job_id == job.id, COUNTED)


def read_street_shapes(connection: Connection, job: Job, limit: int) -> list[bytes]:
    """Every street as WKB, or none if there are more than `limit`."""
    query = select(streets.c.geometry).where(streets.c.job_id == job.id).limit(limit + 1)
    shapes = list(connection.scalars(query.order_by(streets.c.position)))
    return shapes if len(shapes) <= limit else []


def read_captures(connection: Connection, job: Job) -> RankedCaptures:
    """Each has the figure that its areas count: that of the window ahead, if the job uses it."""
    gvi = func.coalesce(ahead_results.c.gvi, captures.c.gvi)
    window = and_(ahead_results.c.job_id == job.id, ahead_results.c.capture_id == captures.c.id)
    query = select(*captures.c["id", "longitude", "latitude"], gvi).outerjoin(ahead_results, window)
    query = query.where(_counted(job)).order_by(gvi.desc(), captures.c.key)
    parts = (np.array([*map(tuple, rows)], float) for rows in stream(connection, query))
    found = np.concatenate([np.empty((0, 4)), *parts])
    return RankedCaptures(found[:, 0].astype(np.int64), found[:, 1:3], found[:, 3])


def read_waiting(connection: Connection, job: Job, *, of_points: bool) -> Floats:
    """[n, 2] latitude and longitude of what has no outcome yet, or NaN where they are not known.

    A provider's capture counts where its point lies, so give `of_points` for a provider's job.
    """
    query = select(*captures.c["latitude", "longitude"])
    query = query.where(captures.c.job_id == job.id, captures.c.state == State.PENDING.value)
    if of_points:
        its_capture = and_(captures.c.job_id == job.id, captures.c.key == points.c.capture_key)
        pending = func.coalesce(points.c.state, captures.c.state) == State.PENDING.value
        query = select(*points.c["latitude", "longitude"]).outerjoin(captures, its_capture)
        query = query.where(points.c.job_id == job.id, pending)
    parts = (np.array([*map(tuple, rows)], float) for rows in stream(connection, query))
    return np.concatenate([np.empty((0, 2)), *parts])


def read_projections(connection: Connection, job: Job) -> set[str]:
    """Whether the captures that count have `flat` images, `panorama` ones, or both."""
    query = select(images.c.projection).join_from(captures, images).where(_counted(job))
    return set(connection.scalars(query.distinct()))


def read_credits(connection: Connection, job: Job) -> list[Credit]:
    """Who took the captures that count, most first."""
    named = captures.c.author, captures.c.licence
    rows = connection.execute(select(*named, func.count()).where(_counted(job)).group_by(*named))
    found = [Credit(author or "", licence or "", count) for author, licence, count in rows]
    return sorted(found, key=lambda one: (-one.captures, one.author, one.licence))


def typical_views(connection: Connection, ids: Collection[int]) -> dict[int, ScoredView]:
    """For each capture, the view whose GVI is nearest to the capture's own."""
    query = (
        select(
            captures.c.id,
            *views.c["heading_deg", "gvi"],
            *captures.c["taken", "author", "licence", "latitude", "longitude"],
            *images.c[*Image._fields],
        )
        .join_from(captures, images)
        .join(views, views.c.result == images.c.result)
        .where(captures.c.id.in_(ids), ~images.c.repeated)
        .order_by(func.abs(views.c.gvi - captures.c.gvi), images.c.position, views.c.position)
    )
    typical: dict[int, ScoredView] = {}
    image_from = len(ScoredView._fields)
    for row in connection.execute(query):
        typical.setdefault(row[0], ScoredView(Image(*row[image_from:]), *row[1:image_from]))
    return typical


def list_counted(connection: Connection, job: Job) -> list[int]:
    """The ids of the captures that count, in an order that is the same in every run of a job."""
    query = select(captures.c.id).where(_counted(job)).order_by(captures.c.key)
    return list(connection.scalars(query))


def read_candidate(connection: Connection, capture_id: int) -> Candidate:
    query = select(*captures.c[*Candidate._fields]).where(captures.c.id == capture_id)
    return Candidate(*connection.execute(query).one())
