"""Rows as one layer of a GeoPackage, with a style that QGIS applies when it opens the layer."""

import sqlite3
from collections.abc import Sequence
from contextlib import closing
from itertools import batched, chain, pairwise
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import shapely
from numpy.typing import NDArray

from greenview.db.results import Batch, Rows
from greenview.options import Level
from greenview.reporting.layers import WGS84

_GEOMETRY_TYPES = {"district": "MultiPolygon", "group": "MultiPolygon", "street": "MultiLineString"}
# Every append opens the file again and updates its spatial index.
_BATCHES_PER_APPEND = 6

# Each class's lower bound and colour. They are fixed, so that two layers can be compared by eye.
_CLASSES = {
    "gvi": {
        0: "#f3f9b8",
        10: "#c9e89c",
        20: "#92d084",
        30: "#52b266",
        40: "#258443",
        50: "#005a32",
    },
    "change": {-100: "#a6611a", -5: "#dfc27d", -2: "#f5f5f5", 2: "#80cdc1", 5: "#018571"},
}
_NO_DATA = "#bdbdbd"
_STYLES_TABLE = """
    CREATE TABLE IF NOT EXISTS layer_styles (
        id INTEGER PRIMARY KEY AUTOINCREMENT NOT NULL, f_table_catalog TEXT, f_table_schema TEXT,
        f_table_name TEXT, f_geometry_column TEXT, styleName TEXT, styleQML TEXT, styleSLD TEXT,
        useAsDefault BOOLEAN, description TEXT, owner TEXT, ui TEXT, update_time DATETIME
    );
    INSERT OR IGNORE INTO gpkg_contents (table_name, data_type, identifier, srs_id)
    VALUES ('layer_styles', 'attributes', 'layer_styles', 0);
"""
# A default style that the user has saved for the layer stays the default.
_ADD_STYLE = """
    INSERT INTO layer_styles (
        f_table_catalog, f_table_schema, f_table_name, f_geometry_column, styleName, styleQML,
        useAsDefault
    )
    SELECT '', '', :layer, 'geom', 'greenview', :style,
        NOT EXISTS (SELECT 1 FROM layer_styles WHERE f_table_name = :layer AND useAsDefault)
"""


def write_geopackage(rows: Rows, file: Path, level: Level, layer: str) -> None:
    """Write one layer. The file's other layers stay."""
    from pyogrio.errors import DataLayerError, DataSourceError

    try:
        kept = _tables(file) if file.exists() else set()
        if layer in kept and not _is_export(file, layer):
            raise OSError(f'its layer "{layer}" is not an export; rename that, or write elsewhere')
        groups = batched(rows.batches, _BATCHES_PER_APPEND)
        for index, batches in enumerate(chain([next(groups, ())], groups)):
            _write(file, level, layer, rows.kinds, batches, append=index > 0)
        # pyogrio starts afresh if GDAL cannot open a file.
        if not kept <= _tables(file):
            raise OSError("it holds tables that would be lost, so choose another name")
        if measure := next((name for name in _CLASSES if name in rows.kinds), None):
            _add_style(file, level, layer, measure)
    except (DataLayerError, DataSourceError, sqlite3.Error) as error:
        # The rows are our own, so it is the disk or the earlier file that failed.
        raise OSError(str(error)) from None


def _tables(file: Path) -> set[str]:
    query = "SELECT lower(name) FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'rtree%'"
    with closing(sqlite3.connect(file)) as database:
        return {name for (name,) in database.execute(query)}


def _is_export(file: Path, layer: str) -> bool:
    with closing(sqlite3.connect(file)) as database:
        columns = database.execute("SELECT name FROM pragma_table_info(?)", [layer])
        return {("job",), ("gvi",)} <= set(columns)


