"""The coordinator: keeps each queue short and full, taking turns between jobs.

It holds no state that matters, so it can be killed at any moment, and several can run at once.
"""

import logging
import os
import threading
import time
from collections import Counter
from contextlib import suppress
from itertools import count

import redis
from kombu.exceptions import OperationalError as BrokerError
from sqlalchemy import Connection

from greenview import environment
from greenview.db import jobs, work
from greenview.db.database import Database
from greenview.db.jobs import Job
from greenview.db.work import Process
from greenview.errors import DatabaseUnavailableError, JobError
from greenview.states import QUEUE_OF, QUEUES, Stage
from greenview.workers.celery_app import make_app, send
from greenview.workers.dispatch import open_stages, take_batches

log = logging.getLogger(__name__)

_TICK_S = 0.2
_SHORTEST_QUEUE = 12
_MESSAGES_PER_SLOT = 3
_BROKER_ERRORS = (redis.RedisError, BrokerError, OSError)


class Coordinator:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._app = make_app()
        self._redis = redis.Redis.from_url(
            environment.broker_url(), socket_timeout=10, socket_connect_timeout=5
        )
        self._lease_s = environment.lease_s()
        self._name = f"coordinator-{os.getpid()}@{environment.host_name()}"
        self._trouble: str | None = None
        self._announced = 0.0
        self._slots: Counter[str] = Counter()
        self._turns = count()
        self._last_turn: dict[tuple[int, Stage], int] = {}

    def run(self, stopping: threading.Event) -> None:
        log.info("The coordinator is running.")
        while not stopping.wait(_TICK_S):
            try:
                self.tick()
            except _BROKER_ERRORS as error:
                self._report(f"The coordinator cannot reach Redis: {error}")
            except (DatabaseUnavailableError, JobError) as error:
                self._report(str(error))
            else:
                self._report(None)
        with suppress(DatabaseUnavailableError), self._database.write() as connection:
            work.withdraw(connection, self._name)

    def tick(self) -> None:
        if time.monotonic() - self._announced > min(work.HEARTBEAT_S, self._lease_s / 5):
            self._announce_and_recover()
        with self._database.write() as connection:
            running = jobs.running_on_cluster(connection)
            waiting = [(job, stage) for job in running for stage in _due(connection, job)]
        self._last_turn = {
            (job.id, stage): self._last_turn.get((job.id, stage), -1) for job, stage in waiting
        }
        for queue in QUEUES:
            if its_own := [(job, stage) for job, stage in waiting if QUEUE_OF[stage] == queue]:
                self._fill(queue, its_own)

    def _announce_and_recover(self) -> None:
        self._database.check_schema()
        with self._database.write() as connection:
            me = Process(self._name, [work.COORDINATOR], 0, self._trouble)
            work.announce(connection, me)
            work.free_expired_claims(connection)
            live = work.live_processes(connection)
        self._slots = Counter(queue for worker in live for queue in [*worker.serves] * worker.slots)
        self._announced = time.monotonic()

    def _fill(self, queue: str, waiting: list[tuple[Job, Stage]]) -> None:
        length = self._redis.llen(queue)
        assert isinstance(length, int)
        room = max(_SHORTEST_QUEUE, _MESSAGES_PER_SLOT * self._slots[queue]) - length
        # An unclaimed row is probably lost if its queue is empty, and otherwise probably in it.
        resend_after_s = self._lease_s / (1 if length else 5)
        waiting.sort(key=lambda entry: self._last_turn[entry[0].id, entry[1]])
        while room > 0 and waiting:
            share = max(1, room // len(waiting))
            job, stage = waiting.pop(0)
            with self._database.write() as connection:
                batches = take_batches(
                    connection,
                    job,
                    stage,
                    count=share,
                    slots=self._slots[queue],
                    resend_after_s=resend_after_s,
                )
            for batch in batches:
                send(self._app, batch, job.name)
                self._last_turn[job.id, stage] = next(self._turns)
            room -= len(batches)
            if len(batches) == share:
                waiting.append((job, stage))

    def _report(self, trouble: str | None) -> None:
        if trouble != self._trouble:
            log.warning("%s", trouble or "The coordinator is working again.")
        self._trouble = trouble


def _due(connection: Connection, job: Job) -> list[Stage]:
    """The open stages, but no interim aggregation for a job that has not moved since the last."""
    stages = open_stages(connection, job)
    if (
        Stage.AGGREGATE in stages
        and jobs.summarised_revision(connection, job.id) >= job.revision
        and work.stages_with_work(connection, job.id) != {Stage.AGGREGATE}
    ):
        stages.remove(Stage.AGGREGATE)
    return stages
