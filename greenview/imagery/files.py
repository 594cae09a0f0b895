"""Finding and reading files that may or may not be photos."""

import os
from collections.abc import Iterator
from pathlib import Path

from greenview.errors import InputError, UnreadableImageError
from greenview.imagery.decoding import image_reader
from greenview.imagery.pictures import Picture, Projection
from greenview.imagery.tags import read_tags
from greenview.states import Rejection, State

# An uncompressed picture at the limit of 300 megapixels is just under this.
MAX_FILE_BYTES = 1 << 30

# The last three are recognised only to say what to export.
_VIDEO_SUFFIXES = (".mp4", ".mov", ".m4v", ".360", ".insv", ".osv")
_PHOTO_SUFFIXES = (
    ".jpg",
    ".jpeg",
    ".jpe",
    ".jfif",
    ".png",
    ".webp",
    ".heic",
    ".heif",
    ".hif",
    ".tif",
    ".tiff",
)
# What people keep beside their photos: lists, tracks, notes, sidecars and maps.
_DOCUMENT_SUFFIXES = (
    *(".csv", ".tsv", ".xlsx", ".xls", ".ods", ".parquet", ".json", ".xml", ".toml", ".yaml"),
    *(".txt", ".md", ".log", ".pdf", ".docx", ".html", ".xmp", ".aae", ".gpx", ".kml", ".kmz"),
    *(".geojson", ".gpkg", ".shp", ".shx", ".dbf", ".prj", ".cpg", ".qgz", ".db"),
)
# Left by operating systems and network drives. Some hold thumbnails, or photos that were deleted.
_LITTER = frozenset(
    {
        "$recycle.bin",
        ".appledouble",
        ".ds_store",
        ".fseventsd",
        ".spotlight-v100",
        ".temporaryitems",
        ".trash",
        ".trashes",
        "@eadir",
        "__macosx",
        "desktop.ini",
        "ehthumbs.db",
        "lost+found",
        "system volume information",
        "thumbs.db",
    }
)


def is_video_name(name: str) -> bool:
    return name.lower().endswith(_VIDEO_SUFFIXES)


def is_photo_name(name: str) -> bool:
    """Whether a file's name or path says JPEG, PNG, WebP, HEIC or TIFF."""
    return name.lower().endswith(_PHOTO_SUFFIXES)


def is_document_name(name: str) -> bool:
    """Whether a file's name says that it was never meant as a picture."""
    return name.lower().endswith(_DOCUMENT_SUFFIXES)


def walk_files(folder: Path) -> Iterator[Path]:
    """Yield every file under a folder, of any kind, sorted by path.

    Links are followed, and a folder that several of them lead to is walked once.
    """
    return _walk(folder, set())


def _walk(folder: Path, visited: set[Path]) -> Iterator[Path]:
    try:
        with os.scandir(folder) as scan:
            entries = sorted((entry.name, _is_folder(entry)) for entry in scan)
        real = folder.resolve()
    except OSError as error:
        raise InputError(f"Cannot read the folder {folder}: {error.strerror}") from None
    if real in visited:
        return
    visited.add(real)
    for name, is_folder in entries:
        if name.lower() in _LITTER or name.startswith(("._", ".Trash-")):
            continue
        if is_folder:
            yield from _walk(folder / name, visited)
        else:
            yield folder / name


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:
        # A link that leads nowhere is listed as a file, so that it is counted as unreadable.
        return False


def read_picture(file: Path, projection: Projection | None = None) -> Picture | Rejection:
    """Give a file with the camera that its tags describe, or why it cannot be read."""
    try:
        if not file.is_file():
            return Rejection(State.UNREADABLE, "it is not an ordinary file")
        with file.open("rb") as stream:
            image_reader(stream.peek())  # Refuses a video without reading all of it.
        if file.stat().st_size > MAX_FILE_BYTES:
            return Rejection(State.UNREADABLE, "the file is larger than 1 GB")
        data = file.read_bytes()
        return Picture(data, read_tags(data, projection).camera)
    except OSError as error:
        return Rejection(State.UNREADABLE, f"the file cannot be read: {error.strerror}")
    except UnreadableImageError as error:
        return Rejection(State.UNREADABLE, str(error))