def _write(
    file: Path,
    level: Level,
    layer: str,
    kinds: dict[str, type],
    batches: Sequence[Batch],
    *,
    append: bool,
) -> None:
    from pyogrio.raw import write

    columns = {
        name: np.concatenate([np.empty(0, object), *(np.array(b[name], object) for b in batches)])
        for name in kinds
    }
    shapes = shapely.to_wkb(columns.pop("geometry"))
    missing = {name: np.equal(values, np.array(None)) for name, values in columns.items()}
    geometry_type = _GEOMETRY_TYPES.get(level, "Point")
    write(
        str(file),
        shapes,
        [_typed(values, kinds[name], missing[name]) for name, values in columns.items()],
        list(columns),
        field_mask=list(missing.values()),
        layer=layer,
        driver="GPKG",
        geometry_type=geometry_type,
        promote_to_multi=geometry_type != "Point",
        crs=WGS84,
        append=append,
        # Older QGIS and GDAL warn about version 1.4.
        dataset_options={"VERSION": "1.2"},
        layer_options={"OVERWRITE": "YES"},
    )


def _typed(values: NDArray[Any], kind: type, missing: NDArray[Any]) -> NDArray[Any]:
    return values if kind is str else np.where(missing, 0, values).astype(kind)


def _add_style(file: Path, level: Level, layer: str, measure: str) -> None:
    with closing(sqlite3.connect(file)) as database, database:
        database.executescript(_STYLES_TABLE)
        ours = "f_table_name = ? AND styleName = 'greenview'"
        database.execute(f"DELETE FROM layer_styles WHERE {ours}", (layer,))
        database.execute(_ADD_STYLE, {"layer": layer, "style": _style(level, measure)})


def _style(level: Level, measure: str) -> str:
    """QML with rules, since QGIS's graduated style would hide the rows that have no number."""
    add = ElementTree.SubElement
    root = ElementTree.Element("qgis", version="3.22.0", styleCategories="Symbology")
    renderer = add(root, "renderer-v2", type="RuleRenderer", enableorderby=f"{level == 'group':d}")
    if level == "group":
        # The city would cover its groups.
        add(add(renderer, "orderby"), "orderByClause", asc="1").text = '"level"'
    rules, symbols = add(renderer, "rules", key="root"), add(renderer, "symbols")
    for index, (label, condition, colour) in enumerate(_rules(measure)):
        add(rules, "rule", key=f"rule{index}", symbol=str(index), label=label, filter=condition)
        kind, drawn_by, look = _symbol(level, colour)
        symbol = add(symbols, "symbol", name=str(index), type=kind, alpha="1")
        options = add(add(symbol, "layer", {"class": drawn_by}, enabled="1"), "Option", type="Map")
        for name, value in look.items():
            add(options, "Option", name=name, value=value, type="QString")
    return ElementTree.tostring(root, "unicode")


def _rules(measure: str) -> list[tuple[str, str, str]]:
    colours, field = _CLASSES[measure], f'"{measure}"'
    first, *bounds = colours
    rules = [(f"Under {bounds[0]}", f"{field} < {bounds[0]}", colours[first])]
    rules += [
        (f"{low} to {high}", f"{field} >= {low} AND {field} < {high}", colours[low])
        for low, high in pairwise(bounds)
    ]
    rules.append((f"{bounds[-1]} or more", f"{field} >= {bounds[-1]}", colours[bounds[-1]]))
    return [*rules, ("No data", f"{field} IS NULL", _NO_DATA)]


def _symbol(level: Level, colour: str) -> tuple[str, str, dict[str, str]]:
    """Sizes are in millimetres."""
    if level == "street":
        return "line", "SimpleLine", {"line_color": colour, "line_width": "0.8"}
    look = {"color": colour, "outline_color": "#404040", "outline_width": "0.1"}
    if level in _GEOMETRY_TYPES:
        pattern = "diagonal_x" if colour == _NO_DATA else "solid"
        return "fill", "SimpleFill", look | {"style": pattern}
    return "marker", "SimpleMarker", look | {"name": "circle", "size": "2"}
