"""Dates in the spellings of cameras, spreadsheets and people."""

import re
import unicodedata
from datetime import UTC, date, datetime, timedelta
from functools import cache, lru_cache

from greenview.tables.columns import NO_VALUE, Context, Parser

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
