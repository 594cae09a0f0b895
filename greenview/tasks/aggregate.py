"""The aggregate stage: decide which captures count, and store every figure made from them.

Captures come in key order and the first of a kind stays, so arrival order plays no part.
"""

import time
from collections.abc import Mapping
from dataclasses import dataclass, fields
from itertools import batched

import numpy as np
from sqlalchemy import Connection

from greenview.db import inputs, jobs, lost, scores, summaries, work
from greenview.db.basis import write_windows
from greenview.db.database import Database
from greenview.db.jobs import Job
from greenview.db.summaries import Arrays, SetAside
from greenview.geo.buffers import STANDPOINT_M, standpoints
from greenview.geo.earth import cartesian, nearest, pair_chunks_within, thin, within_reach
from greenview.geo.features import (
    Captures,
    District,
    Flags,
    Integers,
    Points,
    SnappedPoints,
    Study,
)
from greenview.geo.hexagons import hexagon_districts
from greenview.geo.runs import entries, means
from greenview.geo.shapes import in_any
from greenview.geo.summary import Table, as_table, summarise
from greenview.imagery.signatures import are_near_duplicates
from greenview.measures import averaged
from greenview.models.greenery.contract import METHOD_VERSION
from greenview.settings import JobSettings
from greenview.states import Rejection, Stage, State
from greenview.tasks.basis import make_alike
from greenview.tasks.claim import Claim, Outcomes
from greenview.tasks.context import Context
from greenview.tasks.fetch_provider import settle_losses

NEAR_DUPLICATE_M = 10.0
# A running job's figures are renewed this often, or less if that would take over 5% of a core.
INTERIM_EVERY_S = 30.0
_REST_PER_SECOND_OF_WORK = 20


@dataclass(frozen=True, slots=True)
class Settled:
    """Each array has an entry per capture. A twin is the index of the kept original, or -1."""

    outside: Flags
    exact_twin: Integers
    near_twin: Integers
    thinned: Flags

    @property
    def kept(self) -> Flags:
        return ~self.outside & (self.exact_twin < 0) & (self.near_twin < 0) & ~self.thinned

    def originals(self) -> Integers:
        """For each capture, the one of which it is a duplicate, or itself."""
        original = np.where(self.exact_twin < 0, np.arange(len(self.outside)), self.exact_twin)
        return np.where(self.near_twin[original] < 0, original, self.near_twin[original])

    def stand_ins(self, scored: Arrays) -> Integers:
        """For each capture, the kept one that shows its place: itself, a twin beside it, or -1."""
        own = np.arange(len(self.outside))
        original = np.where(self.exact_twin < 0, own, self.exact_twin)
        positions = cartesian(scored["latitude"], scored["longitude"])
        beside = np.linalg.norm(positions - positions[original], axis=1) <= NEAR_DUPLICATE_M
        original = self.originals()
        return np.where(beside & self.kept[original], original, -1)


def aggregate(context: Context, claim: Claim) -> None:
    started = time.monotonic()
    with context.database.write() as connection:
        if work.stages_with_work(connection, claim.job.id) == {Stage.AGGREGATE}:
            # Batches that were in hand when a stage was added to the job did not know of it.
            scores.request_missing(connection, claim.job)
            if provider := claim.settings.provider:
                settle_losses(connection, provider, claim.job.id)
        last = work.stages_with_work(connection, claim.job.id) == {Stage.AGGREGATE}
        # Read after the check, so that the revision covers every row that was finished by then.
        job = jobs.job_by_id(connection, claim.job.id) or claim.job
        stale = jobs.summarised_revision(connection, job.id) < job.revision
    if stale:
        summarise_job(context.database, job)

    if last:
        with claim.recording(Outcomes(finished=[work.WHOLE_JOB])) as connection:
            jobs.finish_job(connection, job.id)
    else:
        rest_s = max(INTERIM_EVERY_S, (time.monotonic() - started) * _REST_PER_SECOND_OF_WORK)
        claim.record(Outcomes(postponed={work.WHOLE_JOB: rest_s}))


