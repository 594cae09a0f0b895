"""How a column is named, and how its text, numbers, angles and dates are read."""

import re
import sys
import unicodedata
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from functools import cache, lru_cache
from pathlib import PurePosixPath
from typing import Any, NamedTuple


class Context(NamedTuple):
    """What can settle an ambiguous cell. `cells` reads the whole column again, so call it once."""

    delimiter: str
    cells: Callable[[], Iterator[str]]


# A parser gets a stripped cell that is not empty. Its ValueError ends the sentence 'name "cell" '.
Parser = Callable[[str], Any]
Kind = Callable[[Context], Parser]

# What R, pandas, databases and spreadsheets write for a number or date that they do not have.
NO_VALUE = frozenset({"na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "none", "\\n", "-", "–"})
# Japanese spreadsheets also act on the full-width forms.
_FORMULA_STARTS = tuple("=+-@\uff1d\uff0b\uff0d\uff20")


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
    return "'" + text if risky else text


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


_MONTHS = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
]
_SPREADSHEET_EPOCH = date(1899, 12, 30)
_TIME = re.compile(
    r"(?:t|,? |, at | at )\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)? ?(?:[ap]\.?m\.?)?"
    r" ?(?:z|[a-z]{3,4})? ?(?:[+-]\d\d(?::?\d\d)?)?$"
)
_DECORATION = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(?:st|nd|rd|th)\b|\bof\b")
_FIX = "write it year first, like 2024-05-31 or 2024-05"


def _spell(year: str, month: str, day: str | None = None) -> str | None:
    """The date in ISO spelling, or None if there is no such date."""
    if len(year) not in (2, 4) or len(month) > 2 or len(day or "") > 2:
        return None
    # Two digits are read as POSIX reads them.
    century = 0 if len(year) == 4 else 1900 if int(year) >= 69 else 2000
    try:
        spelled = date(century + int(year), int(month), int(day or 1)).isoformat()
    except ValueError:
        return None
    return spelled if day else spelled[:7]


def _one_number(cell: str) -> str | None:
    whole = re.split("[.,]", cell)[0]
    if len(whole) == 5:
        return (_SPREADSHEET_EPOCH + timedelta(days=int(whole))).isoformat()
    if len(whole) in (10, 13):
        return datetime.fromtimestamp(int(whole[:10]), UTC).date().isoformat()
    if len(whole) in (8, 14):
        return _spell(whole[:4], whole[4:6], whole[6:8])
    return None


def _with_month_name(word: str, numbers: list[str]) -> str | None:
    months = [n for n, name in enumerate(_MONTHS, 1) if len(word) >= 3 and name.startswith(word)]
    if not months:
        return None
    if len(numbers) == 2:
        year, day = numbers if len(numbers[0]) == 4 else reversed(numbers)
        return _spell(year, str(months[0]), day)
    # May-24 could be a day or a year.
    return _spell(numbers[0], str(months[0])) if [len(n) for n in numbers] == [4] else None


def _readings(cell: str) -> dict[str, str]:
    """Each date that a cell can mean, by its order of day, month and year, or by "any"."""
    cell = " ".join(unicodedata.normalize("NFKC", cell).lower().removeprefix("'").split())
    cell = _DECORATION.sub("", _TIME.sub("", cell))
    numbers, words = re.findall(r"\d+", cell), re.findall("[a-z]+", cell)
    found: dict[str, str | None] = {}
    if compact := re.fullmatch(r"(\d{5,}(?:[.,]\d+)?)(?:[t_ ]\d{4,6}z?)?", cell):
        found["any"] = _one_number(compact[1])
    elif len(words) == 1:
        found["any"] = _with_month_name(words[0], numbers)
    elif words or len(numbers) not in (2, 3):
        return {}
    elif len(numbers[0]) == 4:
        found["any"] = _spell(*numbers)
    elif len(numbers) == 2:
        found["any"] = _spell(numbers[1], numbers[0]) if len(numbers[1]) == 4 else None
    else:
        first, second, third = numbers
        found["dmy"] = _spell(third, second, first)
        found["mdy"] = _spell(third, first, second)
        found["ymd"] = _spell(first, second, third)
    return {order: day for order, day in found.items() if day}


def _orders_that_fit(context: Context) -> set[str]:
    orders = {"dmy", "mdy", "ymd"}
    for cell in context.cells():
        readings = _readings(cell)
        if readings and "any" not in readings:
            orders &= readings.keys()
    return orders


def day_or_month(context: Context) -> Parser:
    """Dates as YYYY-MM-DD or YYYY-MM. The column's other cells decide what 01/02/2024 means."""
    orders_that_fit = cache(lambda: _orders_that_fit(context))

    @lru_cache(maxsize=4096)
    def parse_any_spelling(cell: str) -> str | None:
        # Cameras whose clock was never set write zeros.
        if cell.lower() in NO_VALUE or cell.startswith(("0000:00:00", "0000-00-00")):
            return None
        readings = _readings(cell)
        days = set(readings.values())
        if not days:
            raise ValueError(f"is not a date; {_FIX}")
        if len(days) == 1:
            return days.pop()
        settled = {day for order, day in readings.items() if order in orders_that_fit()}
        if len(settled) != 1:
            raise ValueError(f"could be {' or '.join(sorted(settled or days))}; {_FIX}")
        return settled.pop()

    def parse(cell: str) -> str | None:
        if cell[4:5] == cell[7:8] == "-":
            try:
                datetime.fromisoformat(cell)
            except ValueError:
                return parse_any_spelling(cell)
            return cell[:10]
        return parse_any_spelling(cell)

    return parse


def lone_date(written: str) -> str:
    """Read a date that has no column to settle its meaning, as YYYY-MM-DD or YYYY-MM."""
    # Outside a spreadsheet, five digits are a mistyped year and not a count of days.
    if re.fullmatch(r"\d{5}", written):
        raise ValueError(f"is not a date; {_FIX}")
    spelled: str | None = day_or_month(Context(",", lambda: iter(())))(written)
    if spelled is None:
        raise ValueError(f"is not a date; {_FIX}")
    return spelled
