"""The figures of each home: at its nearest standpoint, and within each radius of it."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from greenview.geo.earth import (
    cartesian,
    count_within,
    curve_index,
    edges_of,
    nearest,
    pairs_around,
    within_reach,
)
from greenview.geo.features import (
    Captures,
    Flags,
    Floats,
    Integers,
    Positions,
    Study,
    geometries_of,
)
from greenview.geo.intervals import Areas, Ground, Variation
from greenview.geo.runs import Matrix, date_ranges, incidence, means, ratio, slices
from greenview.geo.sampling import grid_around

STANDPOINT_M = 10.0
_FEWEST_PROBES_PER_RADIUS, _MOST_PROBES_PER_RADIUS = 6, 100
_PROBES_AT_ONCE = 1_000_000
_PIECES_PER_RADIUS, _SHORTEST_PIECE_M = 6, 10


def standpoints(
    homes: Positions, captures: Positions, max_distance_m: float, spread_m: float
) -> tuple[Integers, Floats, Matrix]:
    """Each home's nearest capture, its distance, and the captures within `spread_m` of that one.

    A home has none of the last if the nearest is too far.
    """
    index, distance_m = nearest(*homes, *captures)
    home = np.flatnonzero(distance_m <= max_distance_m)
    pairs = [(home, index[home])]
    if spread_m and len(home):
        sites = cartesian(*captures)
        found = pairs_around(sites[index[home]], sites, spread_m)
        pairs = [(home[some][centre], capture) for some, centre, capture, _ in found]
    row, column = map(np.concatenate, zip(*pairs, strict=True))
    return index, distance_m, incidence(row, column, (len(index), len(captures[0])))


def buffer_figures(study: Study, variation: Variation) -> dict[str, NDArray[Any]]:
    """A row per home and radius."""
    homes, radii = study.homes, np.asarray(study.radii_m, float)
    columns = {
        "home": np.repeat(np.arange(len(homes)), len(radii)),
        "radius_m": np.tile(radii, len(homes)),
    }
    if not columns["home"].size:
        return columns
    # Searching for neighbouring homes together is several times faster.
    order = np.argsort(curve_index(homes.latitude, homes.longitude, 100))
    positions = homes.latitude[order], homes.longitude[order]
    sites = cartesian(study.captures.latitude, study.captures.longitude)
    for column, radius_m in enumerate(radii):
        for some, areas in _buffers(study, positions, sites, radius_m):
            for name, values in _figures(study.captures, variation, areas).items():
                whole = columns.setdefault(name, np.empty(columns["home"].size, values.dtype))
                whole[order[some] * len(radii) + column] = values
    columns["coverage"] = _coverage(study, positions, sites)[np.argsort(order)].ravel()
    return columns


def _buffers(
    study: Study, homes: Positions, sites: Floats, radius_m: float
) -> Iterator[tuple[slice, Areas]]:
    """The buffers of some homes at a time. Their ground is their streets, or else their disc."""
    piece_m = max(radius_m / _PIECES_PER_RADIUS, _SHORTEST_PIECE_M)
    streets = Ground.along(edges_of(geometries_of(study.streets)).cut(piece_m))
    everyone = np.arange(len(homes[0]))
    ground = streets.joined(Ground.around(homes, np.full(len(everyone), radius_m), everyone))
    # One search serves captures and streets, so that the number of both bounds a slice's memory.
    others = np.concatenate([sites, (streets.start + streets.end) / 2])
    for some, home, other, _ in pairs_around(cartesian(*homes), others, radius_m):
        count, capture = some.stop - some.start, other < len(sites)
        sample = incidence(home[capture], other[capture], (count, len(sites)))
        piece = np.concatenate([other[~capture] - len(sites), len(streets.size) + everyone[some]])
        owner = np.concatenate([home[~capture], np.arange(count)])
        target = incidence(owner, piece, (count, len(ground.size)), ground.size[piece])
        yield some, Areas(sample, target, ground)


def _figures(captures: Captures, variation: Variation, areas: Areas) -> dict[str, NDArray[Any]]:
    count = np.diff(areas.sample.indptr)
    home, capture = np.repeat(np.arange(len(count)), count), areas.sample.indices
    measures = captures.averaged_at("buffer")
    low, high = variation.interval(areas)
    return {
        **{name: means(home, values[capture], len(count)) for name, values in measures.items()},
        "gvi_low": low,
        "gvi_high": high,
        "captures": count,
        **date_ranges(home, captures.taken[capture], len(count)),
    }


def _coverage(study: Study, homes: Positions, sites: Floats) -> Floats:
    if study.points is None:
        photos = KDTree(sites)
        return np.column_stack([_photo_coverage(study, homes, photos, r) for r in study.radii_m])
    points = cartesian(study.points.latitude, study.points.longitude)
    return _share_within(homes, study.radii_m, points, study.points.capture >= 0)


def _share_within(homes: Positions, radii_m: Sequence[float], points: Floats, hit: Flags) -> Floats:
    centres, trees = cartesian(*homes), (KDTree(points[hit]), KDTree(points[~hit]))
    shares = []
    for radius_m in radii_m:
        hits, misses = (count_within(tree, centres, radius_m) for tree in trees)
        shares.append(ratio(hits, hits + misses))
    return np.column_stack(shares)


def _photo_coverage(study: Study, homes: Positions, photos: KDTree, radius_m: float) -> Floats:
    """The share of each buffer's street length, or else of its area, that is near a photo."""
    latitude, longitude = homes
    # No wider apart than a photo reaches, or the probes could all miss it.
    per_radius = radius_m / study.max_distance_m
    per_radius = min(max(per_radius, _FEWEST_PROBES_PER_RADIUS), _MOST_PROBES_PER_RADIUS)
    step_m = radius_m / per_radius
    share = np.full(len(latitude), np.nan)
    pieces = edges_of(geometries_of(study.streets)).cut(max(step_m / 2, 2))
    middles, piece_m = cartesian(*pieces.middles()), pieces.length_m()
    covered = within_reach(middles, photos, study.max_distance_m).astype(float)
    for some, home, piece, _ in pairs_around(cartesian(*homes), middles, radius_m):
        share[some] = means(home, covered[piece], some.stop - some.start, piece_m[piece])
    streetless = np.flatnonzero(np.isnan(share))
    for some in slices(np.full_like(streetless, np.pi * per_radius**2), _PROBES_AT_ONCE):
        centres = latitude[streetless[some]], longitude[streetless[some]]
        probes = cartesian(*grid_around(centres, radius_m, step_m))
        hit = within_reach(probes, photos, study.max_distance_m)
        share[streetless[some]] = _share_within(centres, [radius_m], probes, hit)[:, 0]
    return share
