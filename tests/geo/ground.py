"""Made-up ground, laid out in metres by pyproj so that it checks greenview's own geodesy."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import geopandas
import numpy as np
import pyproj
import shapely

from greenview.geo.features import Captures, District, Points, Street, Study
from greenview.geo.plan import plan_job
from greenview.geo.shapes import cut_at_antimeridian
from greenview.settings import JobSettings

GEOD = pyproj.Geod(ellps="WGS84")


@dataclass(frozen=True)
class Site:
    """Metres east and north of a position."""

    latitude: float
    longitude: float

    @cached_property
    def projection(self):
        return pyproj.Proj(proj="aeqd", lat_0=self.latitude, lon_0=self.longitude, datum="WGS84")

    def degrees(self, metres):
        longitude, latitude = self.projection(*np.reshape(metres, (-1, 2)).T, inverse=True)
        return latitude, longitude

    def metres(self, points):
        return np.column_stack(self.projection(points.longitude, points.latitude))

    def shape(self, geometry):
        return shapely.transform(geometry, lambda xy: np.column_stack(self.degrees(xy)[::-1]))

    def district(self, geometry, name="d", group=None, weight=None):
        return District(name, name, group, weight, cut_at_antimeridian(self.shape(geometry)))

    def street(self, *corners):
        return Street("s", None, cut_at_antimeridian(self.shape(shapely.LineString(corners))))

    def save(self, path, geometries, **fields):
        shapes = [geometry and self.shape(geometry) for geometry in geometries]
        geopandas.GeoDataFrame(fields, geometry=shapes, crs=4326).to_file(path)
        return path

    def save_points(self, path, metres):
        rows = enumerate(zip(*self.degrees(metres), strict=True))
        path.write_text("id,lat,lon\n" + "".join(f"{n:03},{y},{x}\n" for n, (y, x) in rows))
        return path

    def captures(self, metres, gvi, others=(), **columns):
        gvi = np.array(gvi, float)
        shares = {"gvi": gvi, "gvi_cells": gvi / 2, "sky": 100 - gvi, "building": gvi * np.nan}
        defaults = {
            "views": np.full(len(gvi), 4),
            "panorama": np.ones(len(gvi), bool),
            "taken": np.full(len(gvi), np.datetime64("NaT", "D")),
        }
        return Captures(*self.degrees(metres), shares | dict(others), **defaults | columns)


HELSINKI = Site(60.17, 24.94)
TAVEUNI = Site(-16.8, 180.0)
SITES = {
    "helsinki": HELSINKI,
    "antimeridian": TAVEUNI,
    "santiago": Site(-33.45, -70.67),
    "kyoto": Site(35.0, 135.75),
}


def plan(source="panoramax", cache=Path("unused"), **options):
    return plan_job(JobSettings(source=source, **options), cache)


def study(captures, districts=(), streets=(), homes=None, radii_m=(), points=None):
    return Study(districts, streets, homes or Points(), radii_m, 50, captures, points)


def distances_m(first, second):
    """A matrix of geodesic distances between two (latitudes, longitudes)."""
    ends = np.broadcast_arrays(first[1][:, None], first[0][:, None], second[1], second[0])
    return GEOD.inv(*ends)[2]
