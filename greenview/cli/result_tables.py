"""Districts and their changes, laid out for people."""

import calendar
import json
import shutil
import sys
import textwrap
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from rich.cells import cell_len, set_cell_size

from greenview.cli.printing import printable

Record = Mapping[str, Any]
Columns = dict[str, Callable[[Record], str]]

_WIDEST = 100
_NARROWEST_NAME = 10
_GAP = "  "


def print_districts(districts: Sequence[Record], city: Record | None) -> None:
    if city is None or not (districts or city["captures"]):
        print("No capture is scored.")
        return
    columns: Columns = {
        "GVI ": lambda row: _number(row["gvi"], ".1f") + _mark(row),
        "95% interval": lambda row: _interval(row["gvi_low"], row["gvi_high"], ".1f"),
        "captures": lambda row: _number(row["captures"], ","),
        "views": lambda row: _number(row["views"], ","),
        "coverage": lambda row: _share(row["coverage"]),
    }
    mixed = city["gvi_panorama"] is not None and city["gvi_flat"] is not None
    if mixed:
        del columns["views"]
        columns["panorama"] = lambda row: _number(row["gvi_panorama"], ".1f")
        columns["flat"] = lambda row: _number(row["gvi_flat"], ".1f")
    _print_table(districts, city, columns)

    notes = ["GVI is the percentage of the view from the street that is greenery."]
    notes += _explain_marks([*districts, city], "captures")
    if mixed:
        notes.append(
            f"Panoramas are {_share(city['panorama_share'])} of the captures. Flat photos usually "
            "read lower, so the last two columns give each kind's GVI."
        )
    if city["captures"]:
        notes.append(_months(city))
    _print_notes(notes)


def print_changes(districts: Sequence[Record], city: Record) -> None:
    columns: Columns = {
        "before": lambda row: _number(row["gvi_before"], ".1f"),
        "after": lambda row: _number(row["gvi_after"], ".1f"),
        "change ": lambda row: _number(row["change"], "+z.1f") + _mark(row),
        "95% interval": lambda row: _interval(row["change_low"], row["change_high"], "+z.1f"),
        "pairs": lambda row: _number(row["pairs"], ","),
    }
    _print_table(districts, city, columns)
    meaning = "GVI at the paired places only. An interval that holds 0 shows no clear change."
    _print_notes([meaning, *_explain_marks([*districts, city], "pairs")])


def _explain_marks(rows: Sequence[Record], counted: str) -> list[str]:
    marked = not all(row["sufficient"] for row in rows)
    return [f"* Too few {counted} or views to rely on."] * marked


def _months(city: Record) -> str:
    if city["first_taken"] is None:
        return "The captures have no dates, so their season is unknown."
    counts = dict(zip(calendar.month_abbr[1:], json.loads(city["months"]), strict=True))
    counts["undated"] = city["captures"] - sum(counts.values())
    mix = ", ".join(f"{month} {_share(n / city['captures'])}" for month, n in counts.items() if n)
    # Many captures are dated only to the month.
    first, last = (city[end][: len("YYYY-MM")] for end in ("first_taken", "last_taken"))
    return f"Taken from {first} to {last}: {mix}."


def _number(value: float | None, spelling: str) -> str:
    return "-" if value is None else format(value, spelling)


def _share(value: float | None) -> str:
    return "<1%" if value and value <= 0.005 else _number(value, ".0%")


def _interval(low: float | None, high: float | None, spelling: str) -> str:
    return "-" if low is None else f"{low:{spelling}} to {high:{spelling}}"


def _mark(row: Record) -> str:
    return " " if row["sufficient"] else "*"


def _width() -> int:
    return min(shutil.get_terminal_size().columns, _WIDEST) if sys.stdout.isatty() else _WIDEST


def _print_table(districts: Sequence[Record], city: Record, columns: Columns) -> None:
    """Rich's own table would take seconds over a city's thousands of districts."""
    if all(row["district"].isdecimal() for row in districts):
        districts = sorted(districts, key=lambda row: len(row["district"]))
    rows = [*districts, city]
    labels = [["district", *(printable(row["district"]) for row in districts), "whole city"]]
    figures = [[header, *map(cell, rows)] for header, cell in columns.items()]
    widths = [max(map(cell_len, column)) for column in (*labels, *figures)]
    if any(row["name"] != row["district"] for row in districts):
        names = ["name", *(printable(row["name"]) for row in districts), ""]
        room = max(_width() - sum(widths) - len(_GAP) * len(widths), _NARROWEST_NAME)
        widths.insert(1, min(max(map(cell_len, names)), room))
        labels.append(names)
    padded = [[_fit(cell, widths[at]) for cell in column] for at, column in enumerate(labels)]
    for column, width in zip(figures, widths[len(labels) :], strict=True):
        padded.append([cell.rjust(width) for cell in column])
    print("\n".join(_GAP.join(cells).rstrip() for cells in zip(*padded, strict=True)))


def _fit(text: str, width: int) -> str:
    if cell_len(text) > width:
        text = set_cell_size(text, width - 1).rstrip() + "…"
    return set_cell_size(text, width)


def _print_notes(notes: Sequence[str]) -> None:
    print("", *(textwrap.fill(printable(note), _width()) for note in notes), sep="\n")
