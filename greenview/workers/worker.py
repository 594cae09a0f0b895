"""A Celery worker: its queues, its pool of processes, and its sign of life."""

import logging
import os
import time
from collections.abc import Sequence
from contextlib import suppress

from celery import signals
from sqlalchemy.exc import ProgrammingError

from greenview import environment
from greenview.db import work
from greenview.db.database import Database
from greenview.db.work import Process
from greenview.errors import DatabaseUnavailableError, InputError, JobError
from greenview.states import QUEUES
from greenview.tasks.context import card_slots
from greenview.workers import celery_tasks
from greenview.workers.celery_app import make_app

log = logging.getLogger(__name__)


def run_worker(queues: Sequence[str] | None, device: str, concurrency: int | None) -> int:
    """Serve queues until told to stop, and give the exit status."""
    on_cpu = device == "cpu"
    queues = queues or (QUEUES if on_cpu else ["infer"])
    if unknown := sorted(set(queues) - set(QUEUES)):
        raise InputError(f'There is no queue "{unknown[0]}"; there are {", ".join(QUEUES)}.')
    # Fetching mostly waits, so it gets a slot beyond the cores.
    usual = environment.usable_cores() + ("fetch" in queues) if on_cpu else card_slots(device)
    slots = concurrency or usual

    app = make_app()
    # A spawned process is given the configuration, and nothing else.
    app.conf.update(include=[celery_tasks.__name__], greenview_device=device)
    if not on_cpu:
        # CUDA does not survive a fork.
        app.conf.worker_pool_start_method = "spawn"
    # Wrong settings are an error now, and not in every task.
    celery_tasks.runner_on(device)

    name = f"{'+'.join(queues)}-{os.getpid()}@{environment.host_name()}"
    heartbeat = _Heartbeat(Database(environment.database_url()), Process(name, list(queues), slots))
    signals.heartbeat_sent.connect(heartbeat.announce)
    signals.worker_shutdown.connect(heartbeat.withdraw)
    worker = app.Worker(
        hostname=name,
        queues=list(queues),
        concurrency=slots,
        pool="prefork" if hasattr(os, "fork") else "threads",
        loglevel="WARNING",
        without_gossip=True,
        without_mingle=True,
        quiet=True,
    )
    log.info("Worker %s serves %s with %d slots on %s.", name, ", ".join(queues), slots, device)
    worker.start()
    return int(worker.exitcode or 0)


class _Heartbeat:
    """Tells `status` that the worker lives, from Celery's heartbeat in the main process."""

    def __init__(self, database: Database, me: Process) -> None:
        self._database = database
        self._me = me
        self._due = 0.0

    def announce(self, **_: object) -> None:
        if time.monotonic() < self._due:
            return
        # Another schema may not have the table, and the log has the reason anyway.
        with suppress(DatabaseUnavailableError, ProgrammingError):
            self._check_schema()
            with self._database.write() as connection:
                work.announce(connection, self._me)
        self._due = time.monotonic() + work.HEARTBEAT_S

    def withdraw(self, **_: object) -> None:
        with suppress(DatabaseUnavailableError), self._database.write() as connection:
            work.withdraw(connection, self._me.name)

    def _check_schema(self) -> None:
        trouble = None
        try:
            self._database.check_schema()
        except JobError as error:
            trouble = f"The worker {self._me.name} refuses all work. {error}"
        if trouble and trouble != self._me.trouble:
            log.error("%s", trouble)
        self._me = self._me._replace(trouble=trouble)
