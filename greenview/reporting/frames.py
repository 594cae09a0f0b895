"""Rows as GeoDataFrames."""

from typing import Any

import geopandas
import numpy as np
import pandas

from greenview.db.results import Rows
from greenview.reporting.layers import WGS84

# A column's type must not depend on whether a value happens to be missing.
_DTYPES: dict[type, Any] = {
    float: "float64",
    int: "Int64",
    bool: "boolean",
    str: "string",
    object: object,
}


def to_frame(rows: Rows) -> geopandas.GeoDataFrame:
    dtypes = {name: _DTYPES[kind] for name, kind in rows.kinds.items()}
    parts = [
        pandas.DataFrame({name: pandas.array(batch[name], dtypes[name]) for name in dtypes})
        for batch in rows.batches
    ] or [pandas.DataFrame({name: pandas.array([], dtypes[name]) for name in dtypes})]
    frame = pandas.concat(parts, ignore_index=True)
    shapes = geopandas.GeoSeries(np.asarray(frame.pop("geometry"), object), crs=WGS84)
    return geopandas.GeoDataFrame(frame, geometry=shapes)
