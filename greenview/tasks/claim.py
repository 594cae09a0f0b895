"""A worker's hold on a batch of rows, and the one transaction that records what became of them."""

import logging
import threading
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property

from sqlalchemy import Connection

from greenview.db import captures, jobs, providers, scores, work
from greenview.db.database import Database
from greenview.db.jobs import Job
from greenview.db.work import Batch, Claimed
from greenview.errors import DatabaseUnavailableError
from greenview.settings import JobSettings
from greenview.states import OPTIONAL_STAGES, Rejection, Stage

log = logging.getLogger(__name__)


class StaleClaimError(Exception):
    """The rows were taken over or removed, so this worker's results must not be written."""


@dataclass
class Outcomes:
    """Where a claim's rows go. A row that is named nowhere is handed back, to be sent again."""

    finished: list[int] = field(default_factory=list)
    rejected: dict[int, Rejection] = field(default_factory=dict)
    advanced: dict[int, Stage] = field(default_factory=dict)
    # These wait before their next try: the given seconds, or else longer each time.
    postponed: dict[int, float | None] = field(default_factory=dict)

    @property
    def moved(self) -> set[int]:
        return {*self.finished, *self.rejected, *self.advanced}


class Claim:
    def __init__(
        self, database: Database, job: Job, stage: Stage, token: int, rows: list[Claimed]
    ) -> None:
        self.job = job
        self.stage = stage
        self.rows: Mapping[int, Claimed] = {row.subject: row for row in rows}
        self._database = database
        self.token = token
        self._batch = Batch(job.id, stage, list(self.rows))
        self.recorded = Outcomes()

    @classmethod
    def take(cls, database: Database, batch: Batch, lease_s: float) -> "Claim | None":
        """Claim what is left of a batch, if its job is still running that stage."""
        with database.write() as connection:
            job = jobs.job_by_id(connection, batch.job_id)
            if job is None or job.state != "running":
                return None
            if batch.stage in jobs.held_stages(connection, job.id):
                work.mark_unsent(connection, batch)
                return None
            token, rows = work.claim(connection, batch, lease_s)
        return cls(database, job, batch.stage, token, rows) if rows else None

    @cached_property
    def settings(self) -> JobSettings:
        return JobSettings.model_validate(self.job.settings)

    @contextmanager
    def renewed(self, lease_s: float) -> Iterator[None]:
        """Keep the claim for as long as the block runs, however slow it is."""
        done = threading.Event()

        def renew() -> None:
            while not done.wait(lease_s / 5):
                try:
                    with self._database.write() as connection:
                        work.renew(connection, self.token, lease_s)
                except DatabaseUnavailableError as error:
                    log.warning("Cannot renew a claim. %s", error)

        threading.Thread(target=renew, daemon=True).start()
        try:
            yield
        finally:
            done.set()

    @contextmanager
    def recording(self, outcomes: Outcomes) -> Iterator[Connection]:
        """End the claim. What the block writes is committed with the outcomes, or not at all."""
        with self._database.write() as connection:
            if len(work.end_claim(connection, self._batch, self.token)) < len(self.rows):
                raise StaleClaimError
            yield connection
            self._move_rows(connection, outcomes)
            if outcomes.moved and self.stage is not Stage.AGGREGATE:
                jobs.lift_lapsed_hold(connection, self.job.id, self.stage)
                ended = len(outcomes.finished) + len(outcomes.rejected)
                settles_captures = self.stage not in (Stage.LOCATE, *OPTIONAL_STAGES)
                jobs.note_progress(connection, self.job.id, ended if settles_captures else 0)
        self.recorded = outcomes

    def record(self, outcomes: Outcomes) -> None:
        with self.recording(outcomes):
            pass

    def abandon(self, error: str | None) -> None:
        """Hand back whatever is still held. With an error, the try counts."""
        with self._database.write() as connection:
            held = work.end_claim(connection, self._batch, self.token)
            if error is None:
                work.release(connection, self.job.id, self.stage, held)
            else:
                work.release_after_crash(connection, self.job.id, self.stage, held, error)

    def _move_rows(self, connection: Connection, outcomes: Outcomes) -> None:
        job_id, stage = self.job.id, self.stage
        if stage is Stage.LOCATE:
            providers.settle_points(connection, job_id, outcomes.rejected)
        elif stage in OPTIONAL_STAGES:
            scores.reject_measures(connection, stage, outcomes.rejected)
        else:
            captures.reject_captures(connection, outcomes.rejected)
        if stage in (Stage.DEDUPE, Stage.INFER):
            for optional in self.job.optional_stages:
                work.add_work(connection, job_id, optional, outcomes.finished)
        work.finish(connection, job_id, stage, [*outcomes.finished, *outcomes.rejected])

        for onward in set(outcomes.advanced.values()):
            going = [subject for subject, to in outcomes.advanced.items() if to is onward]
            work.advance(connection, job_id, stage, going, onward)

        waiting = defaultdict(list)
        for subject, wait_s in outcomes.postponed.items():
            waiting[wait_s, self.rows[subject].waits].append(subject)
        for (wait_s, waits), subjects in waiting.items():
            pause_s = jobs.back_off_s(waits) if wait_s is None else wait_s
            work.release(connection, job_id, stage, subjects, wait_s=pause_s)

        untouched = self.rows.keys() - outcomes.moved - outcomes.postponed.keys()
        work.release(connection, job_id, stage, untouched)
