"""What a comparison reads of a job."""

from typing import Any

import numpy as np
from sqlalchemy import ColumnElement, Connection, case, func, select

from greenview.db.schema import captures, images, views
from greenview.db.summaries import Arrays, read_arrays
from greenview.states import State

_TYPES = {
    "id": np.int64,
    "latitude": float,
    "longitude": float,
    "gvi": float,
    "views": np.int64,
    "panorama": bool,
    "taken": "datetime64[D]",
    "fingerprint": np.int64,
}
_COUNTED = (captures.c.state == State.SCORED, captures.c.verdict.is_(None))


def counted_captures(connection: Connection, job_id: int) -> Arrays:
    """The captures that the job's figures count, in key order, with a flat one's camera."""
    camera = map(_least_if_flat, ("heading_deg", "fov_deg"))
    query = select(*captures.c[*_TYPES], *camera).where(captures.c.job_id == job_id, *_COUNTED)
    return read_arrays(connection, query.order_by(captures.c.key), [*_TYPES.values(), float, float])


def runtimes(connection: Connection, job_id: int) -> set[str]:
    """What scored the job's captures, going by the first view of each."""
    query = (
        select(views.c.runtime)
        .join_from(captures, images)
        .join(views, views.c.result == images.c.result)
        .where(captures.c.job_id == job_id, *_COUNTED, images.c.position == 0)
    )
    return set(connection.scalars(query.where(views.c.position == 0).distinct()))


def _least_if_flat(name: str) -> ColumnElement[Any]:
    least = select(func.min(images.c[name])).where(images.c.capture_id == captures.c.id)
    return case((~captures.c.panorama, least.scalar_subquery())).label(name)
