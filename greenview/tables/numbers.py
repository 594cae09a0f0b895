"""Numbers, angles and coordinates, with a decimal point or a decimal comma."""

import re
import sys
import unicodedata
from functools import cache

from greenview.tables.columns import NO_VALUE, Column, Context, Kind

_LARGEST = sys.float_info.max
_PLAIN = re.compile(r"[+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][+-]?\d+)?")
_GROUPED = re.compile(r"([+-]?[1-9]\d{0,2}([.,' ])\d{3}(?:\2\d{3})*)(?:(?!\2)[.,](\d+))?")
_EITHER = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")
_PART = r"(\d+(?:[.,]\d+)?)"
_DEGREES = re.compile(
    rf"([NSEW+-]?) ?{_PART} ?(?:(?:°|DEG|度) ?(?:{_PART} ?['分] ?(?:{_PART} ?(?:\"|''|秒))?)?)?"
    r" ?([NSEW]?)"
)
# Minus signs, ordinal marks, primes and curly quotes, as word processors substitute them.
_TYPOGRAPHY = str.maketrans("\u2212\u2013\u00ba\u2032\u2019\u2033\u201d", "--°''\"\"")


def _tidy(cell: str) -> str:
    return unicodedata.normalize("NFKC", cell.translate(_TYPOGRAPHY)).removeprefix("'")


def _decimal(cell: str) -> float:
    return float(cell.replace(",", "."))


def _in_range(value: float, low: float, high: float, hint: str = "") -> float:
    if low <= value <= high:
        return value
    if high == _LARGEST:
        raise ValueError(f"must be at least {low:g}" if value < low else "is too large")
    raise ValueError(f"is not between {low:g} and {high:g}{hint}")


def _decimal_mark(context: Context) -> str | None:
    """The mark that the column's unambiguous cells use for decimals, if they agree."""
    marks: set[str] = set()
    for cell in map(_tidy, context.cells()):
        if _EITHER.fullmatch(cell):
            continue
        if _PLAIN.fullmatch(cell):
            marks.update(mark for mark in ".," if mark in cell)
        elif (grouped := _GROUPED.fullmatch(cell)) and grouped[2] in ".,":
            marks.add("," if grouped[2] == "." else ".")
    return marks.pop() if len(marks) == 1 else None


def number(low: float = -_LARGEST, high: float = _LARGEST) -> Kind:
    """Finite numbers in a range, as floats. Thousands may be grouped."""
    return lambda context: _NumberColumn(context, low, high).parse


class _NumberColumn:
    def __init__(self, context: Context, low: float, high: float) -> None:
        self._low, self._high = low, high
        self._delimiter = context.delimiter
        self._decimal_mark = cache(lambda: _decimal_mark(context))

    def parse(self, cell: str) -> float | None:
        if cell.lower() in NO_VALUE:
            return None
        if cell.endswith("%"):
            raise ValueError("is a percentage; format the column as plain numbers")
        cell = _tidy(cell)
        if either := _EITHER.fullmatch(cell):
            value = self._settle(cell, either[1])
        elif _PLAIN.fullmatch(cell):
            value = _decimal(cell)
        elif grouped := _GROUPED.fullmatch(cell):
            value = float(f"{grouped[1].replace(grouped[2], '')}.{grouped[3] or 0}")
        else:
            raise ValueError("is not a number; write it like 12.5, or leave the cell empty")
        return _in_range(value, self._low, self._high)

    def _settle(self, cell: str, mark: str) -> float:
        """Decide whether 1,234 or 1.234 is over a thousand or just over one."""
        small, large = _decimal(cell), float(cell.replace(mark, ""))
        if not self._low <= large <= self._high or (mark, self._delimiter) == (".", ","):
            return small
        if self._decimal_mark() is None:
            raise ValueError(f"could be {large:g} or {small:g}; write {large:g} or {cell}0")
        return small if self._decimal_mark() == mark else large


def _degrees(cell: str, hemispheres: str) -> float:
    cell = _tidy(cell).upper()
    if _PLAIN.fullmatch(cell):
        return _decimal(cell)
    match = _DEGREES.fullmatch(cell)
    if not match or (match[1] and match[5]):
        raise ValueError("is not a number of degrees; write it like 35.0116")
    sign = match[1] or match[5] or "+"
    if sign not in "+-" + hemispheres:
        hint = "; are latitude and longitude swapped?" if hemispheres else ""
        raise ValueError(f"cannot be marked {sign}{hint}")
    whole, minutes, seconds = (_decimal(part or "0") for part in match.group(2, 3, 4))
    if minutes >= 60 or seconds > 60:
        raise ValueError("has more than 59 minutes or seconds")
    return (whole + minutes / 60 + seconds / 3600) * (-1 if sign in "-SW" else 1)


def angle(low: float, high: float, hemispheres: str = "") -> Kind:
    """Degrees, also as 35°00'41.8"N. No angle reaches 1,000, so any mark is a decimal mark."""

    def parse(cell: str) -> float | None:
        try:
            value = float(cell.replace(",", "."))
            if low <= value <= high and "_" not in cell:
                return value
        except ValueError:
            pass
        if cell.lower() in NO_VALUE:
            return None
        value = _degrees(cell, hemispheres)
        hint = ""
        if hemispheres and abs(value) > 360:
            hint = "; give degrees (WGS 84), not projected metres"
        elif hemispheres == "NS" and abs(value) <= 180:
            hint = "; are latitude and longitude swapped?"
        return _in_range(value, low, high, hint)

    return lambda _context: parse


LATITUDE = Column("latitude", angle(-90, 90, "NS"), ("lat", "gps latitude", "gps lat", "緯度", "y"))
LONGITUDE = Column(
    "longitude",
    angle(-180, 180, "EW"),
    ("lon", "lng", "long", "gps longitude", "gps lon", "gps lng", "経度", "x"),
)
