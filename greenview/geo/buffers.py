"""The figures within each radius of each home."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from greenview.geo.earth import (
    cartesian,
    count_within,
    curve_index,
    edges_of,
    pairs_around,
    within_reach,
)
from greenview.geo.features import Flags, Floats, Integers, Positions, Study, geometries_of
from greenview.geo.intervals import estimate
from greenview.geo.runs import means, ratio, slices
from greenview.geo.sampling import grid_around

_FEWEST_PROBES_PER_RADIUS, _MOST_PROBES_PER_RADIUS = 6, 100
_PROBES_AT_ONCE = 1_000_000


def buffer_figures(study: Study, cell: Integers) -> dict[str, NDArray[Any]]:
    """A row per home and radius. The captures are sorted by `cell`, their smallest block."""
    homes, captures, radii = study.homes, study.captures, study.radii_m
    shape = len(homes), len(radii)
    gvi, low, high, coverage = np.full((4, *shape), np.nan)
    others = captures.averaged_at("buffer").keys() - {"gvi"}
    averages = {name: np.full(shape, np.nan) for name in others}
    count = np.zeros(shape, np.int64)
    if count.size:
        # Searching for neighbouring homes together is several times faster.
        order = np.argsort(curve_index(homes.latitude, homes.longitude, 100))
        positions = homes.latitude[order], homes.longitude[order]
        centres = cartesian(*positions)
        sites = cartesian(captures.latitude, captures.longitude)
        for some, home, capture, distance_m in pairs_around(centres, sites, max(radii)):
            rows = order[some]
            for column, radius_m in enumerate(radii):
                inside = distance_m <= radius_m
                area, own = home[inside], capture[inside]
                found = estimate(area, cell[own], captures.gvi[own], len(rows))
                gvi[rows, column], low[rows, column], high[rows, column], _ = found
                count[rows, column] = np.bincount(area, minlength=len(rows))
                for name, average in averages.items():
                    average[rows, column] = means(area, captures.measures[name][own], len(rows))
        coverage[order] = _coverage(study, positions, sites)
    return {
        "home": np.repeat(np.arange(len(homes)), len(radii)),
        "radius_m": np.tile(np.asarray(radii, float), len(homes)),
        "gvi": gvi.ravel(),
        "gvi_low": low.ravel(),
        "gvi_high": high.ravel(),
        "captures": count.ravel(),
        "coverage": coverage.ravel(),
        **{name: average.ravel() for name, average in averages.items()},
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
