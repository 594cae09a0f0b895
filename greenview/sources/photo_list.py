"""A table that lists the user's photos, with their positions and cameras."""

from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from dataclasses import replace
from pathlib import Path

from greenview.errors import InputError
from greenview.imagery.tags import Tags
from greenview.sources.contract import PROJECTIONS, ListedPhoto, known_position
from greenview.sources.downloads import described_by, has_columns, reader_of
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

# A job with a DataFrame of photos has this name in the current folder as its source, so that paths
# count from there. No such file is made: the rows lie in `frame_table` while the job is prepared.
FRAME_NAME = "(DataFrame)"
frame_table: ContextVar[Path] = ContextVar("frame_table")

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
    Column("projection", one_of(PROJECTIONS), required=False),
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

    def list_files(self) -> Iterator[ListedPhoto]:
        # Another tool's table to which the user has added paths is an ordinary list.
        if (read := reader_of(self.path)) and not has_columns(self.path, _COLUMNS[0]):
            return described_by(self.path, read)
        table = frame_table.get(self.path)
        return _list_table(table, needs_positions=self.placing.gpx is None)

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
        if self.placing.gpx:
            return super().position(listed, tags)
        return listed or Rejection(State.NO_POSITION, "its row has no coordinates, or (0, 0)")


def _list_table(table: Path, *, needs_positions: bool) -> Iterator[ListedPhoto]:
    columns = [
        replace(column, required=needs_positions) if column in (LATITUDE, LONGITUDE) else column
        for column in _COLUMNS
    ]
    for line, values in read_table(table, columns):
        path, capture, latitude, longitude, heading, fov, projection, taken, author, licence = (
            values
        )
        if path is None:
            raise row_error(table, line, "the path is empty; name a photo or remove the row")
        yield ListedPhoto(
            path,
            capture or path,
            line,
            *known_position(latitude, longitude),
            None if heading is None else heading % 360,
            fov or None,
            projection or ("panorama" if fov == 360 else None),
            taken,
            author,
            licence,
        )
