"""The databases and the image store that release 0.1.0 wrote open whole."""

from contextlib import ExitStack
from pathlib import Path

import pytest
from PIL import Image

import greenview
from tests.processes import Processes
from tests.released.outputs import FINISHED, KEPT, UNFINISHED, capture_scores, job_tables, recorded
from tests.released.providers import world
from tests.servers import Redis, wait_until
from tests.standins.google import GoogleStandIn
from tests.standins.mapillary import MapillaryStandIn

# In GVI points. Another CPU rounds differently, which moves a few pixels of a mask.
TOLERANCE = 0.25


@pytest.fixture
def serve(monkeypatch):
    with ExitStack() as stack:

        def start(standin):
            for name, value in stack.enter_context(standin).environment.items():
                monkeypatch.setenv(name, value)
            return standin

        yield start


def near(rows):
    return [pytest.approx(row, abs=TOLERANCE) for row in rows]


def test_every_row_and_column_keeps_its_value(database):
    assert {job.name for job in greenview.jobs()} == {*FINISHED, *UNFINISHED}
    for job, tables in recorded(database).items():
        found = job_tables(job)
        for table, rows in tables.items():
            # A later release may add columns.
            columns = rows[0] if rows else ()
            same_columns = [{column: row[column] for column in columns} for row in found[table]]
            assert same_columns == rows, f"{table} of {job}"


def test_reports_are_written_with_the_stored_figures_and_pictures(database):
    pages = {job: greenview.report(job, f"{job}.html").read_text("utf-8") for job in FINISHED}
    for job, page in pages.items():
        city = recorded(database)[job]["group"][-1]
        assert f"{city['gvi']:.1f}" in page
    assert "緑町" in pages["own"]
    # The user's own photos were not kept, so only the provider's job has any to show.
    assert "data:image/jpeg" not in pages["own"]
    assert pages["provider"].count("data:image/jpeg") >= 8


def test_every_picture_of_a_finished_job_is_read_from_the_store(database):
    greenview.survey("provider", "survey", images=8, raters=1, ratings_per_image=1)
    sizes = []
    for file in Path("survey/images").iterdir():
        with Image.open(file) as picture:
            sizes.append(picture.size)
    assert sorted(sizes) == [(224, 224)] * 7 + [(1024, 512)]


def test_unfinished_jobs_go_on_without_downloading_again(database, serve, tmp_path, monkeypatch):
    mapillary = serve(MapillaryStandIn(world(4, panoramas=[1])))
    google = serve(GoogleStandIn(world(3)))
    with ExitStack() as stack:
        if database == "postgresql":
            monkeypatch.setenv("GREENVIEW_BROKER_URL", stack.enter_context(Redis()).url)
            cluster = stack.enter_context(Processes(tmp_path))
            cluster.start("coordinator")
            cluster.start("worker", "--concurrency", "1")
        greenview.resume("killed", progress=False)
        greenview.resume("capped", max_images=12, progress=False)
        wait_until(lambda: {job.state for job in greenview.jobs()} == {"done"}, "the jobs")

    assert not mapillary.requests
    assert capture_scores("killed") == near(recorded("continued")["killed"])
    # The cap had let two of the three captures through.
    assert google.downloads == {f"7002/{heading}": 1 for heading in (0, 90, 180, 270)}
    assert greenview.status("capped").requested == 12
    *paid_for, last = capture_scores("capped")
    assert paid_for == recorded("continued")["capped"][:2]
    assert last["status"] == "scored"


def test_a_new_job_scores_the_old_downloads_with_another_model(database, serve):
    mapillary = serve(MapillaryStandIn(world(4, panoramas=[1])))
    options = {"points": KEPT / "four.csv", "model": str(KEPT / "models/greenery-segmenter")}
    greenview.run(name="again", source="mapillary", progress=False, **options)
    assert not mapillary.requests["image"]
    assert capture_scores("again") == near(recorded("continued")["again"])
