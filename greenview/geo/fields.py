"""Find the fields of a vector layer, and read them as text."""

import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd
from geopandas import GeoDataFrame

from greenview.errors import InputError
from greenview.tables.columns import simplify

_ID_NAMES = ("id", "code", "geoid", "geoid20", "geoid10", "districtid", "osmid")
_NAME_NAMES = ("name", "sname", "moji", "namelsad", "fullname", "street", "nom", "nimi", "naam")
_NAME_LIKE = re.compile(r"name|^nom|^nimi|^naam|^navn|^namn|nm$|^label$|名")
_MEASURE_LIKE = re.compile(r"pop|area$|leng|perim|count$|total|weight|jinko|setai|人口")


def _fields(frame: GeoDataFrame) -> list[str]:
    return [name for name in frame.columns if name != frame.geometry.name]


def texts(frame: GeoDataFrame, field: str | None) -> list[str | None]:
    """A field's values, None where empty or where there is no field."""
    if field is None:
        return [None] * len(frame)
    values = zip(frame[field].tolist(), pd.isna(frame[field]).tolist(), strict=True)
    return [None if missing else _text(value) for value, missing in values]


def _text(value: object) -> str | None:
    # One empty cell is enough to turn a column of integers into floats.
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value).strip() or None


def first_field(frame: GeoDataFrame, names: Sequence[str]) -> str | None:
    """The first of these fields that the layer has, however it is capitalised."""
    fields = _fields(frame)
    simple = {simplify(field): field for field in fields} | {field: field for field in fields}
    found = (simple.get(name) or simple.get(simplify(name)) for name in names)
    return next(filter(None, found), None)


def named_field(frame: GeoDataFrame, name: str | None, path: Path) -> str | None:
    """The field that a user asked for, if they asked for one."""
    field = first_field(frame, [name]) if name else None
    if name and field is None:
        present = ", ".join(_fields(frame)) or "none"
        raise InputError(f'No field "{name}" in {path}; it has {present}.')
    return field


def likely_id_field(frame: GeoDataFrame) -> str | None:
    """A full field that is named like an id, or else the shortest that tells all rows apart."""
    for name in _ID_NAMES:
        values = set(texts(frame, field := first_field(frame, [name])))
        # ArcGIS gives a new shapefile an "Id" that is 0 in every row.
        if None not in values and len(values) >= min(2, len(frame)):
            return field
    widths = {}
    for field in _fields(frame):
        if _MEASURE_LIKE.search(simplify(field)) or frame[field].dtype.kind not in "iuO":
            continue
        values = set(texts(frame, field)) - {None}
        if len(values) == len(frame):
            widths[field] = max(len(str(value)) for value in values)
    return min(widths, key=widths.__getitem__, default=None)


def likely_name_field(frame: GeoDataFrame) -> str | None:
    """Of several fields named like a name, the most varied is the row's own and not its city's."""
    alike = [field for field in _fields(frame) if _NAME_LIKE.search(simplify(field))]
    return first_field(frame, _NAME_NAMES) or max(
        alike, key=lambda field: len(set(texts(frame, field))), default=None
    )


def row_ids(frame: GeoDataFrame, field: str | None) -> list[str | None]:
    """The field's values, or else each row's number in its file."""
    return texts(frame, field) if field else [str(row + 1) for row in frame.index]


def natural_key(text: str) -> tuple[list[str | int], str]:
    """Sorts 2 before 10."""
    parts = re.split(r"(\d{1,18})", text)
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], text
