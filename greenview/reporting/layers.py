"""Where each row of results lies on the map, and rows as GeoJSON and GeoParquet."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from sqlalchemy import Connection

from greenview.db.jobs import Job
from greenview.db.results import Batch, Rows, district_shapes
from greenview.geo.features import Geometries
from greenview.options import Level
from greenview.reporting.tables import print_json_list, to_json

WGS84 = "EPSG:4326"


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


def write_geoparquet(rows: Rows, file: Path) -> None:
    from arro3.core import Array, DataType, RecordBatch, RecordBatchReader
    from arro3.io import write_parquet
    from pyproj import CRS

    types = {
        float: DataType.float64(),
        int: DataType.int64(),
        bool: DataType.bool(),
        str: DataType.string(),
        object: DataType.binary(),
    }

    def packed(batch: Batch) -> RecordBatch:
        batch = batch | {"geometry": shapely.to_wkb(np.array(batch["geometry"], object)).tolist()}
        columns = {name: Array(list(batch[name]), types[kind]) for name, kind in rows.kinds.items()}
        return RecordBatch.from_pydict({**columns})

    none = packed(dict.fromkeys(rows.kinds, ()))
    column = {"encoding": "WKB", "geometry_types": [], "crs": CRS(WGS84).to_json_dict()}
    about = {"version": "1.1.0", "primary_column": "geometry", "columns": {"geometry": column}}
    batches = RecordBatchReader.from_batches(none.schema, list(map(packed, rows.batches)))
    try:
        write_parquet(
            batches,
            str(file),
            compression="snappy",
            key_value_metadata={"geo": to_json(about)},
            skip_arrow_metadata=True,
        )
    except Exception as error:  # noqa: BLE001
        # arro3 has no class of its own for a disk that fails.
        raise OSError(str(error)) from None
