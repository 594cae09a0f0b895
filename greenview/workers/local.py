"""Running a job on this machine, with no broker.

Decoding and the network release the GIL, so threads fill the cores, and need neither a fork nor
a `__main__` guard. On a large machine or a card, the Python between those calls would become the
limit, so further processes join in. They need only the job's id, as the database lists the work.
"""

import logging
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager

from greenview import environment
from greenview.db import jobs, work
from greenview.db.database import open_database
from greenview.db.jobs import Job
from greenview.db.work import Batch, Process
from greenview.errors import DatabaseUnavailableError
from greenview.settings import names_provider
from greenview.states import Stage
from greenview.tasks.context import Context, card_slots
from greenview.tasks.stages import run_batch
from greenview.workers.dispatch import open_stages, take_batches

log = logging.getLogger(__name__)

THREADS_PER_PROCESS = 6
# Each further process takes a second to start, and must have enough to do to earn it back.
_ROWS_PER_FURTHER_PROCESS = 500
# On a card it takes longer to start, and the rows take less time.
_ROWS_PER_FURTHER_CARD_PROCESS = 5000
_PROVIDER_THREADS = 2
_IDLE_S = 0.25
_RESEND_AFTER_S = 30.0
# Nobody wants a command to wait for ever. A cluster does wait, and `status` says why.
_GIVE_UP_AFTER_S = 600.0


class _WorkerThreads:
    """The threads of one process that work on one job."""

    def __init__(self, context: Context, job_id: int, threads: int) -> None:
        self._context = context
        self._job_id = job_id
        self._threads = threads
        self._changed = threading.Condition()
        self.failure: DatabaseUnavailableError | None = None

    @contextmanager
    def working(self, roles: Sequence[Sequence[Stage]]) -> Iterator[None]:
        """Run a thread for each role, which is the stages that it takes."""
        threads = [threading.Thread(target=self._work, args=(role,), daemon=True) for role in roles]
        for thread in threads:
            thread.start()
        try:
            yield
        finally:
            self._stop()
            for thread in threads:
                thread.join()

    def _stop(self) -> None:
        self._context.stopping.set()
        with self._changed:
            self._changed.notify_all()

    def _work(self, role: Sequence[Stage]) -> None:
        while not self._context.stopping.is_set():
            try:
                self._step(role)
            except DatabaseUnavailableError as error:
                self.failure = error
                self._stop()
            except Exception:
                log.exception("A batch crashed. Its rows will be tried again, one at a time.")

    def _step(self, role: Sequence[Stage]) -> None:
        batch = self._next_batch(role)
        if batch is not None:
            run_batch(self._context, batch)
        with self._changed:
            if batch is not None:
                self._changed.notify_all()
            elif not self._context.stopping.is_set():
                self._changed.wait(_IDLE_S)

    def _next_batch(self, role: Sequence[Stage]) -> Batch | None:
        with self._context.database.write() as connection:
            job = jobs.job_by_id(connection, self._job_id)
            if job is None or job.state != "running":
                self._stop()
                return None
            stages = open_stages(connection, job)
            if work.stages_with_work(connection, job.id) != {Stage.AGGREGATE}:
                # Whoever reads a running job's figures brings them up to date.
                role = [stage for stage in role if stage is not Stage.AGGREGATE]
            for stage in stages:
                if stage in role and (
                    batches := take_batches(
                        connection,
                        job,
                        stage,
                        count=1,
                        slots=self._threads,
                        resend_after_s=_RESEND_AFTER_S,
                    )
                ):
                    return batches[0]
        return None


def run_here(context: Context, job: Job, workers: int | None, on_tick: Callable[[], None]) -> None:
    """Work on a job until it is done, cancelled or paused. Ctrl-C leaves it ready to go on."""
    if context.device == "cpu":
        wanted = workers or environment.usable_cores()
        threads_each, rows_each = THREADS_PER_PROCESS, _ROWS_PER_FURTHER_PROCESS
    else:
        wanted = workers or card_slots(context.device)
        threads_each, rows_each = 1, _ROWS_PER_FURTHER_CARD_PROCESS
    with context.database.read() as connection:
        rows = sum(work.count_work(connection, job.id).values())
    count = min(-(-wanted // threads_each), 1 + rows // rows_each)
    threads, *further = (len(range(first, wanted, count)) for first in range(count))

    waits_on_network = names_provider(job.settings["source"])
    fetching = [Stage.LOCATE, Stage.FETCH]
    computing = [stage for stage in Stage if not (waits_on_network and stage in fetching)]
    roles = [computing] * threads + [fetching] * (_PROVIDER_THREADS * waits_on_network)

    pool = _WorkerThreads(context, job.id, threads)
    name = f"run-{os.getpid()}@{environment.host_name()}"
    with ExitStack() as stack:
        for its_threads in further:
            stack.enter_context(_further_process(job, context.device, its_threads, computing))
        stack.enter_context(pool.working(roles))
        stack.callback(_withdraw, context, name)
        _watch(context, job, Process(name, [work.local_run(job.id)], wanted), on_tick)
    if pool.failure:
        raise pool.failure


def _watch(context: Context, job: Job, me: Process, on_tick: Callable[[], None]) -> None:
    announced = 0.0
    revision, moved = job.revision, time.monotonic()
    while True:
        now = time.monotonic()
        if now - announced > work.HEARTBEAT_S:
            announced = now
            with context.database.write() as connection:
                work.announce(connection, me)
                work.free_expired_claims(connection)
        with context.database.read() as connection:
            latest = jobs.job_by_id(connection, job.id) or job
            holds = jobs.list_holds(connection, job.id)
            if holds and jobs.at_standstill(connection, job.id):
                return
        if latest.revision != revision:
            revision, moved = latest.revision, now
        if holds and now - moved > _GIVE_UP_AFTER_S:
            return
        on_tick()
        if context.stopping.wait(_IDLE_S):
            return


def _withdraw(context: Context, name: str) -> None:
    with context.database.write() as connection:
        work.withdraw(connection, name)


@contextmanager
def _further_process(
    job: Job, device: str, threads: int, stages: Sequence[Stage]
) -> Iterator[None]:
    command = [sys.executable, "-P", "-m", __name__, str(job.id), device, str(threads), *stages]
    # Leaving the block closes its input, which also happens if this process is killed.
    with subprocess.Popen(command, stdin=subprocess.PIPE):
        yield


def _run_further_process(job_id: str, device: str, threads: str, *stages: str) -> None:
    pool = _WorkerThreads(Context(open_database(), device), int(job_id), int(threads))
    with pool.working([[Stage(stage) for stage in stages]] * int(threads)):
        sys.stdin.read()


if __name__ == "__main__":
    # Ctrl-C reaches the whole process group, and the first process decides what it means.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    _run_further_process(*sys.argv[1:])
