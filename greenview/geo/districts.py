"""Districts from a user's file."""

from collections import defaultdict
from pathlib import Path

import shapely
from geopandas import GeoDataFrame

from greenview.errors import InputError
from greenview.geo.features import District, a_few, counted
from greenview.geo.layers import (
    CENSUS_ID,
    Content,
    first_field,
    id_like_fields,
    likely_id_field,
    likely_name_field,
    named_field,
    natural_key,
    read_layer,
    row_ids,
    texts,
)
from greenview.settings import JobSettings
from greenview.tables import number
from greenview.tables.cells import Context

_DISTRICTS = Content((2,), "multipolygons", "boundary = 'administrative'")
_CENSUS_WATER = "8154"


def read_districts(path: Path, settings: JobSettings, notes: list[str]) -> list[District]:
    """One district per id, sorted by id. Rows that share an id are merged."""
    frame = _without_water(read_layer(path, _DISTRICTS, notes), path, notes)
    name_field = named_field(frame, settings.name_field, path) or likely_name_field(frame)
    names = texts(frame, name_field)
    id_field = named_field(frame, settings.id_field, path) or _guessed_id_field(frame, names, path)
    groups = texts(frame, named_field(frame, settings.group_field, path))
    weights = _weights(frame, named_field(frame, settings.weight_field, path), path)
    geometries = frame.geometry.to_numpy()

    rows_of: dict[str | None, list[int]] = defaultdict(list)
    for row, identifier in enumerate(row_ids(frame, id_field)):
        rows_of[identifier].append(row)
    if nameless := rows_of.pop(None, None):
        notes.append(f"{path.name}: left out {counted(len(nameless), 'row')} with no {id_field}.")

    districts = []
    for identifier in sorted(map(str, rows_of), key=natural_key):
        rows = rows_of[identifier]
        shaped = [row for row in rows if geometries[row] is not None]
        if not shaped:
            continue
        shaped.sort(key=lambda row: (-geometries[row].area, geometries[row].bounds))
        name = next(filter(None, (names[row] for row in shaped)), identifier)
        known = sorted(weight for row in rows if (weight := weights[row]) is not None)
        group = _one_group(identifier, [groups[row] for row in rows], path)
        parts = geometries[shaped]
        geometry = parts[0] if len(parts) == 1 else shapely.union_all(parts)
        districts.append(District(identifier, name, group, sum(known) if known else None, geometry))
    if not districts:
        raise InputError(f"No polygon in {path} has a value in {id_field}.")

    notes.append(
        f"{path.name}: {counted(len(districts), 'district')} from {counted(len(frame), 'row')}; "
        f"ids from {id_field or 'row numbers'}, names from {name_field or 'the ids'}."
    )
    _check_groups_and_weights(districts, settings, path, notes)
    return districts


def _guessed_id_field(frame: GeoDataFrame, names: list[str | None], path: Path) -> str | None:
    """Rows that share an id merge, so a guess must not join rows with different names."""
    field = CENSUS_ID if CENSUS_ID in frame else likely_id_field(frame, names)
    if field is None and (shared := id_like_fields(frame)):
        raise InputError(
            f"Rows of {path} with different names share a value of {shared[0]}, and no field tells "
            "all rows apart. Say with --id-field which rows make up a district."
        )
    return field


def _without_water(frame: GeoDataFrame, path: Path, notes: list[str]) -> GeoDataFrame:
    if CENSUS_ID not in frame:
        return frame
    land = [code != _CENSUS_WATER for code in texts(frame, first_field(frame, ["HCODE"]))]
    if water := land.count(False):
        notes.append(f"{path.name}: left out {counted(water, 'row')} of water (HCODE 8154).")
    return frame[land]


def _weights(frame: GeoDataFrame, field: str | None, path: Path) -> list[float | None]:
    cells = texts(frame, field)
    # A numeric field has no thousands marks; a comma as the delimiter tells the parser so.
    numeric = field is not None and frame[field].dtype.kind in "iuf"
    parse = number(low=0)(Context("," if numeric else ";", lambda: filter(None, cells)))
    weights = []
    for row, cell in zip(frame.index, cells, strict=True):
        try:
            weights.append(None if cell is None else parse(cell))
        except ValueError as error:
            raise InputError(f'{path}, row {row + 1}: {field} "{cell}" {error}') from None
    return weights


def _one_group(identifier: str, groups: list[str | None], path: Path) -> str | None:
    distinct = sorted(set(filter(None, groups)))
    if len(distinct) > 1:
        raise InputError(
            f'The rows of district "{identifier}" in {path} are in different groups: '
            f"{a_few(distinct)}. Give an --id-field that is unique across groups."
        )
    return distinct[0] if distinct else None


def _check_groups_and_weights(
    districts: list[District], settings: JobSettings, path: Path, notes: list[str]
) -> None:
    if settings.weight_field and not any(district.weight for district in districts):
        raise InputError(f"No district in {path} has a {settings.weight_field} above 0.")
    for field, attribute, effect in (
        (settings.group_field, "group", "in no group"),
        (settings.weight_field, "weight", "left out of the weighted means"),
    ):
        lacking = [district.id for district in districts if getattr(district, attribute) is None]
        if field and lacking:
            notes.append(
                f"{counted(len(lacking), 'district')} without {field}, {effect}: {a_few(lacking)}."
            )
