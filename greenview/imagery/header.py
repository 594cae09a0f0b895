"""An image file's format, size and metadata blocks, found without decoding it.

Pillow would do, but takes several times as long as these walks and runs twice for every photo.
"""

import math
import struct
import zlib
from collections.abc import Iterator
from enum import IntEnum
from typing import Literal, NamedTuple

from greenview.errors import UnreadableImageError

Format = Literal["JPEG", "PNG", "WEBP"]

MAX_PIXELS = 300_000_000

_EXIF_PREFIX = b"Exif\0\0"
_XMP_PREFIX = b"http://ns.adobe.com/xap/1.0/\0"
_PNG_XMP_KEYWORD = b"XML:com.adobe.xmp\0"
_MAX_XMP_BYTES = 1 << 20

_BASELINE_FRAME, _SCAN, _APP0, _APP1 = 0xC0, 0xDA, 0xE0, 0xE1
_PROGRESSIVE_FRAMES = frozenset({0xC2, 0xCA})
_FRAME_MARKERS = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_MARKERS_WITHOUT_LENGTH = frozenset({0x00, 0x01, 0xFF, *range(0xD0, 0xDA)})


class Header(NamedTuple):
    """The size is as stored, before any EXIF orientation. `exif` is a TIFF structure."""

    format: Format
    width: int
    height: int
    exif: bytes
    xmp: bytes
    baseline_colour_jpeg: bool = False
    scan_offset: int = 0


def image_format(start: bytes) -> Format:
    """Name a file's format from its first 12 bytes, or raise UnreadableImageError."""
    if start.startswith(b"\xff\xd8\xff"):
        return "JPEG"
    if start.startswith(b"\x89PNG\r\n\x1a\n"):
        return "PNG"
    if start.startswith(b"RIFF") and start[8:12] == b"WEBP":
        return "WEBP"
    raise UnreadableImageError(
        "the file is not a JPEG, PNG or WebP image" if start else "the file is empty"
    )


def read_header(data: bytes) -> Header:
    """Raise UnreadableImageError unless `data` starts an image that may be decoded."""
    reader = {"JPEG": _jpeg_header, "PNG": _png_header, "WEBP": _webp_header}[image_format(data)]
    try:
        header = reader(data)
    except (struct.error, IndexError, ValueError) as error:
        raise UnreadableImageError("the image's header is truncated or damaged") from error
    pixels = header.width * header.height
    if not pixels:
        raise UnreadableImageError("the image's header gives no size")
    if pixels > MAX_PIXELS:
        raise UnreadableImageError(
            f"the image is {header.width}x{header.height} pixels, "
            f"over the limit of {MAX_PIXELS // 1_000_000} megapixels"
        )
    return header


def bare_jpeg(data: bytes) -> bytes:
    """Give a JPEG file whose header holds only what decoding needs, in standard form."""
    parts = [data[:2]]
    progressive = False
    for marker, start, end in _jpeg_segments(data):
        progressive |= marker in _PROGRESSIVE_FRAMES
        if marker == _SCAN and not progressive:
            # Some phones write zeros for these three bytes, which only progressive scans use.
            parts += data[start - 4 : end - 3], b"\x00\x3f\x00", data[end:]
        elif marker == _SCAN:
            parts.append(data[start - 4 :])
        elif marker < _APP0:
            parts.append(data[start - 4 : end])
    return b"".join(parts)


def _jpeg_segments(data: bytes) -> Iterator[tuple[int, int, int]]:
    """Give each marker up to that of the first scan, and where its content starts and ends."""
    marker, at = 0, 2
    while marker != _SCAN:
        # Searching, not assuming, because some cameras leave stray bytes between segments.
        at = data.index(b"\xff", at) + 1
        marker = data[at]
        if marker not in _MARKERS_WITHOUT_LENGTH:
            start, at = at + 3, at + 1 + (data[at + 1] << 8 | data[at + 2])
            yield marker, start, at


def _jpeg_header(data: bytes) -> Header:
    width = height = 0
    exif = xmp = b""
    baseline_colour = False
    for marker, start, end in _jpeg_segments(data):
        if marker in _FRAME_MARKERS and not width:
            height, width, components = struct.unpack_from(">xHHB", data, start)
            baseline_colour = marker == _BASELINE_FRAME and components == 3
        elif marker == _APP1 and not exif and data.startswith(_EXIF_PREFIX, start):
            exif = data[start + len(_EXIF_PREFIX) : end]
        elif marker == _APP1 and data.startswith(_XMP_PREFIX, start):
            xmp += data[start + len(_XMP_PREFIX) : end]
    return Header("JPEG", width, height, exif, xmp, baseline_colour, scan_offset=end)


def _png_header(data: bytes) -> Header:
    width, height = struct.unpack_from(">II", data, 16)
    exif = xmp = b""
    at = 8
    while at + 8 <= len(data):
        length, kind = struct.unpack_from(">I4s", data, at)
        start, end = at + 8, at + 8 + length
        if kind == b"eXIf":
            exif = data[start:end].removeprefix(_EXIF_PREFIX)
        elif kind == b"iTXt" and data.startswith(_PNG_XMP_KEYWORD, start):
            xmp = _png_text(data[start + len(_PNG_XMP_KEYWORD) : end])
        elif kind == b"IEND" or not kind.isalpha():
            break
        at = end + 4
    return Header("PNG", width, height, exif, xmp)


