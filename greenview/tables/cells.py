"""How a column is named, and how its text, numbers, angles and dates are read."""

import re
import sys
import time
import unicodedata
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from functools import cache, lru_cache
from pathlib import PurePosixPath
from typing import Any, NamedTuple

# A parser gets a stripped cell that is not empty. Its ValueError ends the sentence 'name "cell" '.
Parser = Callable[[str], Any]
Kind = Callable[["Context"], Parser]

# What R, pandas, databases and spreadsheets write for a number or date that they do not have.
NO_VALUE = frozenset({"na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "none", "\\n", "-", "–"})
# Japanese spreadsheets also act on the full-width forms.
_FORMULA_STARTS = tuple("=+-@\uff1d\uff0b\uff0d\uff20")
_NEGATIVE = re.compile(r"-[0-9]+(?:[.,][0-9]+)?")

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

# Spellings for `strptime`, once separators are spaces, and the order that each commits a column to.
_DATE_ORDERS = {
    **dict.fromkeys(["%Y %m %d", "%Y %m", "%m %Y", "%b %Y", "%B %Y", "%Y %b %d"], "any"),
    **dict.fromkeys(["%d %b %Y", "%d %B %Y", "%d %b %y", "%b %d %Y", "%B %d %Y"], "any"),
    **dict.fromkeys(["%d %B %y", "%b %d %y", "%B %d %y", "%Y %b", "%Y %B", "%Y %B %d"], "any"),
    **dict.fromkeys(["%d%b%Y", "%d%b%y"], "any"),  # Stata and SAS
    **dict.fromkeys(["%d %m %Y", "%d %m %y"], "dmy"),
    **dict.fromkeys(["%m %d %Y", "%m %d %y"], "mdy"),
    "%y %m %d": "ymd",
}
_DATE_SEPARATORS = re.compile(r"[-/.:,_' 年月日년월일]+")
# As cameras and their tools name files: 20240531_141113 or 2024-05-31_14-11-13.
_CAMERA_TIME = re.compile(
    r"((?:19|20)\d\d)([-_.]?)(\d\d)\2(\d\d)"
    r"(?:[-_ t]?[0-2]\d[-_.]?[0-5]\d(?:[-_.]?[0-5]\d(?:[_.]?\d{1,6})?)?(?:z|[+-]\d{4})?)?"
)
# The year before the first of each Japanese era.
_ERAS = {"令和": 2018, "r": 2018, "平成": 1988, "h": 1988, "昭和": 1925, "s": 1925}
_ERA_YEAR = re.compile(rf"^({'|'.join(_ERAS)}) ?(元|\d\d?)(?= ?[年./-])")
# A weekday, the "st" of "31st", and a time of day with its zone.
_BESIDE_DATE = re.compile(
    r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|\([月火水木金土日]\)|(?<=\d)(?:st|nd|rd|th)\b"
    r"|\d\d?時.*$|(?:t| | at )\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)? ?(?:[ap]\.?m\.?)?"
    r" ?(?:z|[a-z]{3,4})? ?(?:[+-]\d\d(?::?\d\d)?)?$"
)
_SPREADSHEET_EPOCH = date(1899, 12, 30)
_DATE_FIX = "write it year first, like 2024-05-31 or 2024-05"


class Context(NamedTuple):
    """What can settle an ambiguous cell. `cells` reads the whole column again, so call it once."""

    delimiter: str
    cells: Callable[[], Iterator[str]]


def text(_context: Context) -> Parser:
    """Cells as they are written, so that an id keeps its leading zeros."""
    return str


@dataclass(frozen=True, slots=True)
class Column:
    """A column to look for. Where a table has several of its names, the earliest listed wins."""

    name: str
    kind: Kind = text
    aliases: tuple[str, ...] = ()
    required: bool = True


def simplify(name: str) -> str:
    """Reduce a name to what people keep when they retype it: `Lat. (deg)` gives `lat`."""
    folded = unicodedata.normalize("NFKC", name).casefold()
    return re.sub(r"(?<=.)[(\[].*[)\]]|[\W_]", "", folded)


def file_path(_context: Context) -> Parser:
    """Paths from any system, in POSIX spelling."""

    def parse(cell: str) -> str:
        path = cell.replace("\\", "/")
        untidy = "./" in path or "//" in path
        return str(PurePosixPath(path)) if untidy else path

    return parse


def one_of(meanings: Mapping[str, object]) -> Kind:
    """Words from a fixed list, in any letter case, each read as its meaning."""
    known = {simplify(word): meaning for word, meaning in meanings.items()}

    def parse(cell: str) -> object:
        if cell in meanings:
            return meanings[cell]
        if (word := simplify(cell)) in known:
            return known[word]
        if cell.lower() in NO_VALUE:
            return None
        raise ValueError(f"is not one of {', '.join(meanings)}")

    return lambda _context: parse


def spreadsheet_text(text: str) -> str:
    """Keep a text cell from running as a formula when a spreadsheet opens the file."""
    risky = text.startswith(("\t", "\r", "\n")) or text.lstrip().startswith(_FORMULA_STARTS)
    return "'" + text if risky and not _NEGATIVE.fullmatch(text) else text


def _tidy(cell: str) -> str:
    return unicodedata.normalize("NFKC", cell.translate(_TYPOGRAPHY))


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

    def kind(context: Context) -> Parser:
        decimal_mark = cache(lambda: _decimal_mark(context))

        def settle(cell: str, mark: str) -> float:
            """Decide whether 1,234 or 1.234 is over a thousand or just over one."""
            small, large = _decimal(cell), float(cell.replace(mark, ""))
            if not low <= large <= high or (mark, context.delimiter) == (".", ","):
                return small
            if decimal_mark() is None:
                raise ValueError(f"could be {large:g} or {small:g}; write {large:g} or {cell}0")
            return small if decimal_mark() == mark else large

        def parse(cell: str) -> float | None:
            if cell.lower() in NO_VALUE:
                return None
            cell = _tidy(cell)
            either = _EITHER.fullmatch(cell)
            return _in_range(settle(cell, either[1]) if either else _number(cell), low, high)

        return parse

    return kind


def _number(cell: str) -> float:
    if _PLAIN.fullmatch(cell):
        return _decimal(cell)
    if grouped := _GROUPED.fullmatch(cell):
        return float(f"{grouped[1].replace(grouped[2], '')}.{grouped[3] or 0}")
    if cell.endswith("%"):
        raise ValueError("is a percentage; format the column as plain numbers")
    raise ValueError("is not a number; write it like 12.5, or leave the cell empty")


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


def day_or_month(context: Context) -> Parser:
    """Dates as YYYY-MM-DD or YYYY-MM. The column's other cells decide what 01/02/2024 means."""

    @cache
    def orders_that_fit() -> set[str]:
        orders = set(_DATE_ORDERS.values())
        for readings in map(_readings, context.cells()):
            if readings and "any" not in readings:
                orders &= readings.keys()
        return orders

    def parse(cell: str) -> str | None:
        # Cameras whose clock was never set write zeros.
        if cell.lower() in NO_VALUE or cell.startswith(("0000:00:00", "0000-00-00")):
            return None
        readings = _readings(cell)
        days = set(readings.values())
        if not days:
            raise ValueError(f"is not a date; {_DATE_FIX}")
        if len(days) > 1:
            days = {day for order, day in readings.items() if order in orders_that_fit()} or days
        if len(days) > 1:
            raise ValueError(f"could be {' or '.join(sorted(days))}; {_DATE_FIX}")
        return days.pop()

    return parse


def lone_date(written: str) -> str:
    """Read a date that has no column to settle its meaning, as YYYY-MM-DD or YYYY-MM."""
    spelled: str | None = day_or_month(Context(",", lambda: iter(())))(written)
    # Outside a spreadsheet, five digits are a mistyped year and not a count of days.
    if spelled is None or re.fullmatch(r"\d{5}", written):
        raise ValueError(f"is not a date; {_DATE_FIX}")
    return spelled


def _readings(cell: str) -> dict[str, str]:
    """Each date that a cell can mean, by its order of day, month and year, or by "any"."""
    # Most cells are ISO 8601. The dashes keep a Unix time from passing for its compact form.
    if cell[4:5] == cell[7:8] == "-":
        with suppress(ValueError):
            return {"any": datetime.fromisoformat(cell).date().isoformat()}
    cell = " ".join(_tidy(cell).lower().split())
    if serial := re.fullmatch(r"(\d{5})(?:[.,]\d+)?", cell):
        return {"any": (_SPREADSHEET_EPOCH + timedelta(days=int(serial[1]))).isoformat()}
    if unix := re.fullmatch(r"(\d{10})(?:\d{3})?(?:[.,]\d+)?", cell):
        return {"any": datetime.fromtimestamp(int(unix[1]), UTC).date().isoformat()}
    cell = _ERA_YEAR.sub(_common_year, _BESIDE_DATE.sub("", cell).lstrip("'"))
    if named := _CAMERA_TIME.fullmatch(cell):
        cell = " ".join(named.group(1, 3, 4))
    elif re.match(r"\d\d? ?[年년]", cell):
        # The year comes first, but of which century or era?
        return {}
    return _spelled_readings(_DATE_SEPARATORS.sub(" ", cell).strip().replace("sept ", "sep "))


def _common_year(era: re.Match[str]) -> str:
    return str(_ERAS[era[1]] + int(era[2].replace("元", "1")))


@lru_cache(maxsize=4096)
def _spelled_readings(parts: str) -> dict[str, str]:
    readings = {}
    for spelling, order in _DATE_ORDERS.items():
        with suppress(ValueError):
            day = date(*time.strptime(parts, spelling)[:3])
            readings[order] = day.isoformat()[: 10 if "%d" in spelling else 7]
    return readings