def summarise_job(database: Database, job: Job) -> None:
    settings = JobSettings.model_validate(job.settings)
    measures = averaged("capture", Stage.INFER, *job.optional_stages)
    sampled = settings.provider is not None
    if sampled and job.state != "done" and job.method == METHOD_VERSION:
        with database.write() as connection:
            lost.drop_placeholders(connection, job.id)
    with database.read() as connection:
        given = inputs.given_districts(connection, job.id)
        streets = inputs.read_streets(connection, job.id)
        homes = inputs.read_homes(connection, job.id)
        scored = summaries.scored_captures(connection, job.id, measures, with_keys=len(homes) > 0)
        points = summaries.sampled_points(connection, job.id) if sampled else None

    scored, beyond, outside = _inside_first(scored, [] if sampled else given, homes, settings)
    settled = settle(scored, outside)
    with database.read() as connection:
        alike = make_alike(connection, job, scored, outside, beyond, settled.originals())
    left_out = np.any([outside, *alike.aside.values()], axis=0)
    if (left_out != outside).any():
        # A capture that is set aside must not keep its duplicate from counting.
        settled = settle(scored, left_out)
    if settings.spacing and not sampled:
        left = np.flatnonzero(settled.kept)
        places = scored["latitude"][left], scored["longitude"][left]
        settled.thinned[left] = ~thin(*places, settings.spacing)
    del scored["signature"]
    scored |= alike.windows
    kept = settled.kept
    facts = (field.name for field in fields(Captures) if field.name != "measures")
    captures = Captures(
        **{name: scored[name][kept] for name in facts},
        measures={name: scored[name][kept] for name in measures},
    )
    snapped = None if points is None else _snapped(points, scored, settled)
    districts = given or _hexagons(captures, snapped)
    summary = summarise(
        Study(
            districts,
            streets,
            homes,
            settings.buffer,
            settings.max_distance,
            captures,
            snapped,
            chosen=settings.points is not None,
            drawn=not given,
        )
    )
    # A point keeps all of its standpoint's directions, whatever --spacing leaves to the areas.
    usable = kept | settled.thinned
    at_homes = _at_homes(homes, scored, usable, alike.aside, settings) if len(homes) else {}

    with database.write() as connection:
        if not summaries.begin_summary(connection, job.id, job.revision):
            return
        set_aside = _set_aside(connection, scored, settled, settings)
        for (state, reason), flags in alike.aside.items():
            why = SetAside(state.value, reason, False)
            set_aside |= dict.fromkeys(scored["id"][flags].tolist(), why)
        jobs.write_basis(connection, job.id, alike.basis)
        if alike.windows:
            write_windows(connection, job.id, scored["id"], alike.windows)
        summaries.write_set_aside(connection, job.id, set_aside)
        if not given:
            inputs.replace_hexagons(connection, job.id, districts)
        keys = [district.id for district in districts]
        summaries.add_areas(connection, job.id, "district", keys, summary.districts)
        summaries.add_areas(connection, job.id, "group", summary.groups["id"], summary.groups)
        summaries.add_areas(connection, job.id, "city", ["all"], summary.city)
        summaries.add_streets(connection, job.id, len(streets), summary.streets)
        summaries.add_buffers(connection, job.id, summary.buffers)
        summaries.add_homes(connection, job.id, len(homes), at_homes)


def settle(scored: Arrays, outside: Flags) -> Settled:
    latitude, longitude = scored["latitude"], scored["longitude"]
    count = len(latitude)
    settled = Settled(outside, np.full(count, -1), np.full(count, -1), np.zeros(count, bool))

    left = np.flatnonzero(settled.kept)
    _, first, kind = np.unique(scored["fingerprint"][left], return_index=True, return_inverse=True)
    original = left[first[kind]]
    settled.exact_twin[left] = np.where(original == left, -1, original)

    left = np.flatnonzero(settled.kept)
    for pairs in pair_chunks_within(latitude[left], longitude[left], NEAR_DUPLICATE_M):
        _mark_near_duplicates(left[pairs], scored, settled.near_twin)
    return settled


def _mark_near_duplicates(pairs: Integers, scored: Arrays, twin: Integers) -> None:
    pairs = pairs[(twin[pairs] < 0).all(axis=1)]
    involved, local = np.unique(pairs, return_inverse=True)
    alike = are_near_duplicates(scored["signature"][involved].tolist(), local.reshape(-1, 2))
    for first, second in pairs[alike].tolist():
        # A chain of slightly different frames must not collapse into its first.
        if twin[first] < 0 and twin[second] < 0:
            twin[second] = first


