"""Every job's figures, as `status` counts them, for Flower's pages and for Prometheus."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple, get_args

from prometheus_client.core import GaugeMetricFamily, Metric
from sqlalchemy import Connection

from greenview import environment
from greenview.db import jobs
from greenview.db.database import database_at
from greenview.db.jobs import Job
from greenview.errors import GreenviewError, InputError
from greenview.tasks.status import JobState, Progress, Status, read_progress, read_status

# Counting a large job's rows takes time, which should not come out of the job's own.
_REST_PER_SECOND_OF_COUNTING = 10


class Figures(NamedTuple):
    job: Job
    status: Status
    progress: Progress

    @property
    def counts(self) -> dict[str, dict[str, int]]:
        """By the kind of row, and then by state."""
        status = self.status
        kinds = {"points": status.points, "captures": status.captures, "images": status.images}
        return {kind: by_state for kind, by_state in (kinds | status.measures).items() if by_state}

    @property
    def has_problems(self) -> bool:
        return any(state in counts for counts in self.counts.values() for state in jobs.PROBLEMS)


class Overview(NamedTuple):
    """The jobs, unfinished ones and then the newest first, or why they cannot be read."""

    jobs: list[Figures]
    trouble: str | None = None


@contextmanager
def reading() -> Iterator[Connection]:
    """Flower neither creates nor migrates the schema, and runs on without a database."""
    database = database_at(environment.database_url())
    if database.embedded:
        raise InputError("Set GREENVIEW_DATABASE_URL to the cluster's PostgreSQL to see its jobs.")
    database.check_schema()
    with database.read() as connection:
        yield connection


class JobFigures:
    """Counts no more often for many viewers than for one, and counts an ended job once."""

    def __init__(self) -> None:
        self._turn = threading.Lock()
        self._latest = Overview([])
        self._due = 0.0

    def overview(self) -> Overview:
        with self._turn:
            if (started := time.monotonic()) >= self._due:
                try:
                    self._latest = Overview(self._count())
                except GreenviewError as error:
                    self._latest = Overview([], str(error))
                else:
                    spent_s = time.monotonic() - started
                    self._due = started + spent_s * _REST_PER_SECOND_OF_COUNTING
            return self._latest

    def _count(self) -> list[Figures]:
        ended = {each.job.id: each for each in self._latest.jobs if each.job.state == "done"}
        with reading() as connection:
            listed = jobs.list_jobs(connection)
            listed.sort(key=lambda job: (job.state != "running", -job.id))
            return [
                ended[job.id]
                if job.id in ended and ended[job.id].job == job
                else Figures(job, read_status(connection, job), read_progress(connection, job))
                for job in listed
            ]

    def collect(self) -> Iterator[Metric]:
        """Prometheus keeps the label `job` for itself, so a job's is `name`."""
        listed, trouble = self.overview()
        yield GaugeMetricFamily("greenview_database_up", "1 if jobs can be read", int(not trouble))

        def gauge(name: str, meaning: str, *labels: str) -> GaugeMetricFamily:
            return GaugeMetricFamily(f"greenview_job_{name}", meaning, labels=["name", *labels])

        state = gauge("state", "1 for the state that the job is in", "state")
        rows = gauge("rows", "Its points, captures and images by state", "kind", "state")
        share = gauge("progress_ratio", "The share of its steps that are done")
        rate = gauge("captures_per_second", "Its recent rate")
        left = gauge("seconds_left", "The estimate of the time that it still needs")
        waiting = gauge("waiting", "1 if something holds it up")
        requested = gauge("images_requested", "Its requests for a provider's images")
        for figures in listed:
            job, status, progress = figures
            for each in get_args(JobState):
                state.add_metric([job.name, each], int(each == status.state))
            for kind, by_state in figures.counts.items():
                for each, count in by_state.items():
                    rows.add_metric([job.name, kind, each], count)
            for family, value in (
                (share, progress.done / progress.total if progress.total else None),
                (rate, status.captures_per_s),
                (left, status.seconds_left),
                (waiting, int(job.state == "running" and bool(status.waiting))),
                (requested, status.requested),
            ):
                if value is not None:
                    family.add_metric([job.name], value)
        yield from (state, rows, share, rate, left, waiting, requested)
