"""The list of jobs, a job's status, and its progress bar."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.util import find_spec

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

from greenview.db import jobs as job_rows
from greenview.db.database import Database, open_database
from greenview.db.jobs import Job
from greenview.tasks.status import JobState, Status, condition, read_progress, read_status

_LINE_EVERY_S = 10.0
# Counting a large job's rows takes time, which should not come out of the job's own.
_REST_PER_SECOND_OF_COUNTING = 100


@dataclass(frozen=True, slots=True)
class JobListing:
    name: str
    state: JobState
    source: str
    runner: str
    created: datetime


def status(name: str) -> Status:
    """Say how far a job has come, and why it is not moving.

    Args:
        name: The job's name.

    Returns:
        The fields of `status --format json`. `state` is running, paused, stopped, cancelled, done,
        or failed if it ended without figures. `points`, `captures` and `images` count rows by
        their state, `seconds_left` is an estimate, `waiting` says what holds the job up or why it
        failed, and `problems` names unusable captures. `definition` is what the job counts as
        greenery, such as "green plants". `basis` and `season` are what its areas are figures of,
        and `basis_notes` say what those set aside.
    """
    with open_database().read() as connection:
        return read_status(connection, job_rows.get_job(connection, name))


def jobs() -> list[JobListing]:
    """List the database's jobs, oldest first.

    Returns:
        Each job's `name`, `state`, `source`, `runner` (local or cluster) and `created`, in UTC.
    """
    with open_database().read() as connection:
        return [
            JobListing(
                job.name,
                condition(connection, job)[0],
                job.settings["source"],
                job.runner,
                datetime.fromtimestamp(round(job.created_at), UTC),
            )
            for job in job_rows.list_jobs(connection)
        ]


@contextmanager
def showing_progress(database: Database, job: Job, *, shown: bool) -> Iterator[Callable[[], None]]:
    """Give a function to call often. It looks at the job when that is due."""
    console = Console(stderr=True, quiet=not shown, highlight=False, emoji=False)
    # In a notebook without ipywidgets, Rich would show a warning in place of the bar.
    live = console.is_terminal or (console.is_jupyter and find_spec("ipywidgets") is not None)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeRemainingColumn()
    bar = Progress(*columns, console=console, transient=True, auto_refresh=False, disable=not live)
    task = bar.add_task("")
    due = 0.0

    def tick() -> None:
        nonlocal due
        started = time.monotonic()
        if not shown or started < due:
            return
        with database.read() as connection:
            words, done, total = read_progress(connection, job)
        text = f"{job.name}: {words}"
        if live:
            bar.update(task, description=text, completed=done, total=total, refresh=True)
        else:
            console.print(text, markup=False, soft_wrap=True)
        rest_s = (time.monotonic() - started) * _REST_PER_SECOND_OF_COUNTING
        due = started + max(rest_s if live else _LINE_EVERY_S, 0.5)

    with bar:
        yield tick
