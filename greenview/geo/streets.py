"""From a layer of lines to streets: the wanted ways, each stretch once."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
import shapely
from geopandas import GeoDataFrame
from shapely.geometry.base import BaseGeometry
from shapely.ops import substring

from greenview.errors import InputError
from greenview.geo.earth import degree_east_m, degree_north_m, edges_of, length_m
from greenview.geo.features import (
    District,
    Flags,
    Geometries,
    Integers,
    Street,
    counted,
    geometries_of,
)
from greenview.geo.layers import (
    Content,
    first_field,
    likely_id_field,
    likely_name_field,
    natural_key,
    read_layer,
    row_ids,
    texts,
)
from greenview.geo.runs import run_starts
from greenview.geo.shapes import parts_of_dimension

LONGEST_STREET_M = 250
_STREETS = Content((1,), "lines", "highway IS NOT NULL")
_MAIN_ROADS = ("trunk", "primary", "secondary", "tertiary")
_ROADS = (
    *_MAIN_ROADS,
    *(f"{road}_link" for road in _MAIN_ROADS),
    *("unclassified", "residential", "living_street", "road"),
)
# The values of OpenStreetMap's highway tag in each network. Motorways are in neither.
HIGHWAYS = {
    "drive": _ROADS,
    "walk": (*_ROADS, "service", "pedestrian", "footway", "path", "steps", "track", "cycleway"),
}
_TRAVELLER = {"drive": "motor_vehicle", "walk": "foot"}
_NO = (None, "no", "F", "0", "False")
_CLOSED = ("no", "private")


def read_streets(path: Path, network: str, notes: list[str]) -> list[Street]:
    if streets := streets_from(read_layer(path, _STREETS, notes), network, path.name, notes):
        return streets
    raise InputError(f"{path} has no street in the {network} network. Try another --network.")


def streets_from(frame: GeoDataFrame, network: str, source: str, notes: list[str]) -> list[Street]:
    """Streets sorted by id. OpenStreetMap's ways are filtered, and cut at their junctions."""
    frame = frame[frame.geometry.notna()]
    key = "highway" if first_field(frame, ["highway"]) else "fclass"
    # OSMnx writes a list of values where it has joined several ways.
    highways = [set(re.findall(r"\w+", value or "")) for value in _tag(frame, key)]
    tagged = not set().union(*highways).isdisjoint((*HIGHWAYS["walk"], "motorway"))
    if tagged:
        wanted = _in_network(frame, highways, network)
        notes.append(
            f"{source}: {sum(wanted):,} of {counted(len(frame), 'way')} are in the {network} "
            "network, which has no tunnels or motorways."
        )
        frame = frame[wanted]
    else:
        notes.append(f"{source} has no highway tags, so every line counts, whatever --network is.")
    if frame.empty:
        return []

    id_field = likely_id_field(frame)
    ids = [str(identifier) for identifier in row_ids(frame, id_field)]
    names, lines = texts(frame, likely_name_field(frame)), frame.geometry.to_numpy()
    shapes = shapely.to_wkb(lines)
    order = sorted(range(len(ids)), key=lambda row: (natural_key(ids[row]), shapes[row]))
    segments, line = _segments(lines[order], at_junctions=tagged)
    rows = np.array(order)[line].tolist()
    if doubled := len(ids) - len(set(rows)):
        notes.append(f"{source}: left out {counted(doubled, 'line')} that others already cover.")
    notes.append(
        f"{source}: {counted(len(rows), 'street segment')}; ids from {id_field or 'row numbers'}."
    )
    segment_ids = _numbered([ids[row] for row in rows])
    return list(map(Street, segment_ids, (names[row] for row in rows), segments))


def _tag(frame: GeoDataFrame, key: str) -> list[str | None]:
    """A tag from its own field, or from the one in which GDAL gathers the rarer tags."""
    if (field := first_field(frame, [key])) or "other_tags" not in frame:
        return texts(frame, field)
    pattern = re.compile(f'"{key}"=>"([^"]*)"')
    matches = (pattern.search(tags or "") for tags in texts(frame, "other_tags"))
    return [match[1] if match else None for match in matches]


