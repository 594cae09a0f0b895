"""One pass from a job's scored captures to its stored verdicts and figures."""

from collections.abc import Iterator
from dataclasses import fields
from typing import Any

import numpy as np
from sqlalchemy import Connection

from greenview.db import inputs, summaries
from greenview.db.bulk import chunks
from greenview.db.database import Database
from greenview.db.jobs import Job
from greenview.db.summaries import Arrays, Verdict
from greenview.geo.earth import cartesian
from greenview.geo.features import District, Flags, Points
from greenview.geo.hexagons import hexagon_districts
from greenview.geo.membership import in_any
from greenview.geo.neighbours import nearest, within_reach
from greenview.geo.summary import summarise
from greenview.geo.survey import Captures, SnappedPoints, Survey
from greenview.settings import JobSettings
from greenview.states import MEASURES, State
from greenview.tasks.settle import Settled, settle


def summarise_job(database: Database, job: Job) -> None:
    settings = JobSettings.model_validate(job.settings)
    measures = [name for stage in job.optional_stages for name in MEASURES[stage]]
    sampled = settings.provider is not None
    with database.read() as connection:
        given = inputs.given_districts(connection, job.id)
        streets = inputs.read_streets(connection, job.id)
        homes = inputs.read_homes(connection, job.id)
        scored = summaries.scored_captures(connection, job.id, measures, with_keys=len(homes) > 0)
        points = summaries.points_in_survey(connection, job.id) if sampled else None

    outside = _outside(scored, [] if sampled else given, homes, settings)
    settled = settle(scored, outside, None if sampled else settings.spacing)
    del scored["signature"]
    kept = settled.kept
    names = [field.name for field in fields(Captures) if field.name != "extra"]
    extra = {name: scored[name][kept] for name in measures}
    captures = Captures(**{name: scored[name][kept] for name in names}, extra=extra)
    snapped = None if points is None else _snapped(points, scored, settled)
    districts = given or _hexagons(captures, snapped)
    summary = summarise(
        Survey(districts, streets, homes, settings.buffer, settings.max_distance, captures, snapped)
    )

    with database.write() as connection:
        if not summaries.begin_summary(connection, job.id, job.revision):
            return
        verdicts = _verdicts(connection, scored, settled, settings)
        summaries.write_verdicts(connection, job.id, verdicts)
        if not given:
            inputs.replace_hexagons(connection, job.id, districts)
        keys = [district.id for district in districts]
        summaries.add_areas(connection, job.id, "district", keys, summary.districts)
        summaries.add_areas(connection, job.id, "group", summary.groups["id"], summary.groups)
        summaries.add_areas(connection, job.id, "city", ["all"], summary.city)
        summaries.add_streets(connection, job.id, len(streets), summary.streets)
        summaries.add_buffers(connection, job.id, summary.buffers)
        if len(homes):
            rows = _nearest_captures(homes, captures, scored["key"][kept], settings.max_distance)
            summaries.add_homes(connection, job.id, rows)


def _outside(
    scored: Arrays, districts: list[District], homes: Points, settings: JobSettings
) -> Flags:
    positions = scored["latitude"], scored["longitude"]
    if not districts:
        return np.zeros(len(scored["id"]), bool)
    inside = in_any(*positions, districts)
    if len(homes):
        # A home near the edge of the districts sees what lies beyond it.
        reach_m = max([settings.max_distance, *settings.buffer])
        centres = cartesian(homes.latitude, homes.longitude)
        inside |= within_reach(cartesian(*positions), centres, reach_m)
    return ~inside


def _snapped(points: Arrays, scored: Arrays, settled: Settled) -> SnappedPoints:
    """Point each point at its capture's place among the kept ones. The appended -1 is "none"."""
    by_id = np.argsort(scored["id"])
    sorted_ids = np.append(scored["id"][by_id], -2)
    at = np.searchsorted(sorted_ids[:-1], points["id"])
    index = np.where(sorted_ids[at] == points["id"], np.append(by_id, -1)[at], -1)
    stand_in = np.append(settled.stand_ins(scored), -1)[index]
    place_among_kept = np.append(np.cumsum(settled.kept) - 1, -1)
    return SnappedPoints(points["latitude"], points["longitude"], place_among_kept[stand_in])


def _hexagons(captures: Captures, points: SnappedPoints | None) -> list[District]:
    over = None if points is None else (points.latitude, points.longitude)
    return hexagon_districts(captures.latitude, captures.longitude, captures.views, over)


def _verdicts(
    connection: Connection, scored: Arrays, settled: Settled, settings: JobSettings
) -> dict[int, Verdict]:
    ids = scored["id"]
    replaced = set(ids[~settled.kept & (settled.stand_ins(scored) >= 0)].tolist())
    outside = Verdict(State.OUTSIDE.value, "the capture lies in no district", False)
    too_near = f"within --spacing {settings.spacing or 0:g} m of another"
    thinned = Verdict(State.FILTERED.value, too_near, False)
    verdicts = dict.fromkeys(ids[settled.outside].tolist(), outside)
    verdicts |= dict.fromkeys(ids[settled.thinned].tolist(), thinned)
    for twin, likeness in ((settled.exact_twin, "bytes"), (settled.near_twin, "scene")):
        copies = np.flatnonzero(twin >= 0)
        pairs = zip(ids[copies].tolist(), ids[twin[copies]].tolist(), strict=True)
        for some in chunks(pairs, 2_000):
            keys = summaries.keys_of_captures(connection, [original for _, original in some])
            for copy, original in some:
                reason = f"the same {likeness} as {keys.get(original)}"
                verdicts[copy] = Verdict(State.DUPLICATE.value, reason, copy in replaced)
    return verdicts


def _nearest_captures(
    homes: Points, captures: Captures, keys: Any, max_distance_m: float
) -> Iterator[tuple[Any, ...]]:
    index, distances = nearest(
        homes.latitude, homes.longitude, captures.latitude, captures.longitude
    )
    for home, (capture, distance_m) in enumerate(zip(index, distances.tolist(), strict=True)):
        if capture < 0:
            yield home, State.NO_IMAGERY.value, "the job has no scored capture", None, None
        elif distance_m > max_distance_m:
            reason = f"the nearest scored capture is {distance_m:,.0f} m away"
            yield home, State.TOO_FAR.value, reason, None, None
        else:
            yield home, State.SCORED.value, None, keys[capture], distance_m
