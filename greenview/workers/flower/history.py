"""Keeping Flower's list of tasks true when a worker's last events never come."""

import time
from typing import Any

from celery import states

_FAILURES_KEPT = 2000


def tidy_history(state: Any, silence_s: float) -> None:
    """End the tasks that nobody is running, and keep the latest failures from being forgotten."""
    for name, worker in state.workers.items():
        if worker.active is not None and _unheard_s(worker) > silence_s:
            # Flower would go on showing what its last heartbeat said.
            worker.active = None
            state.metrics.worker_online.labels(name).set(0)
            state.metrics.worker_number_of_currently_executing_tasks.labels(name).set(0)
    tasks = list(state.tasks.values())
    for task in tasks:
        if task.state in (states.RECEIVED, states.STARTED) and (ending := _ending(task, silence_s)):
            event, reason = ending
            # With a time of receipt, the event would pass for a sign of life from the worker.
            sender = {"hostname": task.worker.hostname, "clock": task.clock, "local_received": None}
            fields = {"uuid": task.uuid, "result": reason, "exception": reason}
            state.event({"type": f"task-{event}", "timestamp": time.time(), **sender, **fields})
    # A full list drops the task that was looked up longest ago.
    for task in [task for task in tasks if task.state == states.FAILURE][-_FAILURES_KEPT:]:
        state.tasks[task.uuid]


def _unheard_s(worker: Any) -> float:
    """A worker that has said goodbye has no heartbeats."""
    return float(time.time() - max(worker.heartbeats, default=0))


def _ending(task: Any, silence_s: float) -> tuple[str, str] | None:
    worker = task.worker
    if task.state == states.STARTED and not worker.heartbeats:
        # It finishes the task, and a report that still comes takes this one's place.
        return "unknown", "Its worker was told to stop, and has not reported how it ended."
    if _unheard_s(worker) > silence_s:
        event = "failed" if task.state == states.STARTED else "skipped"
        return event, "Its worker stopped or fell silent. Rows that it left are sent again."
    if worker.active == 0 and worker.timestamp - task.timestamp > silence_s:
        return "unknown", "Its worker is idle, but the report of how it ended was lost."
    return None
