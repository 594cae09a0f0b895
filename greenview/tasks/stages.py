"""Running one stage on one batch: the same call in a local run and in a Celery task."""

import logging
import threading
from collections.abc import Callable
from contextlib import nullcontext
from typing import NamedTuple

from greenview.db import jobs
from greenview.db.work import Batch
from greenview.errors import (
    BlockedError,
    DatabaseUnavailableError,
    GreenviewError,
    UnavailableError,
)
from greenview.states import QUEUE_OF, Rejection, Stage, State
from greenview.tasks.aggregate import aggregate
from greenview.tasks.claim import Claim, Outcomes, StaleClaimError
from greenview.tasks.context import Context, check_method
from greenview.tasks.dedupe import dedupe
from greenview.tasks.fetch_files import fetch_files
from greenview.tasks.fetch_provider import download, locate
from greenview.tasks.infer import infer
from greenview.tasks.measure import measure

log = logging.getLogger(__name__)

MAX_TRIES = 4

# Rows of a crashed batch come back alone. Taking one at a time in each process keeps a picture
# that crashes the process from using up the tries of the rows beside it.
_one_suspect = threading.Lock()


def fetch(context: Context, claim: Claim) -> None:
    (download if claim.settings.provider else fetch_files)(context, claim)


STAGES: dict[Stage, Callable[[Context, Claim], None]] = {
    Stage.LOCATE: locate,
    Stage.FETCH: fetch,
    Stage.DEDUPE: dedupe,
    Stage.INFER: infer,
    Stage.DEPTH: measure,
    Stage.PREFERENCE: measure,
    Stage.AGGREGATE: aggregate,
}


class Ending(NamedTuple):
    """What a batch recorded, and the error for which its stage is now held."""

    outcomes: Outcomes
    obstacle: GreenviewError | None = None


def run_batch(context: Context, batch: Batch) -> Ending:
    """Claim a batch's rows, run their stage and record the outcomes. Safe to repeat."""
    alone = len(batch.subjects) == 1 and QUEUE_OF[batch.stage] == "infer"
    with _one_suspect if alone else nullcontext():
        claim = Claim.take(context.database, batch, context.lease_s)
        if claim is None:
            return Ending(Outcomes())
        with claim.renewed(context.lease_s):
            obstacle = _run_claim(context, claim)
        return Ending(claim.recorded, obstacle)


def _run_claim(context: Context, claim: Claim) -> GreenviewError | None:
    try:
        if any(row.tries >= MAX_TRIES for row in claim.rows.values()):
            _give_up(claim)
        else:
            check_method(claim.job)
            STAGES[claim.stage](context, claim)
    except StaleClaimError:
        claim.abandon(None)
    except DatabaseUnavailableError:
        claim.abandon(None)
        raise
    except GreenviewError as error:
        log.warning('Job "%s" waits to %s. %s', claim.job.name, claim.stage, error)
        with context.database.write() as connection:
            if isinstance(error, UnavailableError):
                jobs.delay(connection, claim.job.id, claim.stage, str(error), error.retry_after_s)
            else:
                jobs.pause(connection, claim.job.id, claim.stage, str(error))
        claim.abandon(None)
        return error
    except Exception as error:
        # A bug. It counts as a try, so that its row ends as failed and the job goes on.
        claim.abandon(f"{type(error).__name__}: {error}"[:300])
        raise
    return None


def _give_up(claim: Claim) -> None:
    reasons = {
        row.subject: f"{claim.stage} failed {row.tries} times; last, {row.error}"
        for row in claim.rows.values()
    }
    if claim.stage is Stage.AGGREGATE:
        raise BlockedError(*reasons.values())
    claim.record(
        Outcomes(rejected={key: Rejection(State.FAILED, why) for key, why in reasons.items()})
    )
