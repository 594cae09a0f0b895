"""What an operator sees in Flower when jobs go wrong."""

import os
import re
import signal
import socket
import time
from pathlib import Path

import pytest
import requests
from flower.events import EventsState
from playwright.sync_api import expect as expect_soon
from prometheus_client.parser import text_string_to_metric_families
from sqlalchemy import update

import greenview
from greenview.db.database import open_database
from greenview.db.schema import work
from greenview.workers.flower.history import tidy_history
from tests.browser import browser_page
from tests.jobs import cli, photo_street, run, write_boxes
from tests.processes import Gate
from tests.servers import free_port, wait_until
from tests.standins.google import KEY, SECRET, GoogleStandIn

MARKUP = '<img src=x onerror="alert(1)">'
PASSWORD = "open, sesame"
SIGNED_IN = ("greenview", PASSWORD)


@pytest.fixture
def expect():
    expect_soon.set_options(timeout=120_000)
    yield expect_soon
    expect_soon.set_options(timeout=None)


def start_flower(cluster, **environment):
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    process = cluster.start("flower", "--port", port, **environment)
    wait_until(
        lambda: requests.get(f"{url}/healthcheck"), "Flower", errors=requests.ConnectionError
    )
    return url, process


def tasks(url, name):
    found = requests.get(f"{url}/api/tasks", auth=SIGNED_IN).json().values()
    return [task for task in found if (task["args"] or "").startswith(name)]


def failures(url, name, words):
    return [t for t in tasks(url, name) if t["state"] == "FAILURE" and words in t["result"]]


def empty_sums(url, name):
    return [task for task in tasks(url, name) if task["result"] == "Its job has no figures yet."]


def make_interim_figures_due():
    with open_database().write() as connection:
        connection.execute(update(work).where(work.c.stage == "aggregate").values(not_before=0))


def metrics(url, **request):
    families = text_string_to_metric_families(requests.get(f"{url}/metrics", **request).text)
    samples = (sample for family in families for sample in family.samples)
    return {(s.name, *map(s.labels.get, sorted(s.labels))): s.value for s in samples}


def submit_three_jobs_that_go_wrong():
    block = write_boxes("block.geojson", {"block": (135.751, 35.031, 135.752, 35.032)})
    greenview.submit(
        name="refused", source="google", districts=block, have_google_licence=True, max_images=99
    )
    Path("broken").mkdir()
    for name in (MARKUP, "second"):
        Path(f"broken/{name}.jpg").write_text(name)
    greenview.submit(name=MARKUP, source="broken")
    greenview.submit(name="killed", source=photo_street("photos", 2))


def test_an_operator_sees_every_job_and_reaches_every_reason(cluster, postgresql, tmp_path, expect):
    gate = Gate(tmp_path)
    credentials = dict(zip(("username", "password"), SIGNED_IN, strict=True))
    with GoogleStandIn() as google, browser_page(http_credentials=credentials) as page:
        google.fault = "refused key"
        submit_three_jobs_that_go_wrong()
        url, flower = start_flower(cluster, GREENVIEW_FLOWER_PASSWORD=PASSWORD)
        for path in ("/", "/workers", "/jobs", "/job/1", "/tasks", "/api/tasks", "/metrics"):
            assert requests.get(url + path).status_code == 401
        seen = []
        page.on("pageerror", lambda error: seen.append(f"script error: {error}"))

        def look(name):
            assert page.locator("img[src=x]").count() == 0
            seen.append(page.content())
            page.screenshot(path=f"{name}.png", full_page=True)

        def row(name):
            return page.locator("#jobs tr", has=page.get_by_role("link", name=name, exact=True))

        page.goto(url)
        expect(row("killed")).to_contain_text("No coordinator is running")
        expect(row("killed")).to_contain_text("0 of 2 captures")
        look("waiting")

        # First one of a worker's processes is killed, and then the whole worker.
        _, worker = cluster.start_all(**gate.environment, **google.environment)
        child = gate.wait_for_scorer()
        wait_until(lambda: failures(url, MARKUP, "Nothing was scored"), "the broken job's end")
        wait_until(lambda: failures(url, "refused", "paused"), "the refusal")
        make_interim_figures_due()
        wait_until(lambda: empty_sums(url, "refused"), "the first sum")
        os.kill(child, signal.SIGKILL)
        (lost,) = wait_until(lambda: failures(url, "killed", "SIGKILL"), "the lost process")
        assert lost["exception"].startswith("WorkerLostError: ")
        wait_until(lambda: any(t["state"] == "STARTED" for t in tasks(url, "killed")), "a retry")
        make_interim_figures_due()
        cluster.kill(worker)
        gate.open()
        cluster.worker(**google.environment)

        # The page was not loaded again.
        expect(row("killed")).to_contain_text(re.compile(r"done\s+2 of 2 captures"))
        expect(row("refused")).to_contain_text("paused")
        expect(row("refused")).to_contain_text(greenview.status("refused").waiting[0])
        expect(row(MARKUP)).to_contain_text(re.compile("failed.*Nothing was scored", re.DOTALL))
        wait_until(lambda: failures(url, "killed", "fell silent"), "the lost worker")
        wait_until(
            lambda: not {t["state"] for t in tasks(url, "")} & {"STARTED", "RECEIVED"}, "every end"
        )
        assert len(empty_sums(url, "refused")) == 1
        for name in ("refused", f"{MARKUP}:"):
            assert {task["state"] for task in tasks(url, name)} <= {"FAILURE", "SKIPPED"}
        failed = len(failures(url, "", ""))
        expect(page.locator("#workers-failed")).to_have_text(str(failed))
        expect(page.locator("#workers-active")).to_have_text("0")
        look("first")

        row(MARKUP).get_by_role("link", name="See why").click()
        reason = greenview.status(MARKUP).problems[f"{MARKUP}.jpg"]
        expect(page.get_by_role("row", name=f"{MARKUP}.jpg unreadable")).to_contain_text(reason)
        look("job")

        page.get_by_role("link", name="All jobs").click()
        page.get_by_role("link", name="Failed tasks").click()
        expect(page.locator("#tasks-table tbody tr")).to_have_count(failed)
        expect(page.locator("#tasks-table")).to_contain_text(f"{MARKUP}: 2 captures")
        look("tasks")
        page.locator("tr", has_text="The job is paused").locator("a[href^='/task/']").first.click()
        expect(page.locator("#task-page")).to_contain_text(greenview.status("refused").waiting[0])
        look("task")

        figures = metrics(url, auth=SIGNED_IN)
        assert figures["greenview_job_state", "refused", "paused"] == 1
        assert figures["greenview_job_waiting", "refused"] == 1
        assert figures["greenview_job_progress_ratio", "refused"] == 0
        assert figures["greenview_job_rows", "captures", MARKUP, "unreadable"] == 2
        assert figures["greenview_job_rows", "captures", "killed", "scored"] == 2
        assert figures["greenview_job_waiting", "killed"] == 0

        online = [value for key, value in figures.items() if key[0] == "flower_worker_online"]
        assert sorted(online) == [0, 1]

        google.fault = "outage"
        greenview.resume("refused")
        wait_until(lambda: "RETRY" in {t["state"] for t in tasks(url, "refused")}, "a wait")
        page.goto(f"{url}/tasks?state=RETRY")
        expect(page.locator("#tasks-table")).to_contain_text("The job waits.")
        page.goto(url)
        expect(row("refused")).to_contain_text(re.compile("running.*captures/s.*HTTP", re.DOTALL))
        look("outage")

        alive = max(tasks(url, "killed"), key=lambda task: task["received"])["worker"]
        stop = requests.post(f"{url}/api/worker/shutdown/{alive}", auth=SIGNED_IN)
        assert stop.status_code == 403
        page.get_by_role("link", name=alive).click()
        page.get_by_role("tab", name="Config").wait_for()
        assert "broker_url" in page.content()
        look("worker")
        page.goto(f"{url}/broker")
        look("broker")

        page.goto(url)
        flower.terminate()
        assert flower.wait(60) == 0
        expect(page.get_by_text("these figures are out of date")).to_be_visible()

    everything = "".join([*seen, repr(figures), cluster.logs()])
    for unwanted in (KEY, SECRET, PASSWORD, postgresql.password, cluster.broker.password):
        assert unwanted not in everything
    assert "script error" not in everything