def _in_network(frame: GeoDataFrame, highways: list[set[str]], network: str) -> list[bool]:
    tags = (_tag(frame, key) for key in ("tunnel", "area", "indoor", "access", _TRAVELLER[network]))
    return [
        not highway.isdisjoint(HIGHWAYS[network])
        and tunnel in _NO
        and area in _NO
        and indoor in _NO
        and (allowed or access) not in _CLOSED
        for highway, tunnel, area, indoor, access, allowed in zip(highways, *tags, strict=True)
    ]


def _segments(lines: Geometries, *, at_junctions: bool) -> tuple[Geometries, Integers]:
    """The lines without any edge that an earlier one has, and the line that each result is from."""
    edges = edges_of(lines)
    # Corners that agree to a centimetre are one node.
    corners = np.round(np.stack([edges.start, edges.end]) * 1e7).astype(np.int64)
    _, nodes = np.unique(corners[..., 0] * 2**31 + corners[..., 1], return_inverse=True)
    start, end = nodes.reshape(2, -1)
    _, kept = np.unique(np.minimum(start, end) << 32 | np.maximum(start, end), return_index=True)
    kept.sort()
    start, end, line = start[kept], end[kept], edges.line[kept]

    begins: Flags = run_starts(line) | (start != np.roll(end, 1))
    if at_junctions:
        begins |= np.bincount(np.concatenate([start, end]))[start] > 2
    part, first = np.cumsum(begins) - 1, np.flatnonzero(begins)
    parts = shapely.linestrings(
        np.insert(edges.end[kept], first, edges.start[kept[first]], axis=0),
        indices=np.insert(part, first, part[first]),
    )
    if at_junctions:
        return np.asarray(parts), line[first]
    remaining, owner = np.unique(line[first], return_inverse=True)
    joined = shapely.multilinestrings(np.asarray(parts), indices=owner)
    return parts_of_dimension(np.asarray(joined), 1), remaining


def _numbered(ids: list[str]) -> list[str]:
    """Tell apart the segments that share an id, as 12/1 and 12/2."""
    total, seen = Counter(ids), Counter[str]()
    numbered = []
    for identifier in ids:
        seen[identifier] += 1
        numbered.append(f"{identifier}/{seen[identifier]}" if total[identifier] > 1 else identifier)
    return numbered


def clipped(streets: Sequence[Street], districts: Sequence[District]) -> list[Street]:
    """What lies in any district of each street."""
    lines, polygons = geometries_of(streets), geometries_of(districts)
    tree = shapely.STRtree(lines)
    kept = np.full(len(lines), None, object)
    whole = tree.query(polygons, "covers")[1]
    kept[whole] = lines[whole]
    polygon, line = tree.query(polygons, "intersects")
    crossing = shapely.is_missing(kept[line])
    if crossing.any():
        area, line = shapely.union_all(polygons[np.unique(polygon[crossing])]), line[crossing]
        shapely.prepare(area)
        line = np.unique(line)
        kept[line] = lines[line]
        line = line[~shapely.covers(area, lines[line])]
        kept[line] = parts_of_dimension(shapely.intersection(lines[line], area), 1)
    pairs = zip(streets, kept, strict=True)
    return [Street(street.id, street.name, part) for street, part in pairs if part is not None]


def in_stretches(streets: Sequence[Street]) -> list[Street]:
    """Cut each long street into equal stretches, as 12_1 and 12_2, so that each gets a figure."""
    stretches = []
    for street, whole_m in zip(streets, length_m(geometries_of(streets)), strict=True):
        if whole_m <= LONGEST_STREET_M:
            stretches.append(street)
            continue
        lines = [line for part in shapely.get_parts(street.geometry) for line in _cut(part)]
        stretches += (
            Street(f"{street.id}_{n}", street.name, line) for n, line in enumerate(lines, 1)
        )
    return stretches


def _cut(line: shapely.LineString) -> list[BaseGeometry]:
    latitude = [line.centroid.y]
    scale = np.concatenate([degree_east_m(latitude), degree_north_m(latitude)])
    metres = shapely.LineString(shapely.get_coordinates(line) * scale)
    ends = np.linspace(0, metres.length, math.ceil(metres.length / LONGEST_STREET_M) + 1)
    cut = (substring(metres, start, end) for start, end in pairwise(ends))
    return [shapely.transform(each, lambda corners: corners / scale) for each in cut]
