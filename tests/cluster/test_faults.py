"""After each fault the job finishes without help, with the rows of an undisturbed local run."""

import os
import signal
import time
from pathlib import Path

import psutil
import pytest
from sqlalchemy import func, select

import greenview
from greenview import environment
from greenview.db.database import open_database
from greenview.db.schema import claims, jobs, work
from greenview.db.work import Batch
from greenview.states import Stage
from greenview.workers.celery_app import make_app, send
from tests.jobs import EAST, NORTH, all_rows, by, rows
from tests.photos import save_photo, street_photo
from tests.processes import Gate
from tests.servers import PostgreSQL, wait_until


@pytest.fixture
def gate(tmp_path):
    return Gate(tmp_path)


def submit():
    greenview.submit(name="job", source="photos")


def scalars(query):
    with open_database().read() as connection:
        return connection.scalars(query).all()


def test_a_killed_worker_is_taken_over(cluster, undisturbed, gate):
    submit()
    _, worker = cluster.start_all(**gate.environment)
    gate.wait_for_scorer()
    cluster.kill(worker)
    cluster.worker()
    cluster.finish()
    assert all_rows("job") == undisturbed


def test_a_killed_pool_child_is_replaced(cluster, undisturbed, gate):
    submit()
    _, worker = cluster.start_all(**gate.environment)
    child = gate.wait_for_scorer()
    assert child != worker.pid
    os.kill(child, signal.SIGKILL)
    gate.open()
    cluster.finish()
    assert all_rows("job") == undisturbed


def test_a_worker_whose_processes_are_spawned_does_the_work(cluster, undisturbed):
    submit()
    cluster.start("coordinator")
    worker = cluster.worker("--concurrency", "1", FAULT_SPAWN="1")
    cluster.wait_for(lambda status: status.state == "done" or "NotRegistered" in cluster.logs())
    children = psutil.Process(worker.pid).children()
    assert any("spawn_main" in " ".join(child.cmdline()) for child in children)
    assert "Traceback" not in cluster.logs()
    assert all_rows("job") == undisturbed


def test_a_slow_live_task_keeps_its_rows(cluster, undisturbed, gate):
    submit()
    cluster.start_all(**gate.environment)
    gate.wait_for_scorer()
    held = set(scalars(select(claims.c.token).where(claims.c.stage == "infer")))
    time.sleep(2.5 * environment.lease_s())
    assert held <= set(scalars(select(work.c.token)))
    assert scalars(select(func.max(work.c.tries))) == [1]
    gate.open()
    cluster.finish()
    assert all_rows("job") == undisturbed


def test_a_frozen_worker_that_wakes_up_writes_nothing(cluster, undisturbed, gate):
    submit()
    _, frozen = cluster.start_all(**gate.environment)
    gate.wait_for_scorer()
    os.killpg(frozen.pid, signal.SIGSTOP)
    cluster.worker()
    cluster.finish()
    revision = scalars(select(jobs.c.revision))
    gate.open()
    os.killpg(frozen.pid, signal.SIGCONT)
    frozen.terminate()
    frozen.wait(60)
    assert scalars(select(jobs.c.revision)) == revision
    assert all_rows("job") == undisturbed


def test_a_killed_coordinator_is_succeeded(cluster, undisturbed, gate):
    submit()
    first, _ = cluster.start_all(**gate.environment)
    gate.wait_for_scorer()
    cluster.kill(first)
    gate.open()
    cluster.start("coordinator")
    cluster.finish()
    assert all_rows("job") == undisturbed


@pytest.mark.parametrize("fault", ["emptied", "restarted"])
def test_redis_loses_its_messages(cluster, undisturbed, fault):
    submit()
    cluster.start("coordinator")
    cluster.worker("--queues", "fetch,cpu")
    wait_until(lambda: cluster.broker.client.llen("infer"), "messages to lose")
    if fault == "emptied":
        cluster.broker.client.flushall()
    else:
        cluster.broker.restart(down_s=2)
    # Aggregation is left to the first worker, which must have found its way back.
    cluster.worker("--queues", "infer")
    cluster.finish()
    assert all_rows("job") == undisturbed
    assert cluster.broker.password not in cluster.logs()


def test_a_channel_closes_after_redis_and_its_connection_are_gone(cluster):
    """Celery does so after some restarts of Redis, and an error there ends the worker."""
    app = make_app()
    send(app, Batch(1, Stage.INFER, [1]), "job")
    connection = app.connection()
    channel = connection.default_channel
    assert channel.basic_get("infer")
    cluster.broker.stop()
    connection.transport.client = None
    channel.close()
    assert channel.closed


def test_postgresql_restarts(cluster, undisturbed, gate, monkeypatch):
    with PostgreSQL() as server:
        monkeypatch.setenv("GREENVIEW_DATABASE_URL", server.new_database())
        submit()
        cluster.start_all(**gate.environment)
        gate.wait_for_scorer()
        server.stop()
        gate.open()
        wait_until(lambda: "Cannot use the database" in cluster.logs(), "a complaint")
        server.start()
        cluster.finish()
        assert all_rows("job") == undisturbed
        assert server.password not in cluster.logs()


def test_two_coordinators_send_every_message_twice(cluster, undisturbed):
    cluster.start_all(FAULT_TWICE="1")
    cluster.start("coordinator", FAULT_TWICE="1")
    wait_until(lambda: cluster.logs().count("coordinator is running") == 2, "both coordinators")
    submit()
    cluster.finish()
    assert all_rows("job") == undisturbed
    assert "Traceback" not in cluster.logs()


def test_a_picture_that_crashes_every_worker_fails_alone(cluster, undisturbed):
    poison = save_photo(Path("photos/0005 poison.jpg"), street_photo(777), NORTH, EAST + 0.01)
    poison.write_bytes(poison.read_bytes() + b"poison")
    submit()
    cluster.start_all(FAULT_POISON="poison")
    cluster.finish()

    found = by("capture", rows("job", "capture_gvi"))
    failed = found.pop(poison.name)
    assert (failed["status"], failed["gvi"]) == ("failed", None)
    assert "the process working on it stopped" in failed["reason"]
    assert list(found.values()) == undisturbed["capture_gvi"]
    assert rows("job", "district_gvi") == undisturbed["district_gvi"]
