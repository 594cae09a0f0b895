"""How the ground of each district relates to its captures: what is near one, and which one."""

from typing import NamedTuple

import numpy as np
import shapely
from scipy.spatial import KDTree

from greenview.geo.earth import Edges, area_m2, cartesian, edges_of
from greenview.geo.features import Floats, Integers, Study, geometries_of
from greenview.geo.runs import means, run_starts, slices, totals
from greenview.geo.sampling import grid_in_each
from greenview.geo.shapes import districts_of

_PROBES_PER_DISTRICT = (150, 2000)
_PROBES_AT_ONCE = 100_000
_PIECE_M = (2, 20)
_PIECES = 300_000


class Extent(NamedTuple):
    """Each district's length of street or area, and the share of it that is near a capture."""

    size: Floats
    covered: Floats


class OwnCaptures:
    """Finds the nearest capture among those of one district, for many districts at once."""

    def __init__(self, study: Study, district: Integers, capture: Integers) -> None:
        captures = study.captures
        sites = self._apart(captures.latitude[capture], captures.longitude[capture], district)
        # Captures at one position share its street equally. They arrive next to one another.
        first = run_starts(*sites.T)
        self._tree = KDTree(sites[first])
        # The tree answers "none" with the index after its last, whose mean is NaN.
        self._gvi = means(np.cumsum(first) - 1, captures.gvi[capture], int(first.sum()) + 1)
        self.count = np.bincount(district, minlength=len(study.districts))

    @staticmethod
    def _apart(latitude: Floats, longitude: Floats, district: Integers) -> Floats:
        # A fourth axis puts every district further from the others than the Earth is wide.
        return np.column_stack([cartesian(latitude, longitude), district * 1e8])

    def nearest(
        self, latitude: Floats, longitude: Floats, district: Integers, within_m: float = 2e7
    ) -> tuple[Floats, Floats]:
        """The distance to the district's nearest capture and its GVI; else infinity and NaN."""
        positions = self._apart(latitude, longitude, district)
        distance_m, site = self._tree.query(positions, distance_upper_bound=within_m)
        return np.asarray(distance_m), self._gvi[site]


def street_pieces(study: Study) -> Edges:
    edges = edges_of(geometries_of(study.streets))
    return edges.cut(float(np.clip(edges.length_m().sum() / _PIECES, *_PIECE_M)))


def along_streets(study: Study, pieces: Edges, own: OwnCaptures) -> tuple[Extent, Floats]:
    """Each district's streets, and its standardised GVI (Kumakoshi et al. 2020)."""
    size = len(study.districts)
    latitude, longitude = pieces.middles()
    piece, district = districts_of(latitude, longitude, study.districts)
    piece_m = pieces.length_m()[piece]
    covered, gvi = np.empty((2, len(piece)))
    for some in slices(np.ones_like(piece), _PROBES_AT_ONCE):
        at = piece[some]
        distance_m, gvi[some] = own.nearest(latitude[at], longitude[at], district[some])
        covered[some] = distance_m <= study.max_distance_m
    streets = Extent(totals(district, piece_m, size), means(district, covered, size, piece_m))
    return streets, means(district, gvi, size, piece_m)


def over_area(study: Study, own: OwnCaptures) -> Extent:
    """Each district's area, with the covered share counted on a grid of probes."""
    polygons = geometries_of(study.districts)
    area = area_m2(polygons)
    covered = np.zeros(len(polygons))
    seen = np.flatnonzero((own.count > 0) & (area > 0))
    probes = np.clip(area[seen] / (study.max_distance_m / 3) ** 2, *_PROBES_PER_DISTRICT)
    for some in slices(probes.astype(np.int64), _PROBES_AT_ONCE):
        chosen = seen[some]
        positions, owner = grid_in_each(polygons[chosen], np.sqrt(area[chosen] / probes[some]))
        # A sliver can slip between the rows.
        missed = np.setdiff1d(np.arange(len(chosen)), owner)
        inner = shapely.get_coordinates(shapely.point_on_surface(polygons[chosen[missed]]))
        latitude, longitude = np.concatenate([positions, inner.T[::-1]], axis=1)
        owner = np.concatenate([owner, missed])
        distance_m, _ = own.nearest(latitude, longitude, chosen[owner], study.max_distance_m)
        covered[chosen] = means(owner, np.isfinite(distance_m).astype(float), len(chosen))
    # In a very large district every probe can miss the captures, which still cover something.
    least = np.minimum(np.pi * study.max_distance_m**2 / area[seen], 0.5 / probes)
    covered[seen] = np.where(covered[seen] > 0, covered[seen], least)
    return Extent(area, covered)


def nearest_street(study: Study, pieces: Edges) -> Integers:
    """Each capture's nearest street within the maximum distance, or -1."""
    captures = study.captures
    street = np.full(len(captures), -1)
    if not len(pieces.line):
        return street
    tree = KDTree(cartesian(*pieces.middles()))
    # At a junction the nearest middle may be another street's, so a few pieces are measured.
    ranks = list(range(1, min(4, len(pieces.line)) + 1))
    for some in slices(np.full(len(captures), len(ranks)), _PROBES_AT_ONCE):
        positions = cartesian(captures.latitude[some], captures.longitude[some])
        near = np.asarray(tree.query(positions, ranks)[1])
        start, end = (cartesian(at[near, 1], at[near, 0]) for at in (pieces.start, pieces.end))
        along, offset = end - start, positions[:, None] - start
        share = np.clip(np.vecdot(offset, along) / np.maximum(np.vecdot(along, along), 1e-12), 0, 1)
        distance_m = np.linalg.norm(offset - share[..., None] * along, axis=-1)
        best = pieces.line[near[np.arange(len(near)), distance_m.argmin(axis=1)]]
        street[some] = np.where(distance_m.min(axis=1) <= study.max_distance_m, best, -1)
    return street
