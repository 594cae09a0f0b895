"""Where each row of results lies on the map, and rows as GeoJSON and GeoPackage."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray
from sqlalchemy import Connection

from greenview.db.jobs import Job
from greenview.db.results import Batch, Rows, district_shapes
from greenview.db.statements import chunks
from greenview.geo.features import Geometries
from greenview.options import Level
from greenview.reporting.tables import print_json_list, to_json

WGS84 = "EPSG:4326"

_GEOMETRY_TYPES = {"district": "MultiPolygon", "group": "MultiPolygon", "street": "MultiLineString"}
# Every append opens the file again and updates its spatial index.
_BATCHES_PER_APPEND = 6


def with_shapes(connection: Connection, job: Job, level: Level, rows: Rows) -> Rows:
    """Give the rows a `geometry`, which is None for one without a position."""
    if level == "group":
        shapes_of = _outlines(district_shapes(connection, job))
    else:
        shapes_of = _stored if "geometry" in rows.kinds else _positions
    batches = (batch | {"geometry": shapes_of(batch)} for batch in rows.batches)
    return Rows(rows.kinds | {"geometry": object}, batches)


def district_outlines(connection: Connection, job: Job) -> Geometries:
    stored = np.array([wkb for _, wkb in district_shapes(connection, job)], object)
    return np.asarray(shapely.from_wkb(stored))


def _stored(batch: Batch) -> Any:
    return shapely.from_wkb(batch["geometry"])


def _positions(batch: Batch) -> Any:
    coordinates = np.array([batch["longitude"], batch["latitude"]], float).T
    points = np.asarray(shapely.points(coordinates))
    return np.where(np.isnan(coordinates).any(axis=1), np.array(None), points)


def _outlines(districts: list[tuple[str | None, bytes]]) -> Callable[[Batch], Any]:
    members = defaultdict(list)
    for group, wkb in districts:
        members[group].append(shapely.from_wkb(wkb))
    groups = {group: shapely.union_all(shapes) for group, shapes in members.items()}
    city = shapely.union_all(list(groups.values())) if groups else None

    def shapes_of(batch: Batch) -> Any:
        areas = zip(batch["level"], batch["group"], strict=True)
        return np.array([city if level == "city" else groups[key] for level, key in areas], object)

    return shapes_of


def write_geojson(rows: Rows, file: Path) -> None:
    with file.open("w", encoding="utf-8", newline="\n") as stream:
        stream.write('{"type": "FeatureCollection", "features": ')
        print_json_list(_features(rows), stream)
        stream.write("}\n")


def _features(rows: Rows) -> Iterator[str]:
    def encoded(batch: Batch) -> Batch:
        # RFC 7946 wants outer rings anticlockwise.
        shapes = shapely.orient_polygons(batch["geometry"])
        return batch | {"geometry": shapely.to_geojson(shapes).tolist()}

    for record in Rows(rows.kinds, map(encoded, rows.batches)).records():
        shape = record.pop("geometry") or "null"
        yield f'{{"type": "Feature", "properties": {to_json(record)}, "geometry": {shape}}}'


def write_geopackage(rows: Rows, file: Path, level: Level) -> None:
    from pyogrio.errors import DataLayerError, DataSourceError

    try:
        for batches in chunks(rows.batches, _BATCHES_PER_APPEND):
            _append(file, level, rows.kinds, batches)
        if not file.exists():
            _append(file, level, rows.kinds, [])
    except (DataLayerError, DataSourceError) as error:
        # The rows are our own, so it is the disk that failed.
        raise OSError(str(error)) from None


def _append(file: Path, level: Level, kinds: dict[str, type], batches: Sequence[Batch]) -> None:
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
        layer=level,
        driver="GPKG",
        geometry_type=geometry_type,
        promote_to_multi=geometry_type != "Point",
        crs=WGS84,
        append=file.exists(),
        # Older QGIS and GDAL warn about version 1.4.
        dataset_options={"VERSION": "1.2"},
    )


def _typed(values: NDArray[Any], kind: type, missing: NDArray[Any]) -> NDArray[Any]:
    return values if kind is str else np.where(missing, 0, values).astype(kind)