def test_every_failure_is_on_some_page(cluster):
    photo_street("photos", 1)
    for number in range(201):
        Path(f"photos/broken-{number:03}.jpg").write_text("no photo")
    run("broken", source="photos", model="colour")
    url, _ = start_flower(cluster)
    first = requests.get(f"{url}/job/1").text
    (further,) = re.findall(r'href="(\?start=\d+)#failures">More', first)
    second = requests.get(f"{url}/job/1{further}").text
    assert len(set(re.findall(r"broken-\d+", first + second))) == 201
    assert ">More<" not in second


@pytest.mark.parametrize(
    ("database", "words"),
    [("", "Set GREENVIEW_DATABASE_URL"), ("postgresql://me:hidden@127.0.0.1:{}/db", "Cannot use")],
)
def test_flower_says_why_it_shows_no_jobs(cluster, database, words):
    url, _ = start_flower(cluster, GREENVIEW_DATABASE_URL=database.format(free_port()))
    page = requests.get(url).text
    assert words in page
    assert "hidden@" not in page
    assert metrics(url)["greenview_database_up",] == 0


def test_the_list_ends_tasks_without_news_and_keeps_failures():
    state, now = EventsState(max_tasks_in_memory=6), time.time()

    def event(kind, worker, age_s, **fields):
        times = {"timestamp": now - age_s, "local_received": now - age_s, "clock": 1}
        state.event({"type": kind, "hostname": worker, **times, **fields})

    for worker in ("dead", "busy", "idle", "stopping"):
        event("task-started", worker, 60, uuid=worker)
    event("task-received", "dead", 60, uuid="queued")
    event("worker-heartbeat", "busy", 0, active=1)
    event("worker-heartbeat", "idle", 0, active=0)
    event("worker-offline", "stopping", 0)
    tidy_history(state, 30)
    assert state.tasks["stopping"].state == "UNKNOWN"
    event("task-succeeded", "stopping", 0, uuid="stopping")
    found = {uuid: task.state for uuid, task in state.tasks.items()}
    assert found.pop("stopping") == "SUCCESS"
    assert found == {"dead": "FAILURE", "busy": "STARTED", "idle": "UNKNOWN", "queued": "SKIPPED"}
    assert max(state.workers["dead"].heartbeats) == now - 60

    for number in range(12):
        event("task-succeeded", "busy", 0, uuid=str(number))
        tidy_history(state, 30)
    assert "dead" in state.tasks
    assert "queued" not in state.tasks
    assert state.counter["dead"]["task-failed"] == 1


def test_a_busy_port_gets_a_message(monkeypatch):
    monkeypatch.setenv("GREENVIEW_BROKER_URL", f"redis://127.0.0.1:{free_port()}/0")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        said = cli("flower", "--port", taken.getsockname()[1], status=1).stderr
    assert "already in use. Choose another --port" in said


def test_flower_is_not_opened_to_other_machines_without_a_password():
    assert "GREENVIEW_FLOWER_PASSWORD" in cli("flower", "--address", "0.0.0.0", status=1).stderr
