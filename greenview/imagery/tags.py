"""Where, when and with what camera a photo was taken, from its EXIF and XMP tags."""

import io
import json
import math
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from numbers import Real
from typing import Any

from PIL.ExifTags import GPS, IFD, Base
from PIL.TiffImagePlugin import IFDRational, ImageFileDirectory_v2

from greenview.imagery.decoding import PILLOW_ERRORS, Size, read_layout
from greenview.imagery.framing import look_at
from greenview.imagery.pictures import Camera, Picture, Projection, SphereCrop
from greenview.imagery.projection import is_two_to_one, projection_by_shape

Value = str | tuple[float, ...]
"""An EXIF field: text or numbers. A damaged one holds no numbers, or NaN."""

# Cameras whose clock was never set say 1970, 1980 or 2000.
_EARLIEST_DAY = date(2001, 1, 1)

# A receiver that has miscounted its weeks is out by exactly this much.
_GPS_ROLLOVER_DAYS = 1024 * 7
# Cameras that see all round name their lenses too, and those are shorter.
_SHORTEST_FLAT_LENS_MM = 18

FULL_FRAME_DIAGONAL_MM = math.hypot(36, 24)
_GPS_FIELDS = (
    GPS.GPSLatitudeRef,
    GPS.GPSLatitude,
    GPS.GPSLongitudeRef,
    GPS.GPSLongitude,
    GPS.GPSStatus,
    GPS.GPSImgDirection,
    GPS.GPSDateStamp,
)
_CAMERA_FIELDS = (
    Base.DateTimeOriginal,
    Base.DateTimeDigitized,
    Base.DateTime,
    Base.ImageDescription,
    Base.Make,
    Base.Model,
    Base.FocalLengthIn35mmFilm,
)
_TAG_FIELDS = {IFD.GPSInfo: _GPS_FIELDS, IFD.Exif: _CAMERA_FIELDS, None: _CAMERA_FIELDS}
_DATE = re.compile(r"(\d{4})[-:/._](\d\d?)[-:/._](\d\d?)")
# An attribute or a child element: both are common.
_XMP_PROPERTY = re.compile(
    r"""(?<!/)(?:GPano|exif|xmp|xap|photoshop):(\w+)\s*(?:=\s*["']|>)\s*([^"'<\s][^"'<]*)"""
)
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
    header, _, size, *_ = read_layout(data)
    exif = _exif_fields(header.exif)
    written = _XMP_PROPERTY.findall(header.xmp.decode("latin-1"))
    xmp = {name: text.strip() for name, text in written} | _mapillary_fields(exif)

    camera, taken = _camera(exif, xmp, size, projection), _date_taken(exif, xmp)
    position = _position(exif, xmp)
    if isinstance(position, str):
        return Tags(None, None, position, taken, camera)
    return Tags(*position, None, taken, camera)


def read_camera(data: bytes, projection: Projection | None = None) -> Camera:
    """Give the camera of `read_tags`, and decode the picture if only that tells its projection."""
    return look_at(Picture(data, read_tags(data, projection).camera))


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


def _exif_fields(exif: bytes) -> dict[int, Value]:
    """Some programs put the camera's fields in the main directory, which then wins."""
    fields: dict[int, Value] = {}
    main = _directory(exif) if exif else {}
    for pointer, wanted in _TAG_FIELDS.items() if main else ():
        with suppress(*PILLOW_ERRORS):
            directory = _directory(exif, main[pointer], pointer) if pointer else main
            fields |= {tag: _value(directory, tag) for tag in wanted if tag in directory}
    return fields


def _directory(
    exif: bytes, offset: int | None = None, group: int | None = None
) -> Mapping[int, Any]:
    """`Image.Exif` converts every field, which is slow, and loses them all if one is damaged."""
    with suppress(*PILLOW_ERRORS):
        is_big_tiff, stream = exif[2] == ord("+"), io.BytesIO(exif)
        directory = ImageFileDirectory_v2(exif[: 16 if is_big_tiff else 8], group=group)
        stream.seek(directory.next if offset is None else offset)
        directory.load(stream)
        return directory
    return {}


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
    numbers = [part for part in parts if isinstance(part, Real)]
    # Seconds, or minutes too, that a camera does not use may be written as 0/0.
    while len(numbers) > 1 and isinstance(last := numbers[-1], IFDRational) and not last.numerator:
        numbers.pop()
    return tuple(map(float, numbers))


