"""Where each row of results lies on the map, in WGS 84."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np
import shapely
from sqlalchemy import Connection

from greenview.db.jobs import Job
from greenview.db.results import Batch, Rows, district_shapes
from greenview.geo.features import Geometries
from greenview.levels import Level

WGS84 = "EPSG:4326"


def with_shapes(connection: Connection, job: Job, level: Level, rows: Rows) -> Rows:
    """Give the rows a `geometry`, which is None for one without a position."""
    if level == "group":
        shapes_of = _outlines(district_shapes(connection, job))
    else:
        shapes_of = _stored if "geometry" in rows.kinds else _positions
    batches = (batch | {"geometry": shapes_of(batch)} for batch in rows.batches)
    return Rows(rows.kinds | {"geometry": object}, batches)


def district_outlines(connection: Connection, job: Job) -> Geometries:
    stored = np.array([wkb for _, wkb in district_shapes(connection, job)], object)
    return np.asarray(shapely.from_wkb(stored))


def _stored(batch: Batch) -> Any:
    return shapely.from_wkb(batch["geometry"])


def _positions(batch: Batch) -> Any:
    coordinates = np.array([batch["longitude"], batch["latitude"]], float).T
    return np.where(np.isnan(coordinates).any(axis=1), np.array(None), shapely.points(coordinates))


def _outlines(districts: list[tuple[str | None, bytes]]) -> Callable[[Batch], Any]:
    members = defaultdict(list)
    for group, wkb in districts:
        members[group].append(shapely.from_wkb(wkb))
    groups = {group: shapely.union_all(shapes) for group, shapes in members.items()}
    city = shapely.union_all(list(groups.values())) if groups else None

    def shapes_of(batch: Batch) -> Any:
        areas = zip(batch["level"], batch["group"], strict=True)
        return np.array([city if level == "city" else groups[key] for level, key in areas], object)

    return shapes_of
