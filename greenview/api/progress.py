"""A job's progress on standard error: a bar on a terminal or in a notebook, else a few lines."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.markup import escape
from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

from greenview.db import jobs, progress, work
from greenview.db.database import Database
from greenview.db.jobs import Job
from greenview.states import MEASURES, Stage

_LINE_EVERY_S = 10.0
# Counting a large job's rows takes time, which should not come out of the job's own.
_REST_PER_SECOND_OF_COUNTING = 100


@contextmanager
def showing_progress(database: Database, job: Job, *, shown: bool) -> Iterator[Callable[[], None]]:
    """Give a function to call often. It looks at the job when that is due."""
    console = Console(stderr=True, quiet=not shown, highlight=False)
    live = console.is_terminal or console.is_jupyter
    columns = TextColumn("{task.description}"), BarColumn(), TimeRemainingColumn()
    bar = Progress(*columns, console=console, transient=True, auto_refresh=False, disable=not live)
    task = bar.add_task("")
    due = 0.0

    def tick() -> None:
        nonlocal due
        started = time.monotonic()
        if not shown or started < due:
            return
        text, done, total = _count(database, job)
        if live:
            bar.update(task, description=escape(text), completed=done, total=total, refresh=True)
        else:
            console.print(text, markup=False, soft_wrap=True)
        rest_s = (time.monotonic() - started) * _REST_PER_SECOND_OF_COUNTING
        due = started + max(rest_s if live else _LINE_EVERY_S, 0.5)

    with bar:
        yield tick


def _count(database: Database, job: Job) -> tuple[str, int, int]:
    with database.read() as connection:
        left = work.count_work(connection, job.id)
        points = progress.total_of_stage(connection, job.id, Stage.LOCATE)
        captures = progress.total_of_stage(connection, job.id, Stage.FETCH)
        waits = bool(jobs.held_stages(connection, job.id))
    located = points - left.pop(Stage.LOCATE)
    del left[Stage.AGGREGATE]
    to_measure = {stage: left.pop(stage) for stage in MEASURES}
    finished = captures - sum(left.values())
    parts = [f"{located:,} of {points:,} points"] if points else []
    parts.append(f"{finished:,} of {captures:,} captures")
    parts += [f"{stage} left for {count:,}" for stage, count in to_measure.items() if count]
    parts += ["waiting"] * waits
    done = located + finished + sum(finished - to_measure[stage] for stage in job.optional_stages)
    total = points + captures * (1 + len(job.optional_stages))
    return f"{job.name}: {', '.join(parts)}", done, total