def _first_number(value: Value | None) -> float | None:
    if isinstance(value, tuple) and value and math.isfinite(value[0]):
        return value[0]
    return None


def _mapillary_fields(exif: Mapping[int, Value]) -> dict[str, str]:
    """Mapillary's apps and tools write JSON in the description, with names that begin with MAP."""
    description = exif.get(Base.ImageDescription)
    if not isinstance(description, str) or not description.startswith("{"):
        return {}
    try:
        fields = json.loads(description)
    except (ValueError, RecursionError):
        return {}
    if isinstance(compass := fields.get("MAPCompassHeading"), dict):
        fields["MAPCompassHeading"] = compass.get("TrueHeading", compass.get("MagneticHeading"))
    return {name: str(value) for name, value in fields.items() if name.startswith("MAP")}


def _position(exif: Mapping[int, Value], xmp: Mapping[str, str]) -> tuple[float, float] | str:
    """Give the first sound position of those in the file, or what is wrong with the first."""
    if str(exif.get(GPS.GPSStatus) or xmp.get("GPSStatus")).upper() == "V":
        return "the photo's GPS tags say that the receiver had no fix"
    found = []
    if GPS.GPSLatitude in exif or GPS.GPSLongitude in exif:
        latitude = _degrees(exif.get(GPS.GPSLatitude), exif.get(GPS.GPSLatitudeRef), "NS")
        longitude = _degrees(exif.get(GPS.GPSLongitude), exif.get(GPS.GPSLongitudeRef), "EW")
        found.append(_checked(latitude, longitude))
    for north, east in (("GPSLatitude", "GPSLongitude"), ("MAPLatitude", "MAPLongitude")):
        if north in xmp and east in xmp:
            found.append(_checked(_xmp_degrees(xmp, north, "NS"), _xmp_degrees(xmp, east, "EW")))
    found.append("the photo has no GPS position")
    return next((each for each in found if not isinstance(each, str)), found[0])


def _checked(latitude: float, longitude: float) -> tuple[float, float] | str:
    if not math.isfinite(latitude + longitude):
        return "the photo's GPS tags are damaged or incomplete"
    if abs(latitude) > 90 or abs(longitude) > 180:
        return f"the photo's GPS position ({latitude:g}, {longitude:g}) is out of range"
    if latitude == longitude == 0:
        return "the photo's GPS position is (0, 0), which cameras write when they have no fix"
    return latitude, longitude


def _degrees(written: Value | None, hemisphere: Value | None, letters: str) -> float:
    """Give signed degrees, or NaN. A hemisphere that is missing or contradicted is not guessed."""
    parts = tuple(map(_number, written.split(","))) if isinstance(written, str) else written
    if not parts or len(parts) > 3 or not isinstance(hemisphere, str):
        return math.nan
    sign = {letters[0]: 1, letters[1]: -1}.get(hemisphere[:1].upper(), math.nan)
    # Rounding can give 60 minutes or seconds, but no more.
    if (min(parts) < 0 and sign > 0) or any(abs(part) > 60 for part in parts[1:]):
        return math.nan
    return sign * sum(abs(part) / 60.0**place for place, part in enumerate(parts))


def _xmp_degrees(xmp: Mapping[str, str], name: str, letters: str) -> float:
    """XMP asks for `48,34.9N` or `48,34,54N`. Many write a decimal, with a sign or a reference."""
    text = xmp[name]
    if text[-1:].isalpha():
        return _degrees(text[:-1], text[-1], letters)
    if f"{name}Ref" in xmp:
        return _degrees(text, xmp[f"{name}Ref"], letters)
    return _number(text)


def _number(text: str) -> float:
    """Read a decimal, or a fraction such as `68/1`."""
    numerator, _, denominator = text.partition("/")
    try:
        return float(numerator or "nan") / float(denominator or 1)
    except (ValueError, ZeroDivisionError):
        return math.nan


