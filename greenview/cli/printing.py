"""Jobs, districts and files' rows, laid out for people."""

import calendar
import csv
import io
import json
import shutil
import sys
import textwrap
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import timedelta
from functools import partial
from typing import TYPE_CHECKING, Any

import typer
from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.table import Table
from rich.text import Text

from greenview.measures import Definition
from greenview.states import State

if TYPE_CHECKING:
    from greenview.api.jobs import Estimate
    from greenview.api.status import JobListing
    from greenview.sources.inventory import Imagery
    from greenview.tasks.status import Status


Record = Mapping[str, Any]
Columns = dict[str, Callable[[Record], str]]

_WIDEST = 100
_NARROWEST_NAME = 10
_GAP = "  "


def make_console(*, to_stderr: bool = False) -> Console:
    """Users' text is never read as markup, and a pipe never gets wrapped or cut lines."""
    console = Console(stderr=to_stderr, markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 1000
    return console


def plain_table(headers: Sequence[str], rows: Iterable[Sequence[str]], text_columns: int) -> Table:
    """The first `text_columns` align left, and the rest are numbers."""
    table = Table(box=None, pad_edge=False, header_style="bold")
    for index, header in enumerate(headers):
        table.add_column(
            header, justify="left" if index < text_columns else "right", overflow="fold"
        )
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    return table


def printable(text: str) -> str:
    """A name from a file must not be able to send the terminal commands."""
    return "".join(c if c.isprintable() or c == "\u3000" else "\ufffd" for c in text)


def print_status(status: "Status", *, to_stderr: bool) -> None:
    console = make_console(to_stderr=to_stderr)
    headline = f'Job "{status.name}" is {status.state}'
    if status.captures_per_s:
        headline += f", at {status.captures_per_s:,.1f} captures a second"
    if status.seconds_left is not None:
        headline += f", with about {timedelta(seconds=status.seconds_left)} left"
    console.print(headline + ".")

    counts = {"points": status.points, "captures": status.captures, "images": status.images}
    counts = {name: by_state for name, by_state in (counts | status.measures).items() if by_state}
    rows = [
        [state, *(f"{by_state.get(state, 0):,}" for by_state in counts.values())]
        for state in State
        if any(state in by_state for by_state in counts.values())
    ]
    rows.append(["total", *(f"{sum(by_state.values()):,}" for by_state in counts.values())])
    console.print(plain_table(["state", *counts], rows, 1))

    console.print(f"Greenery is {Definition(status.definition).meaning}.", soft_wrap=True)
    for note in status.basis_notes:
        console.print(printable(note), soft_wrap=True)
    if status.requested or status.max_images is not None:
        cap = "" if status.max_images is None else f" of at most {status.max_images:,}"
        console.print(f"Images requested: {status.requested:,}{cap}.")
    for capture, reason in status.problems.items():
        console.print(printable(f"  {capture}: {reason}"), soft_wrap=True)
    if (unnamed := status.problem_count - len(status.problems)) > 0:
        console.print(f"  and {unnamed:,} more, which `greenview export --level capture` lists.")
    if State.FAILED in status.points or State.FAILED in status.captures:
        advice = "`greenview export` gives the reason for each that failed, and `greenview retry`"
        console.print(f"{advice} tries them again.", style="yellow", soft_wrap=True)
    for reason in status.waiting:
        console.print(printable(reason), style="yellow", soft_wrap=True)


def print_jobs(jobs: Sequence["JobListing"]) -> None:
    rows = [
        (job.name, job.state, job.runner, f"{job.created.astimezone():%Y-%m-%d %H:%M}", job.source)
        for job in jobs
    ]
    make_console().print(plain_table(("name", "state", "runs", "created", "source"), rows, 5))


def print_estimate(estimate: "Estimate") -> None:
    bound = "at most " if estimate.points else ""
    rows = [
        ("points", f"{estimate.points:,}"),
        ("images", f"{bound}{estimate.images:,}"),
        ("cost", f"{bound}US${estimate.cost_usd:,.2f}" if estimate.cost_usd else "free"),
        ("disk", f"about {estimate.disk_bytes / 1e6:,.0f} MB"),
    ]
    table = plain_table(("", ""), [("districts", f"{estimate.districts:,}"), *rows], 1)
    table.show_header = False
    make_console().print(table)
    for note in estimate.notes:
        make_console(to_stderr=True).print(printable(note), soft_wrap=True)


def print_inventory(imagery: "Imagery") -> None:
    def of_all(points: int) -> str:
        return f"{points:,} ({points / max(imagery.points, 1):.0%})"

    rows = [
        (
            f"{each.year} {calendar.month_abbr[each.month]}" if each.month else "undated",
            each.camera,
            f"{each.pictures:,}",
            of_all(each.points),
        )
        for each in imagery.months
    ]
    console = make_console()
    if rows:
        console.print(plain_table(("taken", "camera", "pictures", "points in reach"), rows, 2))
    console.print(
        f"Of {imagery.points:,} points, {of_all(imagery.in_reach)} have a picture in reach. "
        f"With these options a job would serve {of_all(imagery.served)}, "
        f"{imagery.served_by_panoramas:,} of them with a panorama."
    )
    if imagery.served < imagery.in_reach:
        console.print(
            f"The season or your filters leave out all that {imagery.in_reach - imagery.served:,} "
            "of them have in reach."
        )


def print_districts(districts: Sequence[Record], city: Record | None, basis: Sequence[str]) -> None:
    if city is None or not (districts or city["captures"]):
        print("No capture is scored.", *map(printable, basis), sep="\n")
        return
    columns: Columns = {
        "GVI ": lambda row: _number(row["gvi"], ".1f") + _mark(row),
        "95% interval": lambda row: _interval(row["gvi_low"], row["gvi_high"], ".1f"),
        **{name: partial(_percent, name) for name in ("tree", "grass") if city[name] is not None},
        "captures": lambda row: _number(row["captures"], ","),
        "views": lambda row: _number(row["views"], ","),
        "coverage": lambda row: _share(row["coverage"]),
    }
    # Only a job of the first release mixes whole panoramas and whole flat photos.
    mixed = not city["basis"] and None not in (city["gvi_panorama"], city["gvi_flat"])
    if mixed:
        del columns["views"]
        columns["panorama"] = partial(_percent, "gvi_panorama")
        columns["flat"] = partial(_percent, "gvi_flat")
    _print_table(districts, city, columns)

    meaning = Definition(city["definition"]).meaning
    notes = [f"GVI is the percentage of the view from the street that is greenery: {meaning}."]
    notes += _explain_marks([*districts, city], "captures")
    if mixed:
        notes.append(
            f"Panoramas are {_share(city['panorama_share'])} of the captures. Flat photos read "
            "differently, so the last two columns give each kind's GVI."
        )
    notes += basis
    if city["captures"]:
        notes.append(_months(city))
    _print_notes(notes)


def print_changes(rows: Sequence[Record], city: Record, level: str) -> None:
    columns: Columns = {
        "before": lambda row: _number(row["gvi_before"], ".1f"),
        "after": lambda row: _number(row["gvi_after"], ".1f"),
        "change ": lambda row: _number(row["change"], "+z.1f") + _mark(row),
        "95% interval": lambda row: _interval(row["change_low"], row["change_high"], "+z.1f"),
        "pairs": lambda row: _number(row["pairs"], ","),
    }
    _print_table(rows, city, columns, level)
    meaning = "GVI at the paired places only. An interval that holds 0 shows no clear change."
    _print_notes([meaning, *_explain_marks([*rows, city], "pairs")])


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
    when = f"in {first}" if first == last else f"from {first} to {last}"
    return f"Taken {when}: {mix}."


def _number(value: float | None, spelling: str) -> str:
    return "-" if value is None else format(value, spelling)


def _percent(name: str, row: Record) -> str:
    return _number(row[name], ".1f")


def _share(value: float | None) -> str:
    return "<1%" if value and value <= 0.005 else _number(value, ".0%")


def _interval(low: float | None, high: float | None, spelling: str) -> str:
    return "-" if low is None else f"{low:{spelling}} to {high:{spelling}}"


def _mark(row: Record) -> str:
    return " " if row["sufficient"] else "*"


def _width() -> int:
    return min(shutil.get_terminal_size().columns, _WIDEST) if sys.stdout.isatty() else _WIDEST


def _print_table(
    districts: Sequence[Record], city: Record, columns: Columns, level: str = "district"
) -> None:
    """Rich's own table would take seconds over a city's thousands of districts."""
    if all(row[level].isdecimal() for row in districts):
        districts = sorted(districts, key=lambda row: len(row[level]))
    rows, whole = [*districts, city], "whole city" if level == "district" else f"all {level}s"
    labels = [[level, *(printable(row[level]) for row in districts), whole]]
    figures = [[header, *map(cell, rows)] for header, cell in columns.items()]
    widths = [max(map(cell_len, column)) for column in (*labels, *figures)]
    if any(row.get("name") not in (None, row[level]) for row in districts):
        names = ["name", *(printable(row["name"] or "") for row in districts), ""]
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


def print_file_rows(fields: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """One of the `fields` is `status`, whose counts follow on standard error."""
    from greenview.tables import spreadsheet_text

    def cell(value: object) -> object:
        if isinstance(value, float):
            return f"{value:.2f}"
        return spreadsheet_text(value) if isinstance(value, str) else value

    if isinstance(sys.stdout, io.TextIOWrapper):
        # Any file name must print, whatever the console's code page or the name's own encoding.
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(fields)
    counts: Counter[str] = Counter()
    for row in rows:
        writer.writerow(map(cell, row))
        sys.stdout.flush()
        counts[str(row[fields.index("status")])] += 1
    summary = ", ".join(f"{count:,} {status}" for status, count in counts.most_common())
    typer.echo(summary or "No files found.", err=True)
