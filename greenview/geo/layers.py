"""Reading one layer of any vector file that GDAL knows, and its fields, in WGS 84."""

import re
import warnings
import zipfile
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyogrio
import shapely
from geopandas import GeoDataFrame
from pyogrio.errors import DataLayerError, DataSourceError
from pyproj.exceptions import ProjError

from greenview.errors import InputError
from greenview.geo.features import counted
from greenview.geo.shapes import parts_of_dimension, repair
from greenview.tables.cells import simplify

_ID_NAMES = ("id", "code", "geoid", "geoid20", "geoid10", "districtid", "osmid")
_NAME_NAMES = ("name", "sname", "moji", "namelsad", "fullname", "street", "nom", "nimi", "naam")
_NAME_LIKE = re.compile(r"name|^nom|^nimi|^naam|^navn|^namn|nm$|^label$|名")
_MEASURE_LIKE = re.compile(r"pop|area$|leng|perim|count$|total|weight|jinko|setai|人口")

_SUFFIXES = {".shp", ".gpkg", ".geojson", ".json", ".fgb", ".gml", ".kml", ".tab", ".gdb"}
_KINDS = {0: ("Point", "point"), 1: ("Line|Curve", "line"), 2: ("Polygon|Surface", "polygon")}
# The fields of e-Stat's census areas, which are published in code page 932.
CENSUS_ID = "KEY_CODE"
_CENSUS_NAMES = {"S_NAME", "MOJI"}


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


class Content(NamedTuple):
    """What to take from a file: dimensions, best first, and where OpenStreetMap keeps it."""

    dimensions: tuple[int, ...]
    osm_layer: str
    osm_filter: str | None = None


def read_layer(path: Path, content: Content, notes: list[str]) -> GeoDataFrame:
    """Every row, with None as the geometry of those that have nothing usable."""
    try:
        with warnings.catch_warnings():
            # GDAL warns once per open ring or bad shape. They are counted below instead.
            warnings.simplefilter("ignore", RuntimeWarning)
            frame = _read(path, content, notes)
    except (DataSourceError, DataLayerError, zipfile.BadZipFile, OSError) as error:
        raise InputError(f"Cannot read {path} as a vector file: {error}") from None
    except UnicodeDecodeError:
        raise InputError(f"The text in {path} is not in its code page. Save it as UTF-8.") from None
    if not isinstance(frame, GeoDataFrame):
        raise InputError(f"{path} has no geometry. Give a GeoPackage, shapefile or GeoJSON file.")
    return usable(_in_degrees(frame, path), content.dimensions, path.name, notes)


def _read(path: Path, content: Content, notes: list[str]) -> GeoDataFrame:
    source = _zip_member(path) if path.suffix.lower() == ".zip" else str(path)
    if path.suffix.lower() in (".pbf", ".osm"):
        options = {"layer": content.osm_layer, "where": content.osm_filter}
    else:
        layer = _layer(path, pyogrio.list_layers(source).tolist(), content.dimensions)
        options = {"layer": layer, "encoding": _code_page(path, source, layer, notes)}
    frame: GeoDataFrame = pyogrio.read_dataframe(source, force_2d=True, on_invalid="fix", **options)
    return frame


def _zipped(path: Path) -> list[PurePosixPath]:
    with zipfile.ZipFile(path) as archive:
        return [PurePosixPath(name) for name in archive.namelist()]


def _zip_member(path: Path) -> str:
    """GDAL looks only at the top of an archive, and people zip the whole folder."""
    members = sorted(
        {
            str(member)
            for name in _zipped(path)
            for member in (name, name.parent)
            if member.suffix.lower() in _SUFFIXES and not member.name.startswith(".")
        }
    )
    if len(members) > 1 and any("/" in member for member in members):
        raise InputError(f"{path} holds {', '.join(members)}. Unpack it and give one of them.")
    return f"/vsizip/{{{path.as_posix()}}}/{members[0]}" if len(members) == 1 else str(path)


def _layer(path: Path, layers: list[list[str | None]], dimensions: Sequence[int]) -> str | None:
    if len(layers) == 1:
        return layers[0][0]
    for pattern in (*(_KINDS[dimension][0] for dimension in dimensions), "Unknown"):
        names = [str(name) for name, kind in layers if re.search(pattern, kind or "")]
        if len(names) == 1:
            return names[0]
        if names:
            raise InputError(
                f"{path} has several layers that could be meant: {', '.join(names)}. "
                "Save the one to use as a file of its own."
            )
    raise InputError(f"{path} has no layer of {_KINDS[dimensions[0]][1]}s.")


def _code_page(path: Path, source: str, layer: str | None, notes: list[str]) -> str | None:
    if PurePosixPath(source).suffix.lower() not in (".shp", ".zip", ""):
        return None
    info = pyogrio.read_info(source, layer=layer)
    census = CENSUS_ID in info["fields"] and not _CENSUS_NAMES.isdisjoint(info["fields"])
    # GDAL reports UTF-8 whenever it recodes, even from a header that says only "the system's".
    named = _has_cpg(path) if census else info["encoding"] == "UTF-8"
    if named or info["driver"] != "ESRI Shapefile":
        return None
    notes.append(
        f"{path.name} has no .cpg file, so its text is read as "
        f"{'CP932, as e-Stat writes it' if census else 'Latin-1'}. "
        "If names look wrong, put the code page (such as UTF-8) in a .cpg file beside the .shp."
    )
    return "cp932" if census else None


def _has_cpg(path: Path) -> bool:
    if path.suffix.lower() == ".shp":
        return path.with_suffix(".cpg").exists() or path.with_suffix(".CPG").exists()
    files = path.iterdir() if path.is_dir() else _zipped(path)
    return any(file.suffix.lower() == ".cpg" for file in files)


def _in_degrees(frame: GeoDataFrame, path: Path) -> GeoDataFrame:
    crs = frame.crs
    if crs is None or crs.name.startswith("Undefined"):
        raise InputError(
            f"{path} has no coordinate system. Save it with one; a shapefile needs its .prj file."
        )
    try:
        frame = frame.to_crs(4326)
    except ProjError:
        raise InputError(f"Cannot place {path} on the Earth from {crs.name}.") from None
    coordinates = shapely.get_coordinates(frame.geometry.to_numpy())
    wrong = ~(np.abs(coordinates) <= (360, 90)).all(axis=1)
    if wrong.any():
        longitude, latitude = coordinates[wrong][0]
        raise InputError(
            f"{path} has a position out of range: longitude {longitude:g}, latitude {latitude:g}. "
            "Are the two swapped, or does the file declare the wrong coordinate system?"
        )
    return frame


def usable(
    frame: GeoDataFrame, dimensions: Sequence[int], source: str, notes: list[str]
) -> GeoDataFrame:
    """Repair the geometries, and set those of the wrong kind or beyond repair to None."""
    repaired, invalid = repair(frame.geometry.to_numpy())
    geometries = np.full(len(frame), None, object)
    for dimension in dimensions:
        missing = shapely.is_missing(geometries)
        geometries[missing] = parts_of_dimension(repaired[missing], dimension)
    missing = shapely.is_missing(geometries)
    kinds = " or ".join(_KINDS[dimension][1] for dimension in dimensions)
    if missing.all():
        raise InputError(f"{source} holds no usable {kinds}.")
    if count := np.count_nonzero(invalid & ~missing):
        notes.append(f"{source}: repaired {counted(count, 'invalid shape')}.")
    if count := np.count_nonzero(missing):
        notes.append(f"{source}: left out {counted(count, 'row')} with no usable {kinds}.")
    return frame.set_geometry(geometries, crs=4326)