def _date_taken(exif: Mapping[int, Value], xmp: Mapping[str, str]) -> str | None:
    by_clock = _first_day(
        exif.get(Base.DateTimeOriginal),
        *map(xmp.get, ("DateTimeOriginal", "MAPCaptureTime", "FirstPhotoDate", "DateCreated")),
        exif.get(Base.DateTimeDigitized),
        *map(xmp.get, ("DateTimeDigitized", "CreateDate")),
    )
    by_gps = _first_day(exif.get(GPS.GPSDateStamp), *map(xmp.get, ("GPSTimeStamp", "GPSDateTime")))
    if by_clock and by_gps:
        # GPS keeps Greenwich's date, which is up to a day from the local one.
        apart = (by_clock - by_gps).days
        if min(abs(apart), abs(apart - _GPS_ROLLOVER_DAYS)) <= 1:
            by_gps = None
    # The last is when the file was saved, which is later if it was edited.
    day = by_gps or by_clock or _first_day(exif.get(Base.DateTime))
    return day.isoformat() if day else None


def _first_day(*values: Value | None) -> date | None:
    for text in values:
        if isinstance(text, str) and (match := _DATE.match(text)):
            with suppress(ValueError):
                day = date(*map(int, match.groups()))
                if believable_date(day.isoformat()):
                    return day
    return None


def _camera(
    exif: Mapping[int, Value], xmp: Mapping[str, str], size: Size, projection: Projection | None
) -> Camera:
    focal_mm = _first_number(exif.get(Base.FocalLengthIn35mmFilm))
    focal_mm = focal_mm or _number(xmp.get("FocalLengthIn35mmFilm", ""))
    by_tag = not projection and "ProjectionType" in xmp
    if by_tag:
        projection = "panorama" if xmp["ProjectionType"].lower() == "equirectangular" else "flat"
    elif not projection and focal_mm >= _SHORTEST_FLAT_LENS_MM:
        projection = "flat"
    directions = (
        _first_number(exif.get(GPS.GPSImgDirection)),
        *(_number(xmp.get(name, "")) for name in ("GPSImgDirection", "MAPCompassHeading")),
    )
    # Phones write -1 where they have no compass.
    heading = next(
        (d % 360 for d in directions if d is not None and abs(d) <= 360 and d != -1), None
    )
    make, model = exif.get(Base.Make), exif.get(Base.Model)
    device = ascii((make, model)) if model and isinstance(model, str) else None
    fov_deg = _horizontal_fov(focal_mm, size)
    if projection == "flat":
        return Camera("flat", heading, fov_deg, device=device)
    heading, crop, pitch, roll = _pose(xmp, heading) if xmp else (heading, None, 0.0, 0.0)
    if projection:
        # An editor that crops a panorama keeps its tags.
        in_doubt = by_tag and not crop and not is_two_to_one(size)
        return Camera("panorama", heading, None, crop, pitch, roll, in_doubt)
    # Either may prove right, so a guess holds what both need.
    return Camera(projection_by_shape(size), heading, fov_deg, crop, pitch, roll, True, device)


def _pose(
    xmp: Mapping[str, str], heading: float | None
) -> tuple[float | None, SphereCrop | None, float, float]:
    """Give a panorama's heading, crop, pitch and roll."""
    crop = _sphere_crop(xmp)
    pose, pitch, roll = (
        _number(xmp.get(f"Pose{n}Degrees", "")) for n in ("Heading", "Pitch", "Roll")
    )
    # GoPro's cameras write a pose of 0 whichever way they face.
    if math.isfinite(pose) and (pose or heading is None):
        # The pose is that of the full sphere's centre, and a camera's that of the picture's.
        heading = (pose + (360 * (crop.left + crop.width / 2 - 0.5) if crop else 0)) % 360
    pitch, roll = (angle if abs(angle) <= 360 else 0.0 for angle in (pitch, roll))
    return heading, crop, pitch, roll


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


def _horizontal_fov(focal_mm: float, size: Size) -> float | None:
    if not 0 < focal_mm < math.inf:
        return None
    # The 35 mm equivalent is defined by the diagonal, so it holds for any aspect ratio.
    width_mm = FULL_FRAME_DIAGONAL_MM * size[0] / math.hypot(*size)
    return math.degrees(2 * math.atan(width_mm / (2 * focal_mm)))
