"""A table that lists the user's photos, with their positions and cameras."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from greenview.errors import InputError
from greenview.imagery.pictures import Projection
from greenview.imagery.tags import Tags
from greenview.sources.contract import ListedPhoto
from greenview.sources.folder import PhotoFiles
from greenview.states import Rejection, State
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


class PhotoList(PhotoFiles):
    @classmethod
    def takes(cls, path: Path, *, is_folder: bool) -> bool:
        return not is_folder

    def list_photos(self) -> Iterator[ListedPhoto]:
        return _list_table(self.path)

    def check_listed(self, locators: Iterable[str], count: int) -> None:
        if not any(map(self.stamp, locators)):
            raise InputError(
                f"None of the {count:,} photos that {self.path} lists exists. "
                f"Paths count from {self.root}."
            )

    def position(
        self, listed: tuple[float, float] | None, tags: Tags
    ) -> tuple[float, float] | Rejection:
        """A list has the last word on positions, also where it gives none."""
        return listed or Rejection(State.NO_POSITION, "its row has no coordinates, or (0, 0)")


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
