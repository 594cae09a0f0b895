"""A user's points, and the centres of buildings."""

from collections import Counter
from pathlib import Path

import numpy as np
import shapely

from greenview.errors import InputError
from greenview.geo.earth import wrap
from greenview.geo.features import Geometries, Points, Positions, a_few, counted
from greenview.geo.shapes import eastward
from greenview.tables import LATITUDE, LONGITUDE, Column, read_table

_TABLE_SUFFIXES = (".csv", ".tsv", ".txt")
_ID = Column(
    "id",
    aliases=("point id", "home id", "participant id", "subject id", "participant", "code", "name"),
    required=False,
)
_Rows = tuple[list[str | None], Positions]


def read_points(path: Path, id_field: str | None, notes: list[str]) -> tuple[Points, list[str]]:
    """The points that have a position, and the ids of the rest. Row numbers stand in for ids."""
    table = path.suffix.lower() in _TABLE_SUFFIXES
    read = _from_table if table else _from_layer
    found, (latitude, longitude) = read(path, id_field, notes)
    if None in found:
        raise InputError(f"{path}: row {found.index(None) + 1} has no id.")
    ids = list(map(str, found))
    if repeated := [identifier for identifier, count in Counter(ids).items() if count > 1]:
        raise InputError(
            f"{path} has several points with one id: {a_few(repeated)}. "
            "Name a column that tells them apart with --point-id-field."
        )
    # Geocoders write (0, 0) for an address that they could not find.
    placed = ~np.isnan(latitude + longitude) & ((latitude != 0) | (longitude != 0))
    if not placed.any():
        raise InputError(f"{path} has no point with a position.")
    if lost := [ids[row] for row in np.flatnonzero(~placed)]:
        notes.append(f"{path.name}: no position for {counted(len(lost), 'point')}: {a_few(lost)}.")
    kept = [ids[row] for row in np.flatnonzero(placed)]
    return Points.at(latitude[placed], longitude[placed], kept), lost


def _from_table(path: Path, id_field: str | None, notes: list[str]) -> _Rows:
    ids, latitudes, longitudes = [], [], []
    columns = [Column(id_field) if id_field else _ID, LATITUDE, LONGITUDE]
    for _, (identifier, latitude, longitude) in read_table(path, columns):
        ids.append(identifier)
        latitudes.append(latitude)
        longitudes.append(longitude)
    if not id_field and not any(ids):
        ids = [str(row + 1) for row in range(len(ids))]
        notes.append(f"{path.name}: ids from row numbers; --point-id-field names a column of them.")
    return ids, (np.array(latitudes, float), np.array(longitudes, float))


def _from_layer(path: Path, id_field: str | None, notes: list[str]) -> _Rows:
    from greenview.geo.layers import (
        Content,
        first_field,
        likely_id_field,
        named_field,
        read_layer,
        row_ids,
    )

    frame = read_layer(path, Content((0, 2), "points"), notes)
    field = (
        named_field(frame, id_field, path)
        or first_field(frame, [_ID.name, *_ID.aliases])
        or likely_id_field(frame)
    )
    notes.append(f"{path.name}: ids from {field or 'row numbers'}.")
    return row_ids(frame, field), _centres(frame.geometry.to_numpy())


def read_buildings(path: Path, notes: list[str]) -> Positions:
    """Each building's centre of gravity."""
    from greenview.geo.layers import Content, read_layer

    frame = read_layer(path, Content((2, 0), "multipolygons", "building IS NOT NULL"), notes)
    return _centres(np.asarray(frame.geometry.dropna()))


def _centres(shapes: Geometries) -> Positions:
    west, _, east, _ = shapely.bounds(shapes).T
    # The two sides of a shape that is cut at the antimeridian would average out to Greenwich.
    cut = east - west > 180
    shapes = shapes.copy()
    shapes[cut] = shapely.transform(shapes[cut], eastward)
    centres = shapely.centroid(shapes)
    return shapely.get_y(centres), wrap(shapely.get_x(centres))
