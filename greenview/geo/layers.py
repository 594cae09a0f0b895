"""Reading one layer of any vector file that GDAL knows, and its fields, in WGS 84."""

import codecs
import json
import re
import warnings
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path, PurePath, PurePosixPath
from typing import Any, NamedTuple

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
from greenview.settings import file_and_layer
from greenview.tables.cells import simplify

_ID_NAMES = ("id", "code", "geoid", "geoid20", "geoid10", "districtid", "osmid")
_NAME_NAMES = ("name", "sname", "moji", "namelsad", "fullname", "street", "nom", "nimi", "naam")
_NAME_LIKE = re.compile(r"name|^nom|^nimi|^naam|^navn|^namn|nm$|^label$|名")
_MEASURE_LIKE = re.compile(r"pop|area$|leng|perim|count$|total|weight|jinko|setai|人口")

_SUFFIXES = {".shp", ".gpkg", ".geojson", ".json", ".fgb", ".gml", ".kml", ".tab", ".gdb"}
_GEOJSON = (".geojson", ".json")
_KINDS = {0: ("Point", "point"), 1: ("Line|Curve", "line"), 2: ("Polygon|Surface", "polygon")}
# The fields of e-Stat's census areas, which are published in code page 932.
CENSUS_ID = "KEY_CODE"
_CENSUS_NAMES = {"S_NAME", "MOJI"}


def field_names(frame: GeoDataFrame) -> list[str]:
    return [name for name in frame.columns if name != frame.geometry.name]


def texts(frame: GeoDataFrame, field: str | None) -> list[str | None]:
    """A field's values, None where empty or where there is no field."""
    if field is None:
        return [None] * len(frame)
    values = zip(frame[field].tolist(), pd.isna(frame[field]).tolist(), strict=True)
    return [None if missing else _text(value) for value, missing in values]


def typed(frame: GeoDataFrame, field: str) -> list[Any]:
    """A field's numbers or truth values as they are, and anything else as text."""
    column = frame[field]
    if column.dtype.kind in "iub":
        return column.tolist()
    if column.dtype.kind == "f":
        # Through text, so that a single-precision 0.1 does not gain digits.
        numbers = [float(str(value)) if np.isfinite(value) else None for value in column.to_numpy()]
        whole = all(n is None or (abs(n) < 2**53 and n.is_integer()) for n in numbers)
        # Integers come as floats if one is missing.
        if whole and None in numbers:
            return [None if n is None else int(n) for n in numbers]
        return numbers
    written = texts(frame, field)
    if column.dtype.kind == "M" and all(t.endswith(" 00:00:00") for t in written if t):
        return [text and text[: len("YYYY-MM-DD")] for text in written]
    return written


def _text(value: object) -> str | None:
    # One empty cell is enough to turn a column of integers into floats.
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    # OSMnx writes a list where it has joined ways, and GDAL then makes every value a list.
    if isinstance(value, list | np.ndarray):
        return ";".join(filter(None, (_text(each) for each in value if each is not None))) or None
    return str(value).strip() or None


def first_field(frame: GeoDataFrame, names: Sequence[str]) -> str | None:
    """The first of these fields that the layer has, however it is capitalised."""
    fields = field_names(frame)
    simple = {simplify(field): field for field in fields} | {field: field for field in fields}
    found = (simple.get(name) or simple.get(simplify(name)) for name in names)
    return next(filter(None, found), None)


def named_field(frame: GeoDataFrame, name: str | None, path: Path) -> str | None:
    """The field that a user asked for, if they asked for one."""
    field = first_field(frame, [name]) if name else None
    if name and field is None:
        present = ", ".join(field_names(frame)) or "none"
        raise InputError(f'No field "{name}" in {path}; it has {present}.')
    return field


def id_like_fields(frame: GeoDataFrame) -> list[str]:
    """The fields that are named like an id and have a value in every row, likeliest first."""
    found = []
    for field in filter(None, (first_field(frame, [name]) for name in _ID_NAMES)):
        values = set(texts(frame, field))
        # ArcGIS gives a new shapefile an "Id" that is 0 in every row.
        if None not in values and len(values) >= min(2, len(frame)):
            found.append(field)
    return found


def likely_id_field(frame: GeoDataFrame, kinds: Sequence[object] | None = None) -> str | None:
    """A full field that is named like an id, or else the shortest that tells all rows apart.

    Rows may share a value of it only if they are of one of the `kinds`, or their kind is None.
    """
    for field in id_like_fields(frame):
        values = texts(frame, field)
        known = {pair for pair in zip(values, kinds or (), strict=False) if pair[1] is not None}
        if len(known) == len({value for value, _ in known}):
            return field
    widths = {}
    for field in field_names(frame):
        if _MEASURE_LIKE.search(simplify(field)) or frame[field].dtype.kind not in "iuO":
            continue
        distinct = set(texts(frame, field)) - {None}
        if len(distinct) == len(frame):
            widths[field] = max(len(str(value)) for value in distinct)
    return min(widths, key=widths.__getitem__, default=None)


def likely_name_field(frame: GeoDataFrame) -> str | None:
    """Of several fields named like a name, the most varied is the row's own and not its city's."""
    alike = [field for field in field_names(frame) if _NAME_LIKE.search(simplify(field))]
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
    path, layer = file_and_layer(path)
    try:
        with warnings.catch_warnings():
            # GDAL warns once per open ring or bad shape. They are counted below instead.
            warnings.simplefilter("ignore", RuntimeWarning)
            frame = _read(path, layer, content, notes)
    except (DataSourceError, DataLayerError, zipfile.BadZipFile, OSError) as error:
        raise InputError(f"Cannot read {path} as a vector file: {error}") from None
    except UnicodeDecodeError:
        raise InputError(f"The text in {path} is not in its code page. Save it as UTF-8.") from None
    if not isinstance(frame, GeoDataFrame):
        raise InputError(f"{path} has no geometry. Give a GeoPackage, shapefile or GeoJSON file.")
    return usable(_in_degrees(frame, path), content.dimensions, path.name, notes)


