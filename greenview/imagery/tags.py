"""Where, when and with what camera a photo was taken, from its EXIF and XMP tags."""

import math
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from numbers import Real

from PIL import Image
from PIL.ExifTags import GPS, IFD, Base
from PIL.TiffImagePlugin import ImageFileDirectory_v2

from greenview.imagery.decoding import PILLOW_ERRORS, read_layout
from greenview.imagery.pictures import Camera, Projection, SphereCrop

Value = str | tuple[float, ...]
"""An EXIF field: text or numbers. A damaged one holds no numbers, or NaN."""

# Cameras whose clock was never set say 1970, 1980 or 2000.
_EARLIEST_DAY = date(2001, 1, 1)

MIN_UNTAGGED_PANORAMA_WIDTH = 1024

FULL_FRAME_DIAGONAL_MM = math.hypot(36, 24)
_DATE_FIELDS = (Base.DateTimeOriginal, Base.DateTimeDigitized, GPS.GPSDateStamp, Base.DateTime)
_GPS_FIELDS = (
    GPS.GPSLatitudeRef,
    GPS.GPSLatitude,
    GPS.GPSLongitudeRef,
    GPS.GPSLongitude,
    GPS.GPSImgDirection,
    GPS.GPSDateStamp,
)
_CAMERA_FIELDS = (
    Base.DateTimeOriginal,
    Base.DateTimeDigitized,
    Base.DateTime,
    Base.FocalLengthIn35mmFilm,
)
_DATE = re.compile(r"(\d{4})[-:/.](\d\d?)[-:/.](\d\d?)")
# An attribute or a child element: both are common.
_XMP_PROPERTY = re.compile(r"""(?:GPano|exif):(\w+)\s*(?:=\s*["']|>)\s*([^"'<\s]+)""")
_CROP_PROPERTIES = (
    "FullPanoWidthPixels",
    "FullPanoHeightPixels",
    "CroppedAreaImageWidthPixels",
    "CroppedAreaImageHeightPixels",
    "CroppedAreaLeftPixels",
    "CroppedAreaTopPixels",
)


@dataclass(frozen=True, slots=True)
class Tags:
    """A position in WGS 84 degrees, or the reason for none, and a date as YYYY-MM-DD."""

    latitude: float | None
    longitude: float | None
    position_fault: str | None
    taken: str | None
    camera: Camera


def read_tags(data: bytes, projection: Projection | None = None) -> Tags:
    """Read an image file's tags without decoding it. `projection` overrides what they say.

    Raises UnreadableImageError for an empty file, another kind of file or an oversized image.
    Damaged tags count as absent.
    """
    header, _, (width, height), _ = read_layout(data)
    exif = _exif_fields(header.exif)
    xmp = dict(_XMP_PROPERTY.findall(header.xmp.decode("latin-1")))

    direction = _first_number(exif.get(GPS.GPSImgDirection))
    heading = None if direction is None else direction % 360
    if (projection or _projection(xmp, width, height)) == "panorama":
        camera = _panorama_camera(xmp, heading)
    else:
        camera = Camera("flat", heading, _horizontal_fov(exif, width, height))

    position = _position(exif, xmp)
    if isinstance(position, str):
        return Tags(None, None, position, _date_taken(exif), camera)
    return Tags(*position, None, _date_taken(exif), camera)


def believable_date(written: str | None) -> str | None:
    """YYYY-MM-DD or YYYY-MM from ISO 8601 text, unless no street photo can have that date."""
    spelled = (written or "")[:10]
    try:
        day = date.fromisoformat(spelled + "-01" if len(spelled) == 7 else spelled)
    except ValueError:
        return None
    if not _EARLIEST_DAY <= day <= datetime.now(UTC).date() + timedelta(days=1):
        return None
    return day.isoformat()[: 7 if len(spelled) == 7 else 10]


def _exif_fields(exif: Image.Exif) -> dict[int, Value]:
    """Some programs put the camera's fields in the main directory, which then wins."""
    fields: dict[int, Value] = {}
    places = (IFD.GPSInfo, _GPS_FIELDS), (IFD.Exif, _CAMERA_FIELDS), (None, _CAMERA_FIELDS)
    for pointer, wanted in places:
        with suppress(*PILLOW_ERRORS):
            directory = _directory(exif, pointer) if pointer else exif
            for tag in wanted:
                if tag in directory:
                    fields[tag] = _value(directory, tag)
    return fields


def _directory(exif: Image.Exif, pointer: IFD) -> Mapping[int, object]:
    """`Exif.get_ifd` converts every field, which is slow, and loses them all if one is damaged."""
    offset = exif[pointer]
    directory = ImageFileDirectory_v2(exif.head, group=pointer)
    exif.fp.seek(offset)
    directory.load(exif.fp)
    return directory


