import json
import shutil
import threading
from pathlib import Path

import pytest
from sqlalchemy import select, text

import greenview
from greenview.db.database import open_database
from greenview.db.schema import work
from greenview.errors import InputError
from greenview.models.folder import open_model, seal_model
from tests.jobs import all_rows, cli, photo_street, write_boxes
from tests.servers import wait_until
from tests.standins.google import KEY, SECRET, GoogleStandIn
from tests.standins.s3 import S3StandIn
from tests.standins.world import World

BLOCK = (135.751, 35.031, 135.753, 35.0325)


@pytest.fixture
def google(monkeypatch):
    with GoogleStandIn() as standin:
        for name, value in standin.environment.items():
            monkeypatch.setenv(name, value)
        yield standin


@pytest.fixture
def survey():
    districts = write_boxes("block.geojson", {"block": BLOCK})
    return {
        "source": "google",
        "districts": districts,
        "have_google_licence": True,
        "max_images": 999,
    }


def other_model(folder):
    """The shipped network at another size, which changes its numbers and its hash."""
    shutil.copytree(open_model("default").path, folder)
    default = open_model("default")
    return seal_model(Path(folder), default.kind, 256, default.classes).path


def test_status_says_what_is_missing_and_the_commands_steer_a_job(cluster, undisturbed):
    said = cli("submit", "--name", "job", "--source", "photos").stderr
    assert "No coordinator is running" in said
    assert "No worker serves the fetch queue" in said
    cli("cancel", "job")
    assert json.loads(cli("jobs", "--format", "json").stdout)[0]["state"] == "cancelled"

    cluster.start("coordinator")
    cluster.worker("--queues", "fetch,cpu")
    greenview.resume("job")
    only_infer = ["No worker serves the infer queue. Start `greenview worker --queues infer`."]
    cluster.wait_for(lambda status: status.waiting == only_infer)
    assert "coordinator" in cli("health").stdout

    cluster.worker("--queues", "infer")
    cli("resume", "job", "--wait")
    assert json.loads(cli("status", "job", "--format", "json").stdout)["state"] == "done"
    assert all_rows("job") == undisturbed
    cli("delete", "job")
    assert greenview.jobs() == []


def test_a_small_job_does_not_wait_for_a_large_one(cluster, tmp_path):
    photo = (photo_street("small", 1) / "0000.jpg").read_bytes()
    Path("large").mkdir()
    for number in range(4000):
        Path(f"large/{number}.jpg").write_bytes(photo + str(number).encode())
    greenview.submit(name="large", source="large")
    cluster.start_all()
    cluster.wait_for(lambda status: "scored" in status.captures, "large")
    assert cluster.broker.client.llen("infer") <= 12

    photo_street("small", 2, first=1)
    greenview.submit(name="small", source="small", wait=True, progress=False)
    large = greenview.status("large")
    assert large.captures["pending"] > 0
    assert large.captures_per_s > 0
    assert large.seconds_left is not None


def test_a_folder_that_workers_cannot_see_pauses_the_job(cluster, undisturbed):
    greenview.submit(name="job", source="photos")
    Path("photos").rename("unmounted")
    cluster.start_all()
    status = cluster.wait_for_reason("are not visible on")
    assert (status.state, status.captures) == ("paused", {"pending": 26})

    Path("unmounted").rename("photos")
    greenview.resume("job", wait=True, progress=False)
    assert all_rows("job") == undisturbed


def test_a_job_brings_its_own_model_through_an_s3_store(
    cluster, local_rows, google, survey, monkeypatch
):
    survey["model"] = other_model("model")
    expected = local_rows(**survey)
    google.downloads.clear()
    with S3StandIn() as s3:
        for name, value in {**s3.environment, "GREENVIEW_STORE": s3.url}.items():
            monkeypatch.setenv(name, value)
        greenview.submit(name="job", **survey)
        shutil.rmtree("model")
        cluster.start_all()
        cluster.finish()
    assert all_rows("job") == expected
    assert set(google.downloads.values()) == {1}
    assert not Path("store").exists()


