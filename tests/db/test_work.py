"""The list of work under every order of claims, crashes, repeats and stale writers."""

import random
from collections import Counter
from dataclasses import replace

import pytest

from greenview.db import jobs, work
from greenview.db.database import open_database
from greenview.db.work import Batch
from greenview.states import Stage
from greenview.tasks.claim import Claim, Outcomes, StaleClaimError
from greenview.workers.dispatch import take_batches

pytestmark = pytest.mark.usefixtures("either_database")
EXPIRED, LONG = -1.0, 9999.0


@pytest.fixture
def database(either_database):
    return open_database(create=True)


def add_job(database, subjects, name="job"):
    values = {"runner": "cluster", "method": 1, "model_hash": "", "settings": {"source": "."}}
    values |= {"input_hashes": {}, "notes": [], "model_files": {}}
    with database.write() as connection:
        job = jobs.add_job(connection, name, values)
        work.add_work(connection, job.id, Stage.INFER, subjects)
    return job


def send(database, job, resend_after_s=-1.0):
    with database.write() as connection:
        work.free_expired_claims(connection)
        return take_batches(
            connection, job, Stage.INFER, count=99, slots=4, resend_after_s=resend_after_s
        )


@pytest.mark.parametrize("seed", range(4))
def test_every_row_is_recorded_exactly_once(database, seed):
    chance = random.Random(seed)
    job = add_job(database, range(1, 25))
    messages, held, recorded = [], [], Counter()
    while len(recorded) < 24:
        action = chance.choice(["send", "claim", "claim", "record", "record", "hand back"])
        if action == "send":
            messages = (messages + send(database, job))[-12:]
        elif action == "claim" and messages:
            claim = Claim.take(database, chance.choice(messages), chance.choice([EXPIRED, LONG]))
            held += filter(None, [claim])
        elif action != "claim" and held:
            claim = held.pop(chance.randrange(len(held)))
            done = [row for row in claim.rows if action == "record" and chance.random() < 0.8]
            try:
                claim.record(Outcomes(finished=done))
            except StaleClaimError:
                continue
            recorded.update(done)
    assert set(recorded.values()) == {1}
    with database.read() as connection:
        assert work.stages_with_work(connection, job.id) == set()


def test_a_stale_claim_writes_nothing(database):
    job = add_job(database, [1, 2])
    stale = Claim.take(database, Batch(job.id, Stage.INFER, [1, 2]), EXPIRED)
    send(database, job)
    with pytest.raises(StaleClaimError), stale.recording(Outcomes(finished=[1, 2])) as connection:
        jobs.change_job(connection, job.id, billed=7)
    with database.read() as connection:
        assert jobs.job_by_id(connection, job.id).billed == 0
        assert work.count_work(connection, job.id)[Stage.INFER] == 2


def test_a_crashed_batch_comes_back_row_by_row_and_only_claims_count_as_tries(database):
    job = add_job(database, range(1, 13))
    for _ in range(5):
        batches = send(database, job)
    assert [len(batch.subjects) for batch in batches] == [3, 3, 3, 3]
    assert send(database, job, resend_after_s=LONG) == []

    crashed = Claim.take(database, batches[0], EXPIRED)
    assert {row.tries for row in crashed.rows.values()} == {0}
    assert [batch.subjects for batch in send(database, job, LONG)] == [[1], [2], [3]]
    assert Claim.take(database, batches[0], LONG) is None


@pytest.mark.parametrize(
    ("per_s", "rows", "sizes"),
    [(0, 600, {64, 24}), (4000, 4096, {512}), (4000, 600, {150}), (4000, 64, {64}), (8, 64, {16})],
)
def test_batches_grow_with_a_jobs_pace_and_its_last_rows_are_shared(database, per_s, rows, sizes):
    job = add_job(database, range(1, rows + 1))
    job = replace(job, pace=10 * per_s, paced_at=job.started_at + 10)
    assert {len(batch.subjects) for batch in send(database, job)} == sizes


def test_a_wait_never_ends_a_pause(database):
    job = add_job(database, [1])
    with database.write() as connection:
        jobs.pause(connection, job.id, Stage.INFER, "refused")
        jobs.delay(connection, job.id, Stage.INFER, "busy", EXPIRED)
        jobs.lift_lapsed_hold(connection, job.id, Stage.INFER)
        assert jobs.list_holds(connection, job.id) == [(Stage.INFER, "refused", None)]
    assert Claim.take(database, Batch(job.id, Stage.INFER, [1]), LONG) is None
