"""A user's points, and the centres of buildings."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import shapely

from greenview.errors import InputError
from greenview.geo.earth import wrap
from greenview.geo.features import Geometries, Points, Positions, a_few, counted
from greenview.geo.shapes import eastward
from greenview.tables import LATITUDE, LONGITUDE, TABLE_SUFFIXES, Column, Table
from greenview.tables.cells import simplify

_ID = Column(
    "id",
    aliases=("point id", "home id", "participant id", "subject id", "participant", "code", "name"),
    required=False,
)
_Texts = list[str | None]


class GivenPoints(NamedTuple):
    """The points that have a position, the ids of the rest, and the file's other columns.

    A column is its name, which need not be unique, and its values by the point's id.
    """

    placed: Points = Points()
    unplaced: Sequence[str] = ()
    columns: Sequence[tuple[str, dict[str, Any]]] = ()


class _Rows(NamedTuple):
    """`fields` has each column's name and cells, and `id_at` the index of the ids among them."""

    positions: Positions
    fields: list[tuple[str, list[Any]]]
    id_at: int | None


def read_points(path: Path, id_field: str | None, notes: list[str]) -> GivenPoints:
    """Row numbers stand in for ids where no column tells the points apart."""
    read = _from_table if path.suffix.lower() in TABLE_SUFFIXES else _from_layer
    (latitude, longitude), fields, id_at = read(path, id_field, notes)
    if id_at is None:
        ids = [str(row + 1) for row in range(len(latitude))]
        notes.append(f"{path.name}: ids from row numbers; --point-id-field names a column of them.")
    else:
        name, cells = fields[id_at]
        # The results give the ids as `point`. A name that says more is worth keeping too.
        if simplify(name) in ("id", "point", "pointid"):
            del fields[id_at]
        ids = _checked_ids(cells, path)
        notes.append(f"{path.name}: ids from {name}.")
    # Geocoders write (0, 0) for an address that they could not find.
    placed = ~np.isnan(latitude + longitude) & ((latitude != 0) | (longitude != 0))
    if not placed.any():
        raise InputError(f"{path} has no point with a position.")
    if lost := [ids[row] for row in np.flatnonzero(~placed)]:
        notes.append(f"{path.name}: no position for {counted(len(lost), 'point')}: {a_few(lost)}.")
    kept = [ids[row] for row in np.flatnonzero(placed)]
    columns = [
        (name, {key: cell for key, cell in zip(ids, cells, strict=True) if cell is not None})
        for name, cells in fields
    ]
    points = Points.at(latitude[placed], longitude[placed], kept)
    return GivenPoints(points, lost, [(name, cells) for name, cells in columns if name or cells])


def _checked_ids(cells: _Texts, path: Path) -> list[str]:
    if None in cells:
        raise InputError(f"{path}: row {cells.index(None) + 1} has no id.")
    ids = list(map(str, cells))
    if repeated := [identifier for identifier, count in Counter(ids).items() if count > 1]:
        raise InputError(
            f"{path} has several points with one id: {a_few(repeated)}. Name a column that tells "
            "them apart with --point-id-field, or name none; the export keeps every column."
        )
    return ids


def _guess_id(fields: Sequence[tuple[str, list[Any]]]) -> int | None:
    """The likeliest column that is full and tells the points apart."""
    names = [simplify(name) for name, _ in fields]
    likely = [names.index(n) for n in map(simplify, (_ID.name, *_ID.aliases)) if n in names]
    if likely:
        likely += [at for at, name in enumerate(names) if name.endswith("id")]
    cells = ((at, fields[at][1]) for at in likely)
    return next((at for at, values in cells if len(set(values) - {None}) == len(values)), None)


def _from_table(path: Path, id_field: str | None, _notes: list[str]) -> _Rows:
    table = Table(path, [LATITUDE, LONGITUDE, Column(id_field) if id_field else _ID])
    others = [at for at in range(len(table.names)) if at not in table.places[:2]]
    positions = []
    fields: list[tuple[str, _Texts]] = [(table.names[at], []) for at in others]
    for _, values, row in table:
        positions.append(values[:2])
        for at, (_, cells) in zip(others, fields, strict=True):
            cells.append(row[at].strip() or None)
    latitude, longitude = np.array(positions, float).reshape(-1, 2).T
    named = next((n for n, at in enumerate(others) if at == table.places[2]), None)
    return _Rows((latitude, longitude), fields, named if id_field else _guess_id(fields))


def _from_layer(path: Path, id_field: str | None, notes: list[str]) -> _Rows:
    from greenview.geo import layers

    frame = layers.read_layer(path, layers.Content((0, 2), "points"), notes)
    names = layers.field_names(frame)
    written = [(name, layers.texts(frame, name)) for name in names]
    field = layers.named_field(frame, id_field, path)
    id_at = None if field else _guess_id(written)
    if id_at is None and (field := field or layers.likely_id_field(frame, range(len(frame)))):
        id_at = names.index(field)
    fields = [
        written[at] if at == id_at else (name, layers.typed(frame, name))
        for at, name in enumerate(names)
    ]
    return _Rows(_centres(frame.geometry.to_numpy()), fields, id_at)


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
