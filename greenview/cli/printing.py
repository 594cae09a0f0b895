"""Jobs, their status and estimates, laid out for people."""

from collections.abc import Iterable, Sequence
from datetime import timedelta
from typing import TYPE_CHECKING

from rich.console import Console
from rich.table import Table
from rich.text import Text

from greenview.states import State

if TYPE_CHECKING:
    from greenview.api.estimate import Estimate
    from greenview.api.status import JobListing, Status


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
