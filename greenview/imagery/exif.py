"""The few EXIF fields that greenview uses. Whatever is damaged reads as absent or as NaN.

Pillow's reader is ten times slower, and reports damage through warnings, which threads share.
"""

import math
import struct
from enum import IntEnum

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
