"""One Celery task for each stage, and the outcome that it reports to Flower.

A spawned process, as on macOS, inherits nothing from the worker, and gets its tasks by importing
this module.
"""

import time
from collections import Counter
from functools import cache
from typing import Any

from celery import Task, shared_task
from celery.worker.request import Request

from greenview import environment
from greenview.db import jobs, work
from greenview.db.database import Database, database_at
from greenview.db.work import Batch
from greenview.errors import DatabaseUnavailableError, JobError, UnavailableError
from greenview.states import Stage
from greenview.tasks.context import Context
from greenview.tasks.stages import Ending, run_batch
from greenview.tasks.status import condition
from greenview.workers.celery_app import task_name

# Long enough to sit out a restart of PostgreSQL, so that finished work is not thrown away.
_DATABASE_PATIENCE_S = 60.0


class NoSuccessError(Exception):
    """Ends a task with an event, which is failed, retried or skipped, and the reason for it."""


_EXPECTED = (NoSuccessError, DatabaseUnavailableError, JobError)


class Runner:
    """What the tasks of one process share."""

    def __init__(self, device: str) -> None:
        database = database_at(environment.database_url())
        database.patience_s = _DATABASE_PATIENCE_S
        self.context = Context(database, device)
        self._checked = float("-inf")

    def run(self, batch: Batch) -> str:
        database = self.context.database
        # Someone may have migrated the database under a running worker.
        if time.monotonic() - self._checked > work.HEARTBEAT_S:
            database.check_schema()
            self._checked = time.monotonic()
        return _outcome(database, batch, run_batch(self.context, batch))


@cache
def runner_on(device: str) -> Runner:
    return Runner(device)


def _outcome(database: Database, batch: Batch, ending: Ending) -> str:
    """Say what a batch achieved, or raise why it achieved nothing."""
    outcomes, obstacle = ending
    if isinstance(obstacle, UnavailableError):
        raise NoSuccessError("retried", f"The job waits. {obstacle}")
    if obstacle:
        raise NoSuccessError("failed", f"The job is paused. {obstacle}")
    if not outcomes.moved and not outcomes.postponed:
        why = "Its job is not running this stage, or another task has taken its rows."
        raise NoSuccessError("skipped", why)
    if batch.stage is Stage.AGGREGATE:
        return _outcome_of_job(database, batch.job_id, final=bool(outcomes.moved))

    rejections = outcomes.rejected.values()
    counts = {
        "done": len(outcomes.finished) + len(outcomes.advanced),
        **Counter(rejection.state.value for rejection in rejections),
        "to try again": len(outcomes.postponed),
    }
    words = ", ".join(f"{count} {what}" for what, count in counts.items() if count)
    if problems := [reason for state, reason in rejections if state in jobs.PROBLEMS]:
        words += f". For example, {problems[0]}"
    if len(problems) == len(outcomes.moved):
        raise NoSuccessError("failed" if problems else "retried", words)
    return words


def _outcome_of_job(database: Database, job_id: int, *, final: bool) -> str:
    with database.read() as connection:
        if job := jobs.job_by_id(connection, job_id):
            state, reasons = condition(connection, job)
            if state == "failed":
                raise NoSuccessError("failed", " ".join(reasons))
        if not (final or jobs.has_scored(connection, job_id)):
            raise NoSuccessError("skipped", "Its job has no figures yet.")
    return "final figures" if final else "figures so far"


class ReportingRequest(Request):  # type: ignore[misc]
    """Sends the event for a task that raised, with the reason where Flower's list shows it."""

    def on_failure(
        self, exc_info: Any, send_failed_event: bool = True, return_ok: bool = False
    ) -> None:
        super().on_failure(exc_info, send_failed_event=False, return_ok=return_ok)
        # Celery would name the wrapper in which its pool hands over the error.
        error = getattr(exc_info.exception, "exc", exc_info.exception)
        if isinstance(error, NoSuccessError):
            event, reason = error.args
            self.send_event(f"task-{event}", result=reason, exception=reason)
        elif send_failed_event:
            reason = f"{type(error).__name__}: {error}"
            trace = None if isinstance(error, _EXPECTED) else exc_info.traceback
            self.send_event("task-failed", result=reason, exception=reason, traceback=trace)


def _run_stage(task: Task, job_id: int, subjects: list[int]) -> str:
    return runner_on(task.app.conf.greenview_device).run(Batch(job_id, task.stage, subjects))


for _stage in Stage:
    shared_task(
        name=task_name(_stage), stage=_stage, bind=True, throws=_EXPECTED, Request=ReportingRequest
    )(_run_stage)
