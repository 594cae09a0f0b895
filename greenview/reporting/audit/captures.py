"""The captures behind a job's figure for its whole area, and the part that each has in it."""

from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection

from greenview.db import inputs, summaries
from greenview.db.jobs import Job, read_basis
from greenview.db.report import read_captures
from greenview.db.summaries import Arrays
from greenview.geo.basis import Cameras
from greenview.geo.features import Floats, Integers
from greenview.geo.runs import totals, unique_pairs
from greenview.geo.shapes import districts_of
from greenview.settings import JobSettings


class Population(NamedTuple):
    """`parts` add up to 1. `gvi` is [n, 2], over whole views and on the job's basis.

    `fov_deg` is each lens in a job whose basis is the window ahead, and None in any other.
    """

    ids: Integers
    parts: Floats
    gvi: Floats
    fov_deg: Floats | None


def read_population(connection: Connection, job: Job, settings: JobSettings) -> Population:
    counted = summaries.counted_captures(connection, job.id)
    ranked = read_captures(connection, job)
    on_basis = ranked.gvi[_positions(ranked.ids, counted["id"])]
    parts = _weights(connection, job, settings, counted)
    ahead = read_basis(connection, job.id).basis == "ahead"
    return Population(
        counted["id"],
        parts / parts.sum(),
        np.column_stack([counted["gvi"], on_basis]),
        Cameras.of(counted, settings.fov, settings.views).fov_deg if ahead else None,
    )


def _weights(connection: Connection, job: Job, settings: JobSettings, counted: Arrays) -> Floats:
    size = len(counted["id"])
    if not (districts := inputs.given_districts(connection, job.id)):
        return np.ones(size)
    # A provider's capture counts where its point lies.
    places = summaries.sampled_points(connection, job.id) if settings.provider else counted
    used = np.isin(places["id"], counted["id"])
    place, district = districts_of(places["latitude"][used], places["longitude"][used], districts)
    capture = _positions(counted["id"], places["id"][used][place])
    district, capture = unique_pairs(district, capture)
    if all(each.weight is None for each in districts):
        return np.isin(np.arange(size), capture).astype(float)
    weights = np.array([each.weight or 0.0 for each in districts])
    return totals(capture, weights[district] / np.bincount(district)[district], size)


def _positions(ids: Integers, wanted: Integers) -> Integers:
    order = np.argsort(ids)
    return order[np.searchsorted(ids, wanted, sorter=order)]
