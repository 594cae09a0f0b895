"""From scored captures to the figures of districts, groups, the city, streets and buffers."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from greenview.geo.buffers import buffer_figures
from greenview.geo.coverage import (
    OwnCaptures,
    along_streets,
    nearest_street,
    over_area,
    street_pieces,
)
from greenview.geo.earth import Edges, length_m
from greenview.geo.features import (
    Floats,
    Integers,
    Study,
    geometries_of,
    is_sufficient,
)
from greenview.geo.intervals import estimate, smallest_blocks
from greenview.geo.runs import means, ratio, totals, unique_pairs
from greenview.geo.shapes import districts_of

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
    study, cell = _in_block_order(study)
    pieces = street_pieces(study)
    areas = _Areas(study, cell, pieces)
    names = sorted({district.group for district in study.districts if district.group is not None})
    number = {name: index for index, name in enumerate(names)}
    group = [-1 if d.group is None else number[d.group] for d in study.districts]
    return Summary(
        districts=_table(areas.districts),
        groups={"id": names} | _table(areas.combined(np.array(group, np.int64), len(names))),
        city=_table(areas.city()),
        streets=_table(_street_figures(study, pieces)),
        buffers=_table(buffer_figures(study, cell)),
    )


def _in_block_order(study: Study) -> tuple[Study, Integers]:
    """Sort the captures by block, as intervals need, and further so that sums round alike."""
    captures, points = study.captures, study.points
    cell = smallest_blocks(captures.latitude, captures.longitude)
    ties = (*captures.measures.values(), captures.panorama)
    order = np.lexsort((*ties, captures.longitude, captures.latitude, cell))
    if points is not None:
        moved_to = np.append(np.argsort(order), -1)
        points = replace(points, capture=moved_to[points.capture])
    return replace(study, captures=captures.take(order), points=points), cell[order]


class _Areas:
    """The figures of the districts, and of larger areas that are made of them."""

    def __init__(self, study: Study, cell: Integers, pieces: Edges) -> None:
        self._study, self._cell = study, cell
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
        self.districts["gvi_street"] = np.full(size, np.nan)
        self._street_m = np.zeros(size)
        if points is None or study.streets:
            self._measure_ground(pieces)

    def _measure_ground(self, pieces: Edges) -> None:
        own = OwnCaptures(self._study, self._district, self._capture)
        streets, self.districts["gvi_street"] = along_streets(self._study, pieces, own)
        self._street_m = streets.size
        if self._study.points is None:
            self._area_m2, covered = over_area(self._study, own)
            self.districts["coverage"] = np.where(streets.size > 0, streets.covered, covered)

    def city(self) -> _Columns:
        if self._study.districts:
            return self.combined(np.zeros(len(self._study.districts), np.int64), 1)
        capture, point = np.arange(len(self._cell)), np.arange(len(self._scored))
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
        if self._study.points is None:
            by_street = averaged("coverage", self._street_m)
            by_area = averaged("coverage", self._area_m2)
            columns["coverage"] = np.where(np.isnan(by_street), by_area, by_street)
        if self._weights is not None:
            for name in (*self._measures, "gvi_street"):
                columns[name] = averaged(name, self._weights)
            columns |= self._weighted_interval(parent, size, self._weights)
        return columns

    def _weighted_interval(self, parent: Integers, size: int, weights: Floats) -> _Columns:
        """A weighted mean of districts is one of captures, each with its share of the weight."""
        area = parent[self._district]
        weight = ratio(weights, self.districts["captures"])[self._district]
        order = np.lexsort((self._capture, area))
        order = order[(area[order] >= 0) & (weight[order] > 0)]
        return self._interval(area[order], self._capture[order], size, weight[order])

    def _interval(
        self, area: Integers, capture: Integers, size: int, weight: Floats | None = None
    ) -> _Columns:
        found = estimate(area, self._cell[capture], self._measures["gvi"][capture], size, weight)
        names = "gvi", "gvi_low", "gvi_high", "blocks"
        return dict(zip(names, found, strict=True))

    def _of_points(self, area: Integers, point: Integers, size: int) -> _Columns:
        count = np.bincount(area, minlength=size)
        return {"points": count, "coverage": means(area, self._scored[point], size)}

    def _of_captures(self, area: Integers, capture: Integers, size: int) -> _Columns:
        captures = self._study.captures
        count = np.bincount(area, minlength=size)
        views = totals(area, captures.views[capture], size).astype(np.int64)
        return {
            **{name: means(area, values[capture], size) for name, values in self._measures.items()},
            **self._interval(area, capture, size),
            "captures": count,
            "views": views,
            "panorama_share": ratio(totals(area, captures.panorama[capture], size), count),
            **_dates(area, captures.taken[capture], size),
            "sufficient": is_sufficient(count, views),
        }


def _dates(area: Integers, taken: NDArray[np.datetime64], size: int) -> _Columns:
    area, taken = area[~np.isnat(taken)], taken[~np.isnat(taken)].astype("datetime64[D]")
    first, last = np.full((2, size), np.datetime64("NaT", "D"))
    np.fmin.at(first, area, taken)
    np.fmax.at(last, area, taken)
    month = taken.astype("datetime64[M]").astype(np.int64) % 12
    months = np.bincount(area * 12 + month, minlength=size * 12).reshape(size, 12)
    return {"first_taken": first, "last_taken": last, "months": months}


def _street_figures(study: Study, pieces: Edges) -> _Columns:
    size = len(study.streets)
    street = nearest_street(study, pieces)
    near, measures = street >= 0, study.captures.averaged_at("street")
    return {
        **{name: means(street[near], values[near], size) for name, values in measures.items()},
        "captures": np.bincount(street[near], minlength=size),
        "length_m": length_m(geometries_of(study.streets)),
    }


def _table(columns: _Columns) -> Table:
    table: Table = {}
    for name, values in columns.items():
        plain = (values.astype(str) if values.dtype.kind == "M" else values).astype(object)
        plain[np.isnan(values)] = None
        table[name] = plain.tolist()
    return table
