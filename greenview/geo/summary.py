"""From scored captures to the figures of districts, groups, the city, streets and buffers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from greenview.geo.buffers import buffer_figures
from greenview.geo.coverage import (
    Extent,
    OwnCaptures,
    along_route,
    along_streets,
    district_ground,
    over_area,
    street_areas,
    street_pieces,
)
from greenview.geo.earth import Edges, curve_index, length_m, points_along
from greenview.geo.features import (
    BLOCK_M,
    MIN_STREET_CAPTURES,
    District,
    Floats,
    Integers,
    Street,
    Study,
    geometries_of,
    is_sufficient,
)
from greenview.geo.intervals import Areas, Variation
from greenview.geo.runs import (
    date_ranges,
    entries,
    incidence,
    means,
    ratio,
    run_starts,
    totals,
    unique_pairs,
)
from greenview.geo.shapes import districts_of, smallest_of

_PROBES_PER_STREET = 5

Table = dict[str, list[Any]]
_Columns = dict[str, NDArray[Any]]


@dataclass(frozen=True, slots=True)
class Summary:
    """Tables as columns of plain values, None where missing."""

    districts: Table
    groups: Table
    city: Table
    streets: Table
    buffers: Table


def summarise(study: Study) -> Summary:
    """Compute every figure. The order of the captures and points changes none of them."""
    study, block = _in_block_order(study)
    pieces = street_pieces(study.streets)
    areas = _Districts(study, block, pieces)
    names = sorted({district.group for district in study.districts if district.group is not None})
    number = {name: index for index, name in enumerate(names)}
    group = np.array([-1 if d.group is None else number[d.group] for d in study.districts], int)
    levels = areas.districts, areas.combined(group, len(names)), areas.city()
    for columns, low, high in zip(levels, *areas.intervals(group, len(names)), strict=True):
        columns |= {"gvi_low": low, "gvi_high": high}
    # Streets and buffers run across the districts' borders, so their fit knows none.
    variation = Variation(study.captures.positions, study.captures.gvi)
    return Summary(
        districts=as_table(levels[0]),
        groups={"id": names} | as_table(levels[1]),
        city=as_table(levels[2]),
        streets=_street_table(study, pieces, variation),
        buffers=as_table(buffer_figures(study, variation)),
    )


def _in_block_order(study: Study) -> tuple[Study, Integers]:
    """Sort the captures by block, to count blocks, and further so that sums round alike."""
    captures, points = study.captures, study.points
    block = curve_index(*captures.positions, BLOCK_M)
    ties = (*captures.measures.values(), captures.panorama)
    order = np.lexsort((*ties, captures.longitude, captures.latitude, block))
    if points is not None:
        moved_to = np.append(np.argsort(order), -1)
        points = replace(points, capture=moved_to[points.capture])
    return replace(study, captures=captures.take(order), points=points), block[order]


class _Districts:
    """The figures of the districts, and of larger areas that are made of them."""

    def __init__(self, study: Study, block: Integers, pieces: Edges) -> None:
        self._study, self._block = study, block
        captures, points, size = study.captures, study.points, len(study.districts)
        self._measures = captures.averaged_at("district") | {
            "gvi_panorama": np.where(captures.panorama, captures.gvi, np.nan),
            "gvi_flat": np.where(captures.panorama, np.nan, captures.gvi),
        }
        weights = [district.weight for district in study.districts]
        weighted = any(weight is not None for weight in weights)
        self._weights = np.array([weight or 0.0 for weight in weights]) if weighted else None

        if points is None:
            capture, district = districts_of(captures.latitude, captures.longitude, study.districts)
            self._point = self._point_district = np.empty(0, np.int64)
            self._scored = np.empty(0)
        else:
            self._point, self._point_district = districts_of(
                points.latitude, points.longitude, study.districts
            )
            self._scored = (points.capture >= 0).astype(float)
            capture = points.capture[self._point]
            capture, district = capture[capture >= 0], self._point_district[capture >= 0]
        self._district, self._capture = unique_pairs(district, capture)

        self.districts = self._of_captures(self._district, self._capture, size)
        self.districts |= self._of_points(self._point_district, self._point, size)
        self._measure_ground(pieces)

    def _measure_ground(self, pieces: Edges) -> None:
        study, size = self._study, len(self._study.districts)
        own = OwnCaptures(study, self._district, self._capture)
        streets, self.districts["gvi_street"] = along_streets(study, pieces, own)
        self._street_m = streets.size
        # What coverage is a share of, where it is not of the points. The first that exists counts.
        self._extents: list[Extent] = []
        if study.points is None or study.chosen:
            self._extents = [streets] if study.district_streets else []
            if study.points is None and study.drawn and not study.streets:
                self._extents.append(along_route(study, self._district, self._capture))
            if not (self._extents and (self._extents[0].size > 0).all()):
                self._extents.append(over_area(study, own))
            self.districts["coverage"] = self._coverage(np.arange(size), size)

    def _coverage(self, parent: Integers, size: int) -> Floats:
        coverage, member = np.full(size, np.nan), parent >= 0
        for extent in self._extents:
            share = means(parent[member], extent.covered[member], size, extent.size[member])
            coverage = np.where(np.isnan(coverage), share, coverage)
        return coverage

    def intervals(self, group: Integers, groups: int) -> list[list[Floats]]:
        """The lower ends for the districts, the groups and the city, and then the upper ends."""
        study, size = self._study, len(group)
        sample = incidence(self._district, self._capture, (size, len(study.captures)))
        areas = Areas.owning(sample, district_ground(study.districts, study.district_streets))
        grouped = np.flatnonzero(group >= 0)
        parent = np.concatenate([group[grouped], np.full(size, groups)])
        members = incidence(parent, np.concatenate([grouped, np.arange(size)]), (groups + 1, size))
        its_district = smallest_of(
            self._capture, self._district, study.districts, len(study.captures)
        )
        variation = Variation(study.captures.positions, study.captures.gvi, its_district)
        ends = variation.interval(areas.and_unions(members, self._weights))
        return [np.split(end, [size, size + groups]) for end in ends]

    def city(self) -> _Columns:
        if self._study.districts:
            return self.combined(np.zeros(len(self._study.districts), np.int64), 1)
        capture, point = np.arange(len(self._block)), np.arange(len(self._scored))
        columns = self._of_captures(np.zeros_like(capture), capture, 1)
        columns |= self._of_points(np.zeros_like(point), point, 1)
        return columns | {"gvi_street": np.full(1, np.nan)}

    def combined(self, parent: Integers, size: int) -> _Columns:
        """Figures for `size` areas. `parent` is the area that each district is in, or -1."""

        def lifted(district: Integers, item: Integers) -> tuple[Integers, Integers]:
            area = parent[district]
            return unique_pairs(area[area >= 0], item[area >= 0])

        def averaged(name: str, weights: Floats) -> Floats:
            member = parent >= 0
            return means(parent[member], self.districts[name][member], size, weights[member])

        columns = self._of_captures(*lifted(self._district, self._capture), size)
        columns |= self._of_points(*lifted(self._point_district, self._point), size)
        columns["gvi_street"] = averaged("gvi_street", self._street_m)
        if self._extents:
            columns["coverage"] = self._coverage(parent, size)
        if self._weights is not None:
            for name in (*self._measures, "gvi_street"):
                columns[name] = averaged(name, self._weights)
            # The captures of a district without a weight lend the figure no support.
            weighed = self._weights[self._district] > 0
            behind = lifted(self._district[weighed], self._capture[weighed])
            columns["sufficient"] = self._of_captures(*behind, size)["sufficient"]
        return columns

    def _of_points(self, area: Integers, point: Integers, size: int) -> _Columns:
        count = np.bincount(area, minlength=size)
        return {"points": count, "coverage": means(area, self._scored[point], size)}

    def _of_captures(self, area: Integers, capture: Integers, size: int) -> _Columns:
        captures = self._study.captures
        count = np.bincount(area, minlength=size)
        views = totals(area, captures.views[capture], size).astype(np.int64)
        return {
            **{name: means(area, values[capture], size) for name, values in self._measures.items()},
            "blocks": np.bincount(area[run_starts(area, self._block[capture])], minlength=size),
            "captures": count,
            "views": views,
            "panorama_share": ratio(totals(area, captures.panorama[capture], size), count),
            **_dates(area, captures.taken[capture], size),
            "sufficient": is_sufficient(count, views),
        }


def _dates(area: Integers, taken: NDArray[np.datetime64], size: int) -> _Columns:
    dated = ~np.isnat(taken)
    month = taken[dated].astype("datetime64[M]").astype(np.int64) % 12
    months = np.bincount(area[dated] * 12 + month, minlength=size * 12).reshape(size, 12)
    return date_ranges(area, taken, size) | {"months": months}


def _street_table(study: Study, pieces: Edges, variation: Variation) -> Table:
    size, captures, lines = len(study.streets), study.captures, geometries_of(study.streets)
    areas = street_areas(captures.positions, study.streets, pieces, study.max_distance_m)
    street, capture = entries(areas.sample)
    low, high = variation.interval(areas)
    count, measures = np.bincount(street, minlength=size), captures.averaged_at("street")
    columns = {
        **{name: means(street, values[capture], size) for name, values in measures.items()},
        "gvi_low": low,
        "gvi_high": high,
        "captures": count,
        "sufficient": (count >= MIN_STREET_CAPTURES) & ~np.isnan(low),
        "length_m": length_m(lines),
    }
    return as_table(columns) | {
        "district_key": districts_of_streets(study.streets, study.districts)
    }


def districts_of_streets(
    streets: Sequence[Street], districts: Sequence[District]
) -> list[str | None]:
    """The district that holds most of each street. A border street goes to the first."""
    if not (size := len(streets)):
        return []
    probes = points_along(geometries_of(streets), np.full(size, _PROBES_PER_STREET))
    probe, district = districts_of(*probes, districts)
    shape = size, len(districts) + 1
    # A street in no district has an empty row, whose greatest is its first column.
    most = incidence(probe // _PROBES_PER_STREET, district + 1, shape).argmax(axis=1)
    ids = [None, *(district.id for district in districts)]
    return [ids[index] for index in most]


def as_table(columns: _Columns) -> Table:
    table: Table = {}
    for name, values in columns.items():
        plain = (values.astype(str) if values.dtype.kind == "M" else values).astype(object)
        plain[np.isnan(values)] = None
        table[name] = plain.tolist()
    return table
