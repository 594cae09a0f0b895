"""A Celery worker: one task per stage, each a few lines around `run_batch`."""

import logging
import os
import time
from collections.abc import Sequence
from contextlib import suppress

from celery import Celery, signals
from sqlalchemy.exc import ProgrammingError

from greenview import environment
from greenview.db import work
from greenview.db.database import Database
from greenview.db.work import Batch, Process
from greenview.errors import DatabaseUnavailableError, InputError, JobError
from greenview.models.folder import open_model
from greenview.states import QUEUES, Stage
from greenview.tasks.context import GPU_THREADS, Context
from greenview.tasks.stages import run_batch
from greenview.workers.celery_app import make_app, task_name

log = logging.getLogger(__name__)

# Long enough to sit out a restart of PostgreSQL, so that finished work is not thrown away.
_DATABASE_PATIENCE_S = 60.0


def run_worker(
    database: Database, queues: Sequence[str] | None, device: str, concurrency: int | None
) -> int:
    """Serve queues until told to stop, and give the exit status."""
    on_cpu = device == "cpu"
    queues = queues or (QUEUES if on_cpu else ["infer"])
    if unknown := sorted(set(queues) - set(QUEUES)):
        raise InputError(f'There is no queue "{unknown[0]}"; there are {", ".join(QUEUES)}.')
    # Fetching mostly waits, so it gets a slot beyond the cores.
    slots = concurrency or (
        environment.usable_cores() + ("fetch" in queues) if on_cpu else GPU_THREADS
    )

    app = make_app()
    context = Context(database, device)
    database.patience_s = _DATABASE_PATIENCE_S
    if not on_cpu:
        context.load_model(open_model("default"))
    guard = _SchemaGuard(database)
    for stage in Stage:
        _add_task(app, stage, context, guard)

    name = f"{'+'.join(queues)}-{os.getpid()}@{environment.host_name()}"
    heartbeat = _Heartbeat(Database(environment.database_url()), Process(name, list(queues), slots))
    signals.heartbeat_sent.connect(heartbeat.announce)
    signals.worker_shutdown.connect(heartbeat.withdraw)
    worker = app.Worker(
        hostname=name,
        queues=list(queues),
        concurrency=slots,
        # A card is shared by the threads of one process, so CUDA never meets a fork.
        pool="prefork" if on_cpu and hasattr(os, "fork") else "threads",
        loglevel="WARNING",
        without_gossip=True,
        without_mingle=True,
        quiet=True,
    )
    log.info("Worker %s serves %s with %d slots on %s.", name, ", ".join(queues), slots, device)
    worker.start()
    return int(worker.exitcode or 0)


class _SchemaGuard:
    """Refuses work once someone has migrated the database under a running worker."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._checked = float("-inf")

    def check(self) -> None:
        if time.monotonic() - self._checked > work.HEARTBEAT_S:
            self._database.check_schema()
            self._checked = time.monotonic()


def _add_task(app: Celery, stage: Stage, context: Context, guard: _SchemaGuard) -> None:
    def task(job_id: int, subjects: list[int]) -> None:
        guard.check()
        run_batch(context, Batch(job_id, stage, subjects))

    app.task(name=task_name(stage), throws=(DatabaseUnavailableError, JobError))(task)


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
