"""The change between two jobs, over the places that both saw in the same way."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from greenview.geo.earth import cartesian, curve_index, pairs_around
from greenview.geo.features import BLOCK_M, Flags, Floats, Integers, is_sufficient
from greenview.geo.intervals import Areas, Variation
from greenview.geo.runs import entries, expand, means, totals, unique_pairs

SAME_PLACE_M = 20.0
DAYS_APART = 15
# Counted from 0. Leaves neither come nor go in these months, in either hemisphere.
_STEADY_MONTHS = (11, 0, 1, 5, 6, 7)
HEADINGS_APART_DEG = 45.0
# Bounds the memory where a stuck GPS has put thousands of captures in one spot.
_CANDIDATES = 16


@dataclass(frozen=True, slots=True)
class Sightings:
    """One job's captures. NaN and NaT are unknown, and a view all round has no heading.

    Captures have the same number as their `camera` if their figures are of the same geometry.
    Where that is only assumed, `lens_doubt` is how much another lens could move the figure.
    """

    latitude: Floats
    longitude: Floats
    gvi: Floats
    views: Integers
    camera: Integers
    taken: NDArray[np.datetime64]
    heading_deg: Floats
    fingerprint: Integers
    lens_doubt: Floats


class Pairing(NamedTuple):
    """For each earlier capture: its later partner or -1, and why it has none."""

    partner: Integers
    other_camera: Flags
    other_season: Flags


def pair(before: Sightings, after: Sightings) -> Pairing:
    """Match like captures one to one, the nearest first."""
    near, same_camera, alike = np.zeros((3, len(before.gvi)), bool)
    candidates = [(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0))]
    positions = [cartesian(each.latitude, each.longitude) for each in (before, after)]
    for some, first, second, distance_m in pairs_around(positions[0], positions[1], SAME_PLACE_M):
        first = first + some.start
        camera = _same_camera(before, first, after, second)
        both = camera & _same_season(before.taken[first], after.taken[second])
        near[first], same_camera[first[camera]], alike[first[both]] = True, True, True
        # Where several stand in one spot, a photo that is in both jobs must find itself.
        cost = distance_m - (before.fingerprint[first] == after.fingerprint[second])
        candidates.append(_cheapest(first[both], second[both], cost[both]))

    first, second, cost = map(np.concatenate, zip(*candidates, strict=True))
    order = np.argsort(cost, kind="stable")
    partner, free = [-1] * len(before.gvi), [True] * len(after.gvi)
    for one, other in zip(first[order].data, second[order].data, strict=True):
        if partner[one] < 0 and free[other]:
            partner[one], free[other] = other, False
    return Pairing(np.array(partner, np.int64), near & ~same_camera, same_camera & ~alike)


def changes(
    before: Sightings,
    after: Sightings,
    pairing: Pairing,
    areas: Areas,
    district: Integers | None = None,
) -> dict[str, NDArray[Any]]:
    """Each area's figures. The areas' samples and `district` are of the earlier captures."""
    size = areas.sample.shape[0]
    area, capture = entries(areas.sample)

    def count(index: Integers) -> Integers:
        return np.bincount(index, minlength=size)

    paired = pairing.partner[capture] >= 0
    left_out = {
        "other_season": count(area[pairing.other_season[capture]]),
        "other_camera": count(area[pairing.other_camera[capture]]),
    }
    left_out["unmatched"] = count(area[~paired]) - sum(left_out.values())

    earlier = np.flatnonzero(pairing.partner >= 0)
    variation = Variation(
        (before.latitude[earlier], before.longitude[earlier]),
        after.gvi[pairing.partner[earlier]] - before.gvi[earlier],
        None if district is None else district[earlier],
        percentages=False,
    )
    low, high = variation.interval(areas._replace(sample=areas.sample[:, earlier]))

    area, first = area[paired], capture[paired]
    second, weights = pairing.partner[first], areas.sample.data[areas.sample.data != 0][paired]
    views = totals(area, np.minimum(before.views[first], after.views[second]), size)
    _, block = np.unique(
        curve_index(before.latitude, before.longitude, BLOCK_M), return_inverse=True
    )
    # A change of lens would move all pairs alike, so no number of them narrows this.
    same_photo = before.fingerprint[first] == after.fingerprint[second]
    doubts = (before.lens_doubt[first], after.lens_doubt[second])
    lens = np.max([abs(means(area, each * ~same_photo, size, weights)) for each in doubts], axis=0)
    return {
        "change": means(area, after.gvi[second] - before.gvi[first], size, weights),
        "change_low": np.maximum(low - lens, -100),
        "change_high": np.minimum(high + lens, 100),
        "gvi_before": means(area, before.gvi[first], size, weights),
        "gvi_after": means(area, after.gvi[second], size, weights),
        "pairs": count(area),
        "sufficient": is_sufficient(count(area), views),
        "blocks": count(unique_pairs(area, block[first])[0]),
        **left_out,
        "undated": count(area[np.isnat(before.taken[first])]),
        "same_photo": count(area[same_photo]),
    }


def _apart(one: Floats, other: Floats, full_turn: float) -> Floats:
    return np.asarray(np.abs((one - other + full_turn / 2) % full_turn - full_turn / 2))


def _same_season(one: NDArray[np.datetime64], other: NDArray[np.datetime64]) -> Flags:
    both = np.stack([one, other])
    undated = np.isnat(both)
    days = both.astype("datetime64[D]").astype(np.int64).astype(float)
    months = both.astype("datetime64[M]").astype(np.int64) % 12
    steady = np.isin(months, _STEADY_MONTHS).all(axis=0)
    close = _apart(months[0], months[1], 12) <= steady
    close |= _apart(days[0], days[1], 365.25) <= DAYS_APART
    return np.asarray(np.where(undated.any(axis=0), undated.all(axis=0), close))


def _same_camera(before: Sightings, first: Integers, after: Sightings, second: Integers) -> Flags:
    """A view along the road and one into the hedge differ as much as two kinds of camera do."""
    turned = _apart(before.heading_deg[first], after.heading_deg[second], 360) > HEADINGS_APART_DEG
    return np.asarray((before.camera[first] == after.camera[second]) & ~turned)


def _cheapest(first: Integers, second: Integers, cost: Floats) -> tuple[Integers, Integers, Floats]:
    order = np.lexsort((cost, first))
    _, rank = expand(np.unique_counts(first).counts)
    kept = order[rank < _CANDIDATES]
    return first[kept], second[kept], cost[kept]