def _value(directory: Mapping[int, object], tag: int) -> Value:
    try:
        written = directory[tag]
    except PILLOW_ERRORS:
        return ()
    if isinstance(written, tuple) and len(written) == 1:
        (written,) = written
    if isinstance(written, bytes):
        written = written.decode("latin-1")
    if isinstance(written, str):
        return written.partition("\0")[0].strip()
    parts = written if isinstance(written, tuple) else (written,)
    return tuple(float(part) for part in parts if isinstance(part, Real))


def _first_number(value: Value | None) -> float | None:
    if isinstance(value, tuple) and value and math.isfinite(value[0]):
        return value[0]
    return None


def _position(exif: Mapping[int, Value], xmp: Mapping[str, str]) -> tuple[float, float] | str:
    if GPS.GPSLatitude in exif or GPS.GPSLongitude in exif:
        latitude = _degrees(exif.get(GPS.GPSLatitude), exif.get(GPS.GPSLatitudeRef), "NS")
        longitude = _degrees(exif.get(GPS.GPSLongitude), exif.get(GPS.GPSLongitudeRef), "EW")
    elif "GPSLatitude" in xmp and "GPSLongitude" in xmp:
        latitude = _xmp_degrees(xmp["GPSLatitude"], "NS")
        longitude = _xmp_degrees(xmp["GPSLongitude"], "EW")
    else:
        return "the photo has no GPS position"
    if not math.isfinite(latitude + longitude):
        return "the photo's GPS tags are damaged or incomplete"
    if abs(latitude) > 90 or abs(longitude) > 180:
        return f"the photo's GPS position ({latitude:g}, {longitude:g}) is out of range"
    if latitude == longitude == 0:
        return "the photo's GPS position is (0, 0), which cameras write when they have no fix"
    return latitude, longitude


def _degrees(parts: Value | None, hemisphere: Value | None, letters: str) -> float:
    """Give signed degrees, or NaN. A missing hemisphere is not guessed."""
    if not isinstance(parts, tuple) or not 1 <= len(parts) <= 3 or not isinstance(hemisphere, str):
        return math.nan
    sign = {letters[0]: 1, letters[1]: -1}.get(hemisphere[:1].upper(), math.nan)
    return sign * sum(abs(part) / 60.0**place for place, part in enumerate(parts))


def _xmp_degrees(text: str, letters: str) -> float:
    """XMP writes `48,34.9N` or `48,34,54N`."""
    return _degrees(tuple(_number(part) for part in text[:-1].split(",")), text[-1], letters)


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan


def _date_taken(exif: Mapping[int, Value]) -> str | None:
    for field in _DATE_FIELDS:
        text = exif.get(field)
        if not isinstance(text, str) or not (match := _DATE.match(text)):
            continue
        try:
            day = date(*map(int, match.groups()))
        except ValueError:
            continue
        if taken := believable_date(day.isoformat()):
            return taken
    return None


def _projection(xmp: Mapping[str, str], width: int, height: int) -> Projection:
    if "ProjectionType" in xmp:
        return "panorama" if xmp["ProjectionType"].lower() == "equirectangular" else "flat"
    # Resizing an odd width can leave the ratio a pixel off.
    two_to_one = abs(width - 2 * height) <= 2
    return "panorama" if two_to_one and width >= MIN_UNTAGGED_PANORAMA_WIDTH else "flat"


def _panorama_camera(xmp: Mapping[str, str], exif_heading: float | None) -> Camera:
    crop = _sphere_crop(xmp)
    pose = _number(xmp.get("PoseHeadingDegrees", "nan"))
    if not math.isfinite(pose):
        return Camera("panorama", exif_heading, crop=crop)
    if crop:
        # The pose is that of the full sphere's centre, and a camera's that of the picture's.
        pose += 360 * (crop.left + crop.width / 2 - 0.5)
    return Camera("panorama", pose % 360, crop=crop)


def _sphere_crop(xmp: Mapping[str, str]) -> SphereCrop | None:
    """Fractions stay true when a picture is resized and its tags are not."""
    numbers = [_number(xmp.get(name, "nan")) for name in _CROP_PROPERTIES]
    full_width, full_height, width, height, left, top = numbers
    if not math.isfinite(sum(numbers)) or min(full_width, full_height, width, height) < 1:
        return None
    crop = SphereCrop(
        left / full_width % 1,
        max(top / full_height, 0),
        min(width / full_width, 1),
        min(height / full_height, 1),
    )
    return None if crop == (0, 0, 1, 1) else crop


def _horizontal_fov(exif: Mapping[int, Value], width: int, height: int) -> float | None:
    focal_mm = _first_number(exif.get(Base.FocalLengthIn35mmFilm))
    if focal_mm is None or focal_mm <= 0:
        return None
    # The 35 mm equivalent is defined by the diagonal, so it holds for any aspect ratio.
    width_mm = FULL_FRAME_DIAGONAL_MM * width / math.hypot(width, height)
    return math.degrees(2 * math.atan(width_mm / (2 * focal_mm)))