def _png_text(chunk: bytes) -> bytes:
    text = chunk[2:].split(b"\0", 2)[-1]
    if not chunk.startswith(b"\1"):
        return text
    try:
        return zlib.decompressobj().decompress(text, _MAX_XMP_BYTES)
    except zlib.error:
        return b""


def _webp_header(data: bytes) -> Header:
    width, height = _webp_size(data)
    exif = xmp = b""
    at = 12
    while at + 8 <= len(data):
        kind, length = struct.unpack_from("<4sI", data, at)
        start, end = at + 8, at + 8 + length
        if kind == b"EXIF":
            exif = data[start:end].removeprefix(_EXIF_PREFIX)
        elif kind == b"XMP ":
            xmp = data[start:end]
        elif not kind[:2].isalpha():
            break
        at = end + length % 2
    return Header("WEBP", width, height, exif, xmp)


def _webp_size(data: bytes) -> tuple[int, int]:
    kind = data[12:16]
    if kind == b"VP8X":
        width, height = struct.unpack_from("3s3s", data, 24)
        return int.from_bytes(width, "little") + 1, int.from_bytes(height, "little") + 1
    if kind == b"VP8L":
        (bits,) = struct.unpack_from("<I", data, 21)
        return (bits & 0x3FFF) + 1, (bits >> 14 & 0x3FFF) + 1
    width, height = struct.unpack_from("<HH", data, 26)
    return width & 0x3FFF, height & 0x3FFF


# The few EXIF fields that greenview uses. Whatever is damaged reads as absent or as NaN.
# Pillow's reader is ten times slower, and reports damage through warnings, which threads share.


Value = str | tuple[float, ...]


class Field(IntEnum):
    """Tag numbers. Those of the GPS directory are the ones under 32."""

    LATITUDE_REF = 1
    LATITUDE = 2
    LONGITUDE_REF = 3
    LONGITUDE = 4
    DIRECTION = 17
    GPS_DATE = 29
    ORIENTATION = 0x0112
    DATE_CHANGED = 0x0132
    EXIF_DIRECTORY = 0x8769
    GPS_DIRECTORY = 0x8825
    DATE_ORIGINAL = 0x9003
    DATE_DIGITISED = 0x9004
    FOCAL_LENGTH_35MM = 0xA405


_GPS_FIELDS = frozenset(field.value for field in Field if field < 32)
_MAIN_FIELDS = frozenset(field.value for field in Field) - _GPS_FIELDS
_TEXT_TYPES = frozenset({1, 2, 7})
_RATIONAL_TYPES = frozenset({5, 10})
_NUMBER_FORMATS = {3: "H", 4: "I", 5: "II", 8: "h", 9: "i", 10: "ii", 11: "f", 12: "d", 13: "I"}
_MAX_COUNT = 64
_ENTRY_BYTES = 12


def read_fields(tiff: bytes) -> dict[int, Value]:
    """Give every readable `Field` of an EXIF block."""
    fields = _main_directory(tiff)
    for pointer, wanted in (Field.EXIF_DIRECTORY, _MAIN_FIELDS), (Field.GPS_DIRECTORY, _GPS_FIELDS):
        offset = first_number(fields.get(pointer))
        if offset is not None and offset > 0:
            fields = _directory(tiff, int(offset), wanted) | fields
    return fields


def read_orientation(tiff: bytes) -> int:
    """Give the EXIF orientation, 1 to 8. From 5 on, width and height change places."""
    orientation = first_number(_main_directory(tiff).get(Field.ORIENTATION)) or 1
    return int(orientation) if 1 <= orientation <= 8 else 1


def first_number(value: Value | None) -> float | None:
    """Give a field's first number, if it has a finite one."""
    if isinstance(value, tuple) and value and math.isfinite(value[0]):
        return value[0]
    return None


def _main_directory(tiff: bytes) -> dict[int, Value]:
    if not tiff.startswith((b"II", b"MM")):
        return {}
    offset = int.from_bytes(tiff[4:8], "little" if tiff.startswith(b"II") else "big")
    return _directory(tiff, offset, _MAIN_FIELDS)


def _directory(tiff: bytes, offset: int, wanted: frozenset[int]) -> dict[int, Value]:
    if offset + 2 > len(tiff):
        return {}
    order = "<" if tiff.startswith(b"II") else ">"
    (declared,) = struct.unpack_from(order + "H", tiff, offset)
    start = offset + 2
    end = start + _ENTRY_BYTES * min(declared, (len(tiff) - start) // _ENTRY_BYTES)
    return {
        tag: _value(tiff, order, kind, count, inline)
        for tag, kind, count, inline in struct.iter_unpack(order + "HHI4s", tiff[start:end])
        if tag in wanted
    }


def _value(tiff: bytes, order: str, kind: int, count: int, inline: bytes) -> Value:
    if count > _MAX_COUNT:
        return ()
    layout = order + (f"{count}s" if kind in _TEXT_TYPES else _NUMBER_FORMATS.get(kind, "") * count)
    try:
        if struct.calcsize(layout) <= len(inline):
            items = struct.unpack_from(layout, inline)
        else:
            items = struct.unpack_from(layout, tiff, struct.unpack(order + "I", inline)[0])
    except struct.error:
        return ()
    if kind in _TEXT_TYPES:
        return str(items[0].partition(b"\0")[0].strip(), "latin-1")
    if kind in _RATIONAL_TYPES:
        fractions = zip(items[::2], items[1::2], strict=True)
        return tuple(above / below if below else math.nan for above, below in fractions)
    return items