def _read(path: Path, layer: str | None, content: Content, notes: list[str]) -> GeoDataFrame:
    source = _zip_member(path) if path.suffix.lower() == ".zip" else str(path)
    if path.suffix.lower() in (".pbf", ".osm"):
        options = {"layer": layer or content.osm_layer, "where": content.osm_filter}
    else:
        layer = _layer(path, source, layer, content.dimensions, notes)
        options = {"layer": layer, "encoding": _code_page(path, source, layer, notes)}
    if geojson := source.lower().endswith(_GEOJSON):
        # GDAL would respell any text that looks like a date.
        options["DATE_AS_STRING"] = "YES"
    frame: GeoDataFrame = pyogrio.read_dataframe(source, force_2d=True, on_invalid="fix", **options)
    if geojson and (skipped := _listed_features(path) - len(frame)) > 0:
        notes.append(
            f"{path.name}: left out {counted(skipped, 'feature')} without the "
            '"type": "Feature" that GeoJSON asks for.'
        )
    return frame


def _listed_features(path: Path) -> int:
    """How many features a GeoJSON file lists. GDAL passes over a malformed one in silence."""

    def count(members: dict[str, Any]) -> int:
        return len(listed) if isinstance(listed := members.get("features"), list) else 0

    try:
        found = json.loads(_part(path, _GEOJSON) or b"", object_hook=count)
    except (ValueError, RecursionError):
        return 0  # GDAL also reads what is not quite JSON.
    return found if isinstance(found, int) else 0


def _part(path: Path, suffixes: tuple[str, ...], stem: str | None = None) -> bytes | None:
    """The bytes of a dataset's file of some kind, which lies beside it or in its folder or zip."""

    def wanted(file: PurePath) -> bool:
        hidden = file.name.startswith("._")
        return file.suffix.lower() in suffixes and stem in (None, file.stem) and not hidden

    if path.suffix.lower() == ".zip":
        with zipfile.ZipFile(path) as archive:
            names = (name for name in archive.namelist() if wanted(PurePosixPath(name)))
            return next(map(archive.read, names), None)
    files = [path] if wanted(path) else (path if path.is_dir() else path.parent).iterdir()
    return next((file.read_bytes() for file in files if wanted(file)), None)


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


def _layer(
    path: Path, source: str, named: str | None, dimensions: Sequence[int], notes: list[str]
) -> str:
    """The layer that the user named, or else the only one with shapes of the best dimension."""
    layers = {str(name): kind for name, kind in pyogrio.list_layers(source).tolist()}
    if named is not None:
        for name in (named, *layers):
            if name in layers and name.casefold() == named.casefold():
                return name
        raise InputError(f'No layer "{named}" in {path}; it has {", ".join(layers)}.')
    if len(layers) == 1:
        return next(iter(layers))
    for dimension in dimensions:
        names = [name for name, kind in layers.items() if _holds(source, name, kind, dimension)]
        if len(names) > 1:
            raise InputError(
                f"{path} has several layers that could be meant: {', '.join(names)}. "
                f"Name the one to use, like {path.name}:{names[0]}."
            )
        if names:
            notes.append(f"{path.name}: read its layer {names[0]}.")
            return names[0]
    raise InputError(f"{path} has no layer of {_KINDS[dimensions[0]][1]}s.")


def _holds(source: str, layer: str, kind: str | None, dimension: int) -> bool:
    if kind is None or not re.search("Unknown|Collection", kind):
        return bool(re.search(_KINDS[dimension][0], kind or ""))
    # A layer that mixes polygons and multipolygons declares no kind.
    rows = pyogrio.read_dataframe(source, layer=layer, columns=[], on_invalid="fix")
    return not shapely.is_missing(parts_of_dimension(rows.geometry.to_numpy(), dimension)).all()


def _code_page(path: Path, source: str, layer: str, notes: list[str]) -> str | None:
    if PurePosixPath(source).suffix.lower() not in (".shp", ".zip", ""):
        return None
    info = pyogrio.read_info(source, layer=layer)
    if info["driver"] != "ESRI Shapefile":
        return None
    census = CENSUS_ID in info["fields"] and not _CENSUS_NAMES.isdisjoint(info["fields"])
    stated = (_part(path, (".cpg",), layer) or b"").decode("ascii", "ignore").strip()
    # GDAL reports UTF-8 whenever it recodes, even from a header that says only "the system's".
    if info["encoding"] == "UTF-8" and (stated or not census):
        return None
    # GDAL knows neither 65001 nor ArcGIS's "ANSI 1252".
    if numbered := re.fullmatch(r"[A-Za-z ]*(\d{3,5})", stated):
        with suppress(LookupError):
            return codecs.lookup(f"cp{numbered[1]}").name
    lack = f"names the unknown code page {stated[:40]!r} in its" if stated else "has no"
    notes.append(
        f"{path.name} {lack} .cpg file, so its text is read as "
        f"{'CP932, as e-Stat writes it' if census else 'Latin-1'}. "
        "If names look wrong, put the code page (such as UTF-8) in a .cpg file beside the .shp."
    )
    return "cp932" if census else None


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
