"""The tables that ZenSVI, Global Streetscapes and mapillary_tools write beside their photos."""

import json
import logging
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

from greenview.errors import InputError
from greenview.imagery.files import is_photo_name, walk_files
from greenview.sources.contract import PROJECTIONS, ListedPhoto, known_position
from greenview.tables import (
    LATITUDE,
    LONGITUDE,
    Column,
    angle,
    day_or_month,
    number,
    one_of,
    read_table,
    text,
)

log = logging.getLogger(__name__)

# Gives what tables say of each photo, with locators that count from a folder.
Reader = Callable[[list[Path], Path], Iterator[ListedPhoto]]

_MAPILLARY_JSON = "mapillary_image_description.json"
# Mapillary and KartaView publish every photo under it.
_LICENCE = "CC-BY-SA-4.0"
_HEADING = angle(-720, 720)
_ZENSVI = (
    Column("id"),
    LATITUDE,
    LONGITUDE,
    Column("captured_at", day_or_month),
    Column("compass_angle", _HEADING),
    Column("is_pano", one_of({"true": "panorama", "1": "panorama", "false": "flat", "0": "flat"})),
)
# The data set spreads these over several tables.
_STREETSCAPES = (
    Column("uuid"),
    replace(LATITUDE, required=False),
    replace(LONGITUDE, required=False),
    Column("datetime_local", day_or_month, required=False),
    Column("heading", _HEADING, required=False),
    Column("projection_type", required=False),
    Column("hFoV", number(), required=False),
    Column("width", number(0), required=False),
    Column("height", number(0), required=False),
    Column("mly_camera_parameters", required=False),
    Column("mly_computed_rotation", required=False),
)


def reader_of(table: Path) -> Reader | None:
    """How to read a file, if one of these tools wrote it."""
    if table.suffix.lower() == ".json":
        return _mapillary_tools
    if has_columns(table, *_ZENSVI):
        return _zensvi
    # Its other tables, of millions of rows, say nothing of the place or the camera.
    if has_columns(table, Column("uuid"), Column("orig_id")) and any(
        has_columns(table, replace(column, required=True)) for column in _STREETSCAPES[1:]
    ):
        return _streetscapes
    return None


def described_in(folder: Path) -> dict[str, ListedPhoto]:
    """What such tables say, in a folder or directly in its subfolders."""
    places = [folder, *sorted(child for child in folder.iterdir() if child.is_dir())]
    tables = defaultdict(list)
    for table in (f for p in places for f in (*sorted(p.glob("*.csv")), p / _MAPILLARY_JSON)):
        if table.is_file() and (read := reader_of(table)):
            log.info("Reading what %s says of the photos.", table.relative_to(folder))
            tables[read].append(table)
    return {photo.locator: photo for read in tables for photo in read(tables[read], folder)}


def described_by(table: Path, read: Reader) -> Iterator[ListedPhoto]:
    """The photos of one table that lie in or below its folder, each once."""
    photos = {photo.locator: photo for photo in read([table], table.parent)}
    if not photos:
        raise InputError(
            f"None of the photos that {table} describes is under {table.parent}. "
            "Keep the table in the folder that holds the download."
        )
    return iter(photos.values())


def has_columns(table: Path, *columns: Column) -> bool:
    try:
        return (
            next(read_table(table, [replace(each, kind=text) for each in columns]), None)
            is not None
        )
    except InputError:
        return False


def _by_name(folder: Path, root: Path) -> dict[str, list[str]]:
    """The locators of the pictures, by their name without the suffix."""
    locators = defaultdict(list)
    for file in walk_files(folder):
        if is_photo_name(file.name):
            locators[file.stem].append(file.relative_to(root).as_posix())
    return locators


def _downloaded(
    table: Path, columns: tuple[Column, ...], photos: Mapping[str, list[str]]
) -> Iterator[tuple[str, list[Any]]]:
    missing = 0
    for _, (key, *values) in read_table(table, columns):
        # pandas writes whole numbers so in a column that has an empty cell.
        locators = photos.get((key or "").removesuffix(".0"), [])
        if len(locators) > 1:
            raise InputError(
                f"A row of {table} could mean {locators[0]} or {locators[1]}. Move masks, crops "
                "and copies of the photos out of the download's folder."
            )
        if locators:
            yield locators[0], values
        else:
            missing += 1
    if missing:
        log.warning("%s has %s rows whose photos are not there.", table.name, f"{missing:,}")