def test_two_jobs_in_two_worker_processes_pay_once(cluster, google, survey, monkeypatch):
    image = google._image

    def both_have_tried():
        with open_database().read() as connection:
            turned_away = select(work).where(work.c.stage == "fetch", work.c.waits > 0)
            return connection.execute(turned_away).first() or google.requests["image"] > 16

    def held_back(name, site):
        answering.wait()
        return image(name, site)

    answering = threading.Event()
    monkeypatch.setattr(google, "_image", held_back)
    google.world = World(BLOCK, spacing_m=80)
    for name in ("first", "second"):
        greenview.submit(name=name, model="colour", **survey)
    cluster.start_all()
    try:
        wait_until(both_have_tried, "a job to find the other's downloads under way")
    finally:
        answering.set()
    paid = sum(cluster.finish(name).requested for name in ("first", "second"))
    assert paid == google.requests["image"] == len(google.downloads) == 16
    assert all_rows("first") == all_rows("second")


def test_a_job_waits_for_a_store_that_cannot_be_written(cluster, local_rows, google, survey):
    expected = local_rows(**survey)
    google.requests.clear()
    # Permissions would not stop root; a file in the folder's place stops everyone.
    Path("store").write_text("in the way")
    greenview.submit(name="job", **survey)
    cluster.start_all()
    assert cluster.wait_for_reason("the image store").state == "running"
    assert google.requests["image"] == 0

    Path("store").unlink()
    cluster.finish()
    assert all_rows("job") == expected


def test_no_secret_leaves_a_refused_or_flaky_job(
    cluster, postgresql, postgresql_url, google, survey
):
    google.fault = "refused key"
    greenview.submit(name="job", **survey)
    cluster.start("coordinator")
    (message,) = wait_until(lambda: cluster.broker.client.lrange("fetch", 0, 0), "a message")
    cluster.worker()
    paused = cluster.wait_for(lambda status: status.state == "paused")
    assert set(paused.points) == {"pending"}
    dump = postgresql.dump(postgresql_url)

    google.fault, google.flakiness = None, 0.05
    done = greenview.resume("job", wait=True, progress=False)
    assert set(done.points) == {"scored"}
    seen = "".join(
        [message.decode(), repr(paused), dump, postgresql.dump(postgresql_url), cluster.logs()]
    )
    for secret in (KEY, SECRET, postgresql.password, cluster.broker.password):
        assert secret not in seen


def test_a_worker_with_other_weights_refuses_and_says_why(cluster, undisturbed):
    greenview.submit(name="job", source="photos")
    cluster.start_all(FAULT_WEIGHTS=str(other_model("model")))
    status = cluster.wait_for_reason("refuses this job: it has other weights")
    assert "scored" not in status.captures
    cluster.worker()
    cluster.finish()
    assert all_rows("job") == undisturbed


def test_a_worker_refuses_another_schema_version(cluster):
    greenview.submit(name="job", source=photo_street("photos", 1))
    cluster.worker()
    cluster.wait_for(lambda status: len(status.waiting) == 1)
    with open_database().write() as connection:
        connection.execute(text("UPDATE greenview_schema SET version_num = '9999'"))
    wait_until(lambda: "refuses all work" in cluster.logs(), "the running worker to notice")
    assert "schema version 9999" in cli("worker", status=1).stderr


def test_the_cluster_refuses_sqlite():
    with pytest.raises(InputError, match="needs PostgreSQL"):
        greenview.submit(name="job", source=photo_street("photos", 1))
    assert not Path("greenview-data").exists()


def test_asking_for_a_missing_gpu_is_an_error(cluster):
    assert "is not available" in cli("worker", "--device", "cuda:63", status=1).stderr
