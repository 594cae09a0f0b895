"""Frames, PIL images and arrays, written to files for the length of one call.

They then go through the readers, checks and hashes that users' files do, and so give the same
rows. No copy is kept, since a frame of homes may hold far more than their positions.
"""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, PngImagePlugin

from greenview.errors import GreenviewError, InputError
from greenview.options import FilePath

if TYPE_CHECKING:
    from geopandas import GeoDataFrame
    from pandas import DataFrame

Photo = FilePath | Image.Image | NDArray[np.uint8]
Photos = Photo | Iterable[Photo]

_PREFIX = "greenview-"
_FRAME_OPTIONS = ("source", "districts", "streets", "buildings", "points")


@contextmanager
def frames_as_files(options: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """Give a job's options with a file in place of each frame."""
    from greenview.sources.photo_list import FRAME_NAME, frame_table

    # Asked this way so that a job without frames does not load pandas.
    frames = [option for option in _FRAME_OPTIONS if hasattr(options.get(option), "to_csv")]
    files: dict[str, Path] = {}
    source = {"source": Path.cwd() / FRAME_NAME} if "source" in frames else {}
    with ExitStack() as stack:
        for option in frames:
            frame = _with_index(options[option], option)
            folder = Path(stack.enter_context(TemporaryDirectory(prefix=_PREFIX)))
            if option == "source":
                files[option] = _write_table(_with_positions(frame), folder / "source-frame.csv")
                stack.callback(frame_table.reset, frame_table.set(files[option]))
            else:
                files[option] = _write_places(frame, option, folder)
        try:
            yield {**options, **files, **source}
        except GreenviewError as error:
            if files:
                error.args = (_naming_frames(_naming_frames(str(error), files), source),)
            raise


def _naming_frames(message: str, files: Mapping[str, Path]) -> str:
    for option, path in files.items():
        message = message.replace(str(path.resolve()), f"the {option} frame")
    # A job that is run again also names the files of its first call.
    earlier = rf"{re.escape(os.path.realpath(gettempdir()))}.{_PREFIX}\w+.(\w+)-frame\.\w+"
    return re.sub(earlier, r"the \1 frame", message)


def _with_index(frame: Any, option: str) -> "DataFrame":
    """An index with a name, such as the ids, becomes a column."""
    table: DataFrame = frame.to_frame(frame.name or "geometry") if frame.ndim == 1 else frame
    if table.empty:
        raise InputError(f"The {option} frame is empty.")
    if table.columns.has_duplicates:
        repeated = table.columns[table.columns.duplicated()][0]
        raise InputError(f'The {option} frame has two columns named "{repeated}"; rename one.')
    named = [name for name in table.index.names if name is not None and name not in table.columns]
    return (table.reset_index(named) if named else table).reset_index(drop=True)


def _layer_of(frame: "DataFrame", option: str) -> "GeoDataFrame | None":
    from geopandas import GeoDataFrame

    if not isinstance(frame, GeoDataFrame) or frame.active_geometry_name not in frame:
        return None
    if frame.crs is None:
        raise InputError(
            f"The {option} frame has no coordinate system. Give it the one that its coordinates "
            "are in, such as with .set_crs(4326) for longitude and latitude."
        )
    return frame


def _with_positions(photos: "DataFrame") -> "DataFrame":
    """A GeoDataFrame's points take the place of any columns of latitude and longitude."""
    layer = _layer_of(photos, "source")
    if layer is None:
        return photos
    points = layer.geometry.to_crs(4326)
    if others := set(points.geom_type.dropna()) - {"Point"}:
        raise InputError(f"The source frame holds a {min(others)}; a photo's position is a Point.")
    stale = [name for name in layer if str(name).strip().lower() in ("latitude", "longitude")]
    table = photos.drop(columns=[layer.geometry.name, *stale])
    return table.assign(latitude=points.y, longitude=points.x)


def _write_places(frame: "DataFrame", option: str, folder: Path) -> Path:
    layer = _layer_of(frame, option)
    if layer is None:
        if option != "points":
            raise InputError(f"The {option} frame has no geometry. Give a GeoDataFrame or a file.")
        return _write_table(frame, folder / f"{option}-frame.csv")
    shapes = [name for name, kind in layer.dtypes.items() if kind == "geometry"]
    layer = layer.drop(columns=[name for name in shapes if name != layer.geometry.name])
    layer = layer.rename(columns=str).infer_objects()
    # OSMnx keeps lists in its cells, which GDAL's formats hold only as text.
    for name in [name for name, kind in layer.dtypes.items() if kind == np.dtype(object)]:
        layer[name] = layer[name].map(str, na_action="ignore")
    # FlatGeobuf holds exact coordinates and no time of writing. Unindexed, it keeps rows in order.
    path = folder / f"{option}-frame.fgb"
    try:
        layer.to_file(path, index=False, promote_to_multi=False, SPATIAL_INDEX="NO")
    except RuntimeError as error:
        raise InputError(f"Cannot use the {option} frame: {error}") from None
    return path


def _write_table(frame: "DataFrame", path: Path) -> Path:
    try:
        # One empty cell is enough to turn a column of whole ids into 1.0, 2.0 and so on.
        frame.convert_dtypes().to_csv(path, index=False, lineterminator="\n")
    except OSError as error:
        raise InputError(f"Cannot write a brief copy of a frame to {path}: {error}") from None
    return path


@contextmanager
def photos_as_files(photos: Photos) -> Iterator[tuple[list[FilePath], dict[str, str]]]:
    """Give a path for each photo, and the name to show for each file that was written here."""
    if hasattr(photos, "columns"):
        raise InputError("Give the frame's column of paths or images, not the whole frame.")
    one_array = isinstance(photos, np.ndarray) and photos.ndim in (2, 3)
    single = one_array or isinstance(photos, str | os.PathLike | Image.Image)
    several: Any = [photos] if single else photos
    paths: list[FilePath] = []
    names = {}
    with ExitStack() as stack:
        folder = None
        for position, photo in enumerate(several):
            if not isinstance(photo, str | os.PathLike):
                folder = folder or Path(stack.enter_context(TemporaryDirectory(prefix=_PREFIX)))
                path = folder / f"image-{position}.png"
                # At once, since a video's reader may give each frame in the same buffer.
                _write_png(photo, path)
                names[str(path)], photo = path.stem, path
            paths.append(photo)
        yield paths, names


def _write_png(photo: object, path: Path) -> None:
    if isinstance(photo, np.ndarray):
        if photo.dtype != np.uint8 or photo.ndim < 2 or photo.shape[2:] not in ((), (3,), (4,)):
            raise InputError(
                f"{path.stem} is an array of {photo.dtype} with the shape {photo.shape}. Give "
                "uint8 from 0 to 255, with the shape (height, width, 3) in the order RGB."
            )
        photo = Image.fromarray(photo)
    if not isinstance(photo, Image.Image):
        raise InputError(
            f"{path.stem} is a {type(photo).__name__}. Give a path, a PIL image or a NumPy array."
        )
    tags = PngImagePlugin.PngInfo()
    # A crop inherits the tags that call its original a panorama, but not its format.
    if photo.format and (xmp := photo.info.get("xmp")):
        tags.add_itxt("XML:com.adobe.xmp", xmp)
    try:
        exif = photo.getexif()
        if photo.mode in ("CMYK", "YCbCr", "HSV", "RGBX"):
            photo = photo.convert("RGB")
        photo.save(path, compress_level=1, pnginfo=tags, exif=exif)
    except (OSError, ValueError, SystemError) as error:
        raise InputError(f"Cannot use {path.stem}: {error}") from None
