"""Cutting a job's ready rows into batches, for the coordinator and the local runner alike."""

import math
from itertools import batched

from sqlalchemy import Connection

from greenview.db import jobs, work
from greenview.db.jobs import Job
from greenview.db.work import Batch
from greenview.settings import names_provider
from greenview.states import QUEUE_OF, Stage

# Large enough to make a message and its transactions cheap, small enough to take about a second.
_BATCH_ROWS = {
    Stage.LOCATE: 256,
    Stage.FETCH: 256,
    Stage.DEDUPE: 512,
    Stage.INFER: 64,
    Stage.DEPTH: 32,
    Stage.PREFERENCE: 16,
    Stage.AGGREGATE: 1,
}
_DOWNLOAD_BATCH_ROWS = 64
_SMALLEST_BATCH_ROWS = 2
# The batches of these stages grow, up to so many times, while a job's pictures prove to be quick.
# Larger ones would save little more, and a killed worker's rows come back one at a time.
_MOST_GROWTH = {Stage.FETCH: 4, Stage.DEDUPE: 2, Stage.INFER: 8}


def open_stages(connection: Connection, job: Job) -> list[Stage]:
    """The stages that have rows and are not held, latest first so that started work gets done."""
    stages = work.stages_with_work(connection, job.id)
    if stages == {Stage.AGGREGATE}:
        work.hasten_aggregate(connection, job.id)
    stages -= jobs.held_stages(connection, job.id)
    return [stage for stage in reversed(Stage) if stage in stages]


def take_batches(
    connection: Connection, job: Job, stage: Stage, *, count: int, slots: int, resend_after_s: float
) -> list[Batch]:
    """Mark up to `count` batches as sent. The last rows to compute are spread over `slots`."""
    slots, usual = max(slots, 1), _BATCH_ROWS[Stage.INFER]
    per_s = job.pace / min(max(job.paced_at - job.started_at, 1), jobs.PACE_WINDOW_S) / slots
    size = _BATCH_ROWS[stage] * min(max(round(per_s / usual), 1), _MOST_GROWTH.get(stage, 1))
    computes = QUEUE_OF[stage] == "infer"
    if stage is Stage.FETCH and names_provider(job.settings["source"]):
        size = _DOWNLOAD_BATCH_ROWS
    elif stage is Stage.FETCH:
        computes = True  # The user's pictures may be frames to decode.
    spread = min(slots, 8) if computes else 1
    rows = work.ready(connection, job.id, stage, size * max(count, spread), resend_after_s)
    fresh = [subject for subject, tries in rows if not tries]
    # Half a second's work is not worth sharing out.
    least = max(_SMALLEST_BATCH_ROWS, min(int(per_s / 2), usual) if stage in _MOST_GROWTH else 0)
    size = min(size, max(least, math.ceil(len(fresh) / spread)))
    # A batch that crashed comes back row by row, so that only the culprit can run out of tries.
    groups = [*([subject] for subject, tries in rows if tries), *batched(fresh, size)][:count]
    work.mark_sent(connection, job.id, stage, [subject for group in groups for subject in group])
    return [Batch(job.id, stage, list(group)) for group in groups]
