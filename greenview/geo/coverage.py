"""How the ground of each district relates to its captures: what is near one, and which one."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import shapely
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial import KDTree

from greenview.geo.earth import Edges, area_m2, cartesian, edges_of, flattened
from greenview.geo.features import (
    District,
    Floats,
    Geometries,
    Integers,
    Positions,
    Street,
    Study,
    geometries_of,
)
from greenview.geo.intervals import Areas, Ground
from greenview.geo.runs import incidence, means, ratio, run_starts, slices, totals
from greenview.geo.sampling import grid_in_each
from greenview.geo.shapes import districts_of, smallest_of

_PROBES_PER_DISTRICT = (150, 2000)
_PROBES_AT_ONCE = 100_000
_PIECE_M = (2, 20)
_PIECES = 300_000
# An interval averages its fields over whole pieces, so these can be coarse.
_GROUND_PIECE_M, _GROUND_DISCS = 40, (40, 1000)
# A longer step between captures is taken for the way to another ride.
_LONGEST_STEP_M = 2000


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


def street_pieces(streets: Sequence[Street]) -> Edges:
    edges = edges_of(geometries_of(streets))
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
        (latitude, longitude), owner = _probes(polygons[chosen], area[chosen] / probes[some])
        distance_m, _ = own.nearest(latitude, longitude, chosen[owner], study.max_distance_m)
        covered[chosen] = means(owner, np.isfinite(distance_m).astype(float), len(chosen))
    # In a very large district every probe can miss the captures, which still cover something.
    least = np.minimum(np.pi * study.max_distance_m**2 / area[seen], 0.5 / probes)
    covered[seen] = np.where(covered[seen] > 0, covered[seen], least)
    return Extent(area, covered)


def along_route(study: Study, district: Integers, capture: Integers) -> Extent:
    """Each district's length of ride, taken as the shortest lines that join all the captures."""
    sites = cartesian(study.captures.latitude, study.captures.longitude)
    step_m, covered_m = np.zeros((2, len(sites)))
    if len(sites):
        places = np.round(flattened(sites, sites.sum(axis=0))) @ [1, 1j]
        unique, first = np.unique(places, return_index=True)
        corners = shapely.multipoints(np.column_stack([unique.real, unique.imag]))
        links = shapely.get_coordinates(shapely.delaunay_triangles(corners, only_edges=True))
        one, other = np.searchsorted(unique, links @ [1, 1j]).reshape(-1, 2).T
        length_m = np.abs(unique[one] - unique[other])
        route = minimum_spanning_tree(incidence(one, other, (len(unique),) * 2, length_m)).tocoo()
        # Each end of a step has half of it.
        end, half_m = first[np.concatenate(route.coords)], np.tile(route.data, 2) / 2
        step_m = totals(end, np.minimum(half_m, _LONGEST_STEP_M / 2), len(sites))
        reach_m = min(study.max_distance_m, _LONGEST_STEP_M / 2)
        covered_m = totals(end, np.minimum(half_m, reach_m), len(sites))
    size = len(study.districts)
    route_m = totals(district, step_m[capture], size)
    return Extent(route_m, ratio(totals(district, covered_m[capture], size), route_m))


def _probes(polygons: Geometries, each_m2: Floats) -> tuple[Positions, Integers]:
    positions, owner = grid_in_each(polygons, np.sqrt(each_m2))
    # A sliver can slip between the rows.
    missed = np.setdiff1d(np.arange(len(polygons)), owner)
    inner = shapely.get_coordinates(shapely.point_on_surface(polygons[missed]))
    latitude, longitude = np.concatenate([positions, inner.T[::-1]], axis=1)
    return (latitude, longitude), np.concatenate([owner, missed])


def street_areas(
    positions: Positions, streets: Sequence[Street], pieces: Edges, max_distance_m: float
) -> Areas:
    """Each street with the captures to which it is the nearest."""
    street = _nearest_street(positions, pieces, max_distance_m)
    near = np.flatnonzero(street >= 0)
    sample = incidence(street[near], near, (len(streets), len(street)))
    return Areas.owning(sample, Ground.along(_ground_pieces(streets)))


def district_ground(districts: Sequence[District], streets: Sequence[Street]) -> Ground:
    """What each district's own mean is taken over: its streets, or its surface if it has none."""
    pieces = _ground_pieces(streets)
    middles = np.array(pieces.middles())
    piece, district = districts_of(middles[0], middles[1], districts)
    polygons, middles = geometries_of(districts), middles[:, piece]
    area = area_m2(polygons)
    bare = np.setdiff1d(np.flatnonzero(area > 0), district)
    ground = Ground.along(Edges(pieces.start[piece], pieces.end[piece], district))
    if len(bare):
        each_m2 = area[bare] / np.clip(area[bare] / _GROUND_PIECE_M**2, *_GROUND_DISCS)
        centres, owner = _probes(polygons[bare], each_m2)
        ground = ground.joined(Ground.around(centres, np.sqrt(each_m2 / np.pi)[owner], bare[owner]))
        middles = np.hstack([middles, centres])
    # Ground has the level of the smallest district around it, as a capture there does.
    north, east = middles
    level = smallest_of(*districts_of(north, east, districts), districts, len(north))
    other = np.flatnonzero((level != ground.owner) & (level < len(districts)))
    # A street along a border is as much of one side as of the other.
    other = other[shapely.contains_xy(polygons[level[other]], east[other], north[other])]
    levels = ground.owner.copy()
    levels[other] = level[other]
    return ground._replace(level=levels)


def _ground_pieces(streets: Sequence[Street]) -> Edges:
    return edges_of(geometries_of(streets)).cut(_GROUND_PIECE_M)


def _nearest_street(positions: Positions, pieces: Edges, max_distance_m: float) -> Integers:
    """Each position's nearest street within the distance, or -1."""
    latitude, longitude = positions
    street = np.full(len(latitude), -1)
    if not len(pieces.line):
        return street
    tree = KDTree(cartesian(*pieces.middles()))
    # At a junction the nearest middle may be another street's, so a few pieces are measured.
    ranks = list(range(1, min(4, len(pieces.line)) + 1))
    for some in slices(np.full(len(street), len(ranks)), _PROBES_AT_ONCE):
        sites = cartesian(latitude[some], longitude[some])
        near = np.asarray(tree.query(sites, ranks)[1])
        start, end = (cartesian(at[near, 1], at[near, 0]) for at in (pieces.start, pieces.end))
        along, offset = end - start, sites[:, None] - start
        share = np.clip(np.vecdot(offset, along) / np.maximum(np.vecdot(along, along), 1e-12), 0, 1)
        distance_m = np.linalg.norm(offset - share[..., None] * along, axis=-1)
        best = pieces.line[near[np.arange(len(near)), distance_m.argmin(axis=1)]]
        street[some] = np.where(distance_m.min(axis=1) <= max_distance_m, best, -1)
    return street