def _zensvi(tables: list[Path], root: Path) -> Iterator[ListedPhoto]:
    for table in tables:
        # ZenSVI's transformed pictures have the same names, in other folders.
        downloads = table.parent / "mly_svi"
        photos = _by_name(downloads if downloads.is_dir() else table.parent, root)
        for locator, (*position, taken, heading, projection) in _downloaded(table, _ZENSVI, photos):
            yield _photo(locator, position, heading, taken)._replace(projection=projection)


def _streetscapes(tables: list[Path], root: Path) -> Iterator[ListedPhoto]:
    from greenview.sources.mapillary import lens_of, tilt_of

    photos, joined = _by_name(root, root), dict[str, list[Any]]()
    for table in tables:
        for locator, values in _downloaded(table, _STREETSCAPES, photos):
            pairs = zip(joined.get(locator, values), values, strict=True)
            joined[locator] = [new if old is None else old for old, new in pairs]
    for locator, (
        *position,
        taken,
        heading,
        kind,
        fov,
        width,
        height,
        lens,
        turn,
    ) in joined.items():
        photo, kind = _photo(locator, position, heading, taken), (kind or "").lower()
        # The tables keep Mapillary's own fields, with each list written out as text.
        image = {"camera_type": kind, "width": width, "height": height}
        for field, cell in (("camera_parameters", lens), ("computed_rotation", turn)):
            image[field] = (cell or "").strip("[]").split(",")
        projection = "flat" if kind in ("fisheye", "brown", "plane") else PROJECTIONS.get(kind)
        if projection == "panorama":
            pitch, roll = tilt_of(image)
            yield photo._replace(projection=projection, pitch_deg=pitch, roll_deg=roll)
        else:
            fov = lens_of(image) or (fov if fov and 0 < fov < 180 else None)
            yield photo._replace(projection=projection, fov_deg=fov)


def _photo(
    locator: str, position: list[Any], heading: float | None, taken: str | None
) -> ListedPhoto:
    return ListedPhoto(
        locator,
        locator,
        None,
        *known_position(*position),
        _bearing(heading),
        taken=taken,
        licence=_LICENCE,
    )


def _bearing(degrees: float | None) -> float | None:
    """Devices write -1 where they have no compass."""
    return None if degrees is None or degrees == -1 else degrees % 360


def _mapillary_tools(files: list[Path], root: Path) -> Iterator[ListedPhoto]:
    return (photo for file in files for photo in _description(file, root))


def _description(file: Path, root: Path) -> Iterator[ListedPhoto]:
    try:
        entries = json.loads(file.read_bytes())
        names = [str(entry["filename"]).replace("\\", "/") for entry in entries]
        for entry, locator in zip(entries, _moved(names, file.parent, root), strict=True):
            # An entry that mapillary_tools refused has an error in place of these.
            position = known_position(entry.get("MAPLatitude"), entry.get("MAPLongitude"))
            if not (abs(position[0] or 0) <= 90 and abs(position[1] or 0) <= 180):
                raise ValueError(f"the position of {entry['filename']} is out of range")
            headings = entry.get("MAPCompassHeading") or {}
            yield ListedPhoto(
                locator,
                locator,
                None,
                *position,
                heading_deg=_bearing(headings.get("TrueHeading", headings.get("MagneticHeading"))),
                taken=entry.get("MAPCaptureTime", "")[:10].replace("_", "-") or None,
            )
    except OSError as error:
        raise InputError(f"Cannot read {file}: {error.strerror}") from None
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        raise InputError(
            f"{file} is not an image description from mapillary_tools, which is a list of "
            f"objects with filename, MAPLatitude and MAPLongitude ({error})."
        ) from None


def _moved(names: list[str], folder: Path, root: Path) -> list[str]:
    """The names are absolute, so follow the photos if they have moved with their description.

    Every name loses the same leading folders, so that two of them never become one.
    """
    paths = [PurePosixPath(name).parts for name in names]
    shared = next(
        (depth for depth, parts in enumerate(zip(*paths, strict=False)) if len(set(parts)) > 1),
        min(map(len, paths), default=1) - 1,
    )
    choices = [[folder.joinpath(*parts[depth:]) for parts in paths] for depth in range(shared + 1)]
    files = max(choices, key=lambda files: _merit(files, root))
    return [(f.relative_to(root) if f.is_relative_to(root) else f).as_posix() for f in files]


def _merit(files: list[Path], root: Path) -> tuple[int, bool]:
    sample = files[:: len(files) // 200 + 1]
    return sum(map(Path.is_file, sample)), all(file.is_relative_to(root) for file in sample)