def _inside_first(
    scored: Arrays, districts: list[District], homes: Points, settings: JobSettings
) -> tuple[Arrays, Flags, Flags]:
    """The captures, those in a district first; which are in none; and which are of no use at all.

    A home near the edge of the districts sees what lies beyond it. Since the first of a kind
    stays, such a capture comes last, where it cannot displace one that a district counts.
    """
    if not districts:
        none = np.zeros(len(scored["id"]), bool)
        return scored, none, none
    outside = ~in_any(scored["latitude"], scored["longitude"], districts)
    if not len(homes):
        return scored, outside, outside
    order = np.argsort(outside, kind="stable")
    scored = {name: values[order] for name, values in scored.items()}
    reach_m = max([settings.max_distance + STANDPOINT_M, *settings.buffer])
    sites = cartesian(scored["latitude"], scored["longitude"])
    seen = within_reach(sites, cartesian(homes.latitude, homes.longitude), reach_m)
    return scored, outside[order], outside[order] & ~seen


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


def _set_aside(
    connection: Connection, scored: Arrays, settled: Settled, settings: JobSettings
) -> dict[int, SetAside]:
    ids = scored["id"]
    replaced = set(ids[~settled.kept & (settled.stand_ins(scored) >= 0)].tolist())
    outside = SetAside(State.OUTSIDE.value, "the capture lies in no district", False)
    too_near = f"within --spacing {settings.spacing or 0:g} m of another"
    thinned = SetAside(State.FILTERED.value, too_near, False)
    set_aside = dict.fromkeys(ids[settled.outside].tolist(), outside)
    set_aside |= dict.fromkeys(ids[settled.thinned].tolist(), thinned)
    for twin, likeness in ((settled.exact_twin, "bytes"), (settled.near_twin, "scene")):
        copies = np.flatnonzero(twin >= 0)
        pairs = zip(ids[copies].tolist(), ids[twin[copies]].tolist(), strict=True)
        for some in batched(pairs, 2_000):
            keys = summaries.keys_of_captures(connection, [original for _, original in some])
            for copy, original in some:
                reason = f"the same {likeness} as {keys.get(original)}"
                set_aside[copy] = SetAside(State.DUPLICATE.value, reason, copy in replaced)
    return set_aside


def _at_homes(
    homes: Points,
    scored: Arrays,
    usable: Flags,
    aside: Mapping[Rejection, Flags],
    settings: JobSettings,
) -> Table:
    """Each home's figures: of its nearest standpoint, or with a provider of its nearest capture."""
    index, distance_m, members = standpoints(
        (homes.latitude, homes.longitude),
        (scored["latitude"][usable], scored["longitude"][usable]),
        settings.max_distance,
        0 if settings.provider else STANDPOINT_M,
    )
    home, capture = entries(members)
    count, keys = np.bincount(home, minlength=len(homes)), scored["key"][usable]
    shares = {
        name: means(home, scored[name][usable][capture], len(homes)) for name in averaged("point")
    }
    reasons = [
        Rejection(State.TOO_FAR, f"the nearest capture that counts is {metres:,.0f} m away")
        if len(keys)
        else Rejection(State.NO_IMAGERY, "the job has no capture that counts")
        for metres in distance_m.tolist()
    ]
    for (state, reason), flags in aside.items():
        sites = scored["latitude"][flags], scored["longitude"][flags]
        _, aside_m = nearest(homes.latitude, homes.longitude, *sites)
        for at in np.flatnonzero(aside_m <= settings.max_distance).tolist():
            reasons[at] = Rejection(state, f"a capture in reach is set aside: {reason}")
    outcomes = (
        (State.SCORED.value, None, keys[at], metres, captures)
        if captures
        else (why.state.value, why.reason, None, None, None)
        for at, metres, captures, why in zip(
            index, distance_m.tolist(), count.tolist(), reasons, strict=True
        )
    )
    names = "state", "reason", "capture_key", "distance_m", "captures"
    return as_table(shares) | dict(zip(names, map(list, zip(*outcomes, strict=True)), strict=True))
