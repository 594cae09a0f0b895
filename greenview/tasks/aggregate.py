"""The aggregate stage: decide which captures count, and store every figure made from them."""

import time

from greenview.db import jobs, measures, work
from greenview.states import Stage
from greenview.tasks.claim import Claim, Outcomes
from greenview.tasks.context import Context
from greenview.tasks.summary import summarise_job

# A running job's figures are renewed this often, or less if that would take over 5% of a core.
INTERIM_EVERY_S = 30.0
_REST_PER_SECOND_OF_WORK = 20


def aggregate(context: Context, claim: Claim) -> None:
    started = time.monotonic()
    with context.database.write() as connection:
        if work.stages_with_work(connection, claim.job.id) == {Stage.AGGREGATE}:
            # Batches that were in hand when a stage was added to the job did not know of it.
            measures.request_missing(connection, claim.job)
        last = work.stages_with_work(connection, claim.job.id) == {Stage.AGGREGATE}
        # Read after the check, so that the revision covers every row that was finished by then.
        job = jobs.job_by_id(connection, claim.job.id) or claim.job
        stale = jobs.summarised_revision(connection, job.id) < job.revision
    if stale:
        summarise_job(context.database, job)

    if last:
        with claim.recording(Outcomes(finished=[work.WHOLE_JOB])) as connection:
            jobs.finish_job(connection, job.id)
    else:
        rest_s = max(INTERIM_EVERY_S, (time.monotonic() - started) * _REST_PER_SECOND_OF_WORK)
        claim.record(Outcomes(postponed={work.WHOLE_JOB: rest_s}))
