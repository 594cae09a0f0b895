"""Numbers, dates and states as a reader outside the field would write them."""

import re
from collections.abc import Callable
from datetime import date
from typing import Any

from markupsafe import Markup

from greenview.geo.notes import counted
from greenview.reporting.html.findings import Area
from greenview.reporting.html.provenance import file_name
from greenview.states import State

# The calendar module would follow the locale of whichever program calls us.
MONTH_NAMES = (
    *("January", "February", "March", "April", "May", "June", "July"),
    *("August", "September", "October", "November", "December"),
)

# The stored reasons can name files and hosts, so the report explains each state instead.
STATE_MEANINGS = {
    State.PENDING: "Not processed yet.",
    State.SCORED: "Measured, and part of the figures.",
    State.NO_IMAGERY: "The source has no photo here.",
    State.TOO_FAR: "The nearest photo is too far away to stand for this place.",
    State.FILTERED: "Left out by a setting of the survey, such as months or spacing.",
    State.BLANK: "The picture shows nothing.",
    State.BLURRED: "Too blurred to measure.",
    State.DARK: "Too dark to measure.",
    State.DUPLICATE: "The same scene as another capture, which counts instead.",
    State.UNREADABLE: "The file is missing or damaged.",
    State.NO_POSITION: "Its coordinates are missing or unusable.",
    State.OUTSIDE: "Not in any district.",
    State.FAILED: "Could not be fetched or processed after several tries.",
}

_KANA = re.compile("[\u3041-\u30ff]")


def _month(taken: str) -> str:
    return f"{MONTH_NAMES[int(taken[5:7]) - 1]} {taken[:4]}"


def _day(day: date) -> str:
    return f"{day.day} {_month(day.isoformat())}"


def _years(area: Area) -> str:
    known = filter(None, (area["first_taken"], area["last_taken"]))
    return "–".join(dict.fromkeys(taken[:4] for taken in known)) or "–"


def filters(names: str) -> dict[str, Callable[..., Any]]:
    """The templates' filters, for a report with these place names."""
    # Japan and China draw some characters differently, and only kana tell a browser which is meant.
    japanese = bool(_KANA.search(names))
    return {
        "counted": counted,
        "day": _day,
        "file_name": file_name,
        "language": lambda name: Markup(' lang="ja"' if japanese and not name.isascii() else ""),
        "month": _month,
        "tenths": "{:.1f}".format,
        "whole": "{:,.0f}".format,
        "years": _years,
    }
