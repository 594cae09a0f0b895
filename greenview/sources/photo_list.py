"""The user's own photos: a folder of them, or a table that lists them."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from greenview.imagery.files import walk_files
from greenview.imagery.pictures import Projection
from greenview.tables import (
    LATITUDE,
    LONGITUDE,
    Column,
    angle,
    day_or_month,
    file_path,
    one_of,
    read_table,
    row_error,
)

_PROJECTIONS: dict[str, Projection] = {
    "flat": "flat",
    "panorama": "panorama",
    "perspective": "flat",
    "equirectangular": "panorama",
    "spherical": "panorama",
}
_COLUMNS = (
    Column("path", file_path, ("file path", "file", "file name", "image", "photo", "ファイル名")),
    Column("capture", aliases=("capture id",), required=False),
    LATITUDE,
    LONGITUDE,
    Column(
        "heading",
        angle(-360, 360),
        ("heading deg", "bearing", "azimuth", "compass angle", "方位"),
        required=False,
    ),
    Column("fov", angle(0, 360), ("fov deg", "field of view", "hfov", "画角"), required=False),
    Column("projection", one_of(_PROJECTIONS), required=False),
    Column(
        "taken",
        day_or_month,
        ("date taken", "captured at", "date time original", "date", "date time", "撮影日"),
        required=False,
    ),
    Column("author", aliases=("creator", "photographer", "撮影者"), required=False),
    Column("licence", aliases=("license",), required=False),
)


class ListedPhoto(NamedTuple):
    """One file. `path` is relative to the folder, or to the table's folder, unless absolute."""

    path: str
    capture: str
    line: int | None = None
    latitude: float | None = None
    longitude: float | None = None
    heading_deg: float | None = None
    fov_deg: float | None = None
    projection: Projection | None = None
    taken: str | None = None
    author: str | None = None
    licence: str | None = None


def list_photos(source: Path) -> Iterator[ListedPhoto]:
    """List a folder's files, of every kind, or a table's rows. No photo is opened."""
    return _list_folder(source) if source.is_dir() else _list_table(source)


def _list_folder(folder: Path) -> Iterator[ListedPhoto]:
    depth = len(folder.parts)
    for file in walk_files(folder):
        path = "/".join(file.parts[depth:])
        yield ListedPhoto(path, path)


def _list_table(table: Path) -> Iterator[ListedPhoto]:
    for line, values in read_table(table, _COLUMNS):
        path, capture, latitude, longitude, heading, fov, projection, taken, author, licence = (
            values
        )
        if path is None:
            raise row_error(table, line, "the path is empty; name a photo or remove the row")
        # Cameras without a GPS fix write (0, 0).
        if latitude is None or longitude is None or latitude == longitude == 0:
            latitude = longitude = None
        yield ListedPhoto(
            path,
            capture or path,
            line,
            latitude,
            longitude,
            None if heading is None else heading % 360,
            fov or None,
            projection or ("panorama" if fov == 360 else None),
            taken,
            author,
            licence,
        )
