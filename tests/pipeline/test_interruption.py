import signal
from pathlib import Path

import pytest
from sqlalchemy import func, select

import greenview
from greenview.db.database import open_database
from greenview.db.schema import work
from greenview.errors import JobError
from greenview.sources.folder import Folder
from greenview.tasks.stages import MAX_TRIES
from greenview.workers import local
from tests.jobs import all_rows, by, cli, photo_street, rows, run
from tests.processes import Gate, Processes
from tests.servers import wait_until
from tests.videos import gps5, save_video, street

RUN = ("run", "--name", "job", "--source", "photos")


@pytest.fixture
def undisturbed(monkeypatch, tmp_path):
    photo_street("photos", 20)
    with monkeypatch.context() as elsewhere:
        elsewhere.setenv("GREENVIEW_DATABASE_URL", f"sqlite:///{tmp_path}/undisturbed.db")
        run(source="photos")
        return all_rows("job")


def test_a_killed_run_goes_on(undisturbed, tmp_path):
    gate = Gate(tmp_path)
    with Processes(tmp_path) as processes:
        # With this lease the test would hang, if the next run waited for the dead one's claims.
        processes.start(*RUN, GREENVIEW_LEASE_SECONDS="9999", **gate.environment)
        gate.wait_for_scorer()
        assert greenview.status("job").state == "running"
        assert {row["status"] for row in rows("job", "capture_gvi")} == {"pending"}
    assert "scored 20 20" in " ".join(cli(*RUN).stderr.split())
    assert all_rows("job") == undisturbed


def test_a_killed_run_of_a_video_goes_on(monkeypatch, tmp_path):
    save_video("ride.mp4", picture=street, gps=gps5)
    with monkeypatch.context() as elsewhere:
        elsewhere.setenv("GREENVIEW_DATABASE_URL", f"sqlite:///{tmp_path}/undisturbed.db")
        elsewhere.setenv("GREENVIEW_STORE", str(tmp_path / "undisturbed"))
        assert run(source="ride.mp4").captures == {"scored": 4}
        undisturbed = all_rows("job")
    gate, command = Gate(tmp_path), (*RUN[:-1], "ride.mp4")
    with Processes(tmp_path) as processes:
        processes.start(*command, **gate.environment)
        gate.wait_for_scorer()
        assert {row["status"] for row in rows("job", "capture_gvi")} == {"pending"}
    cli(*command)
    assert all_rows("job") == undisturbed


def test_ctrl_c_hands_its_rows_back_and_says_how_to_go_on(undisturbed, tmp_path):
    photo_street("photos", 130, first=20)
    gate = Gate(tmp_path)
    with Processes(tmp_path) as processes:
        process = processes.start(*RUN, "--workers", "1", **gate.environment)
        gate.wait_for_scorer()
        process.send_signal(signal.SIGINT)
        wait_until(lambda: greenview.status("job").state == "stopped", "the run to stop")
        gate.open()
        assert process.wait(60) == 130
        assert "greenview resume job" in processes.logs()
        assert "Traceback" not in processes.logs()
    with open_database().read() as connection:
        assert connection.scalar(select(func.max(work.c.tries))) == 0
    assert greenview.status("job").captures["pending"] > 0
    assert greenview.resume("job", progress=False).captures == {"scored": 150}


def test_cancel_stops_a_run_from_elsewhere(undisturbed, tmp_path):
    gate = Gate(tmp_path)
    with Processes(tmp_path) as processes:
        process = processes.start(*RUN, **gate.environment)
        gate.wait_for_scorer()
        greenview.cancel("job")
        gate.open()
        assert process.wait(60) == 1
        assert 'The job "job" is cancelled' in processes.logs()
    greenview.resume("job", progress=False)
    assert all_rows("job") == undisturbed
    with pytest.raises(JobError, match="already done"):
        greenview.cancel("job")


def test_a_bug_fails_only_its_own_picture_and_retry_takes_it_up(undisturbed, monkeypatch):
    original = Folder.read

    def read(photos, locator, stamp):
        if locator == "0007.jpg":
            raise ZeroDivisionError("a bug")
        return original(photos, locator, stamp)

    with monkeypatch.context() as bug:
        bug.setattr(Folder, "read", read)
        assert run(source="photos").captures == {"scored": 19, "failed": 1}
    reason = by("capture", rows("job", "capture_gvi"))["0007.jpg"]["reason"]
    assert f"{MAX_TRIES} times; last, ZeroDivisionError: a bug" in reason

    greenview.retry("job", progress=False)
    assert all_rows("job") == undisturbed


def test_further_processes_share_a_large_machine(undisturbed, monkeypatch):
    monkeypatch.setattr(local, "THREADS_PER_PROCESS", 1)
    monkeypatch.setattr(local, "_ROWS_PER_FURTHER_PROCESS", 1)
    # This process leaves every row alone, so all that gets done is the others' work.
    monkeypatch.setattr(local, "take_batches", lambda *_, **__: [])
    assert run(source="photos", workers=3).state == "done"
    assert all_rows("job") == undisturbed


def test_further_processes_share_a_card(monkeypatch):
    monkeypatch.setattr(local, "_ROWS_PER_FURTHER_CARD_PROCESS", 1)
    monkeypatch.setattr(local, "take_batches", lambda *_, **__: [])
    greenview.run(name="job", source=photo_street("photos", 3), device="torch-cpu", workers=2)
    assert [row["runtime"] for row in rows("job", "image_gvi")] == ["torch-cpu"] * 3


@pytest.mark.usefixtures("either_database")
def test_delete_removes_one_job_and_leaves_the_photos():
    photo_street("photos", 2)
    run("first", source="photos")
    run("second", source="photos")
    greenview.delete("first")
    assert [job.name for job in greenview.jobs()] == ["second"]
    assert len(rows("second", "image_gvi")) == len(list(Path("photos").iterdir())) == 2
    with pytest.raises(JobError, match=r'no job "first".*second'):
        greenview.status("first")
