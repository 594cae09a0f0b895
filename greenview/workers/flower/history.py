"""Keeping Flower's list of tasks true when a task's last event never comes."""

import time
from typing import Any

from celery import states

_FAILURES_KEPT = 2000


def tidy_history(state: Any, lease_s: float) -> None:
    """End the tasks that nobody is running, and keep the latest failures from being forgotten."""
    tasks = list(state.tasks.values())
    for task in tasks:
        if task.state in (states.RECEIVED, states.STARTED) and (ending := _ending(task, lease_s)):
            event, reason = ending
            # With a time of receipt, the event would pass for a sign of life from the worker.
            sender = {"hostname": task.worker.hostname, "clock": task.clock, "local_received": None}
            fields = {"uuid": task.uuid, "result": reason, "exception": reason}
            state.event({"type": f"task-{event}", "timestamp": time.time(), **sender, **fields})
    # A full list drops the task that was looked up longest ago.
    for task in [task for task in tasks if task.state == states.FAILURE][-_FAILURES_KEPT:]:
        state.tasks[task.uuid]


def _ending(task: Any, lease_s: float) -> tuple[str, str] | None:
    worker = task.worker
    # A worker that says goodbye has no heartbeats.
    if time.time() - max(worker.heartbeats, default=task.local_received) > lease_s:
        event = "failed" if task.state == states.STARTED else "skipped"
        return event, "Its worker stopped or fell silent. Rows that it left are sent again."
    if worker.active == 0 and worker.timestamp - task.timestamp > lease_s:
        return "unknown", "Its worker is idle, but the report of how it ended was lost."
    return None
