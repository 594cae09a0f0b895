"""The databases and the image store that release 0.1.0 wrote open whole."""

import re
import shlex
from contextlib import ExitStack
from pathlib import Path

import pytest
from PIL import Image
from typer.testing import CliRunner

import greenview
from greenview.cli.main import app
from greenview.errors import JobError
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
    # What is said of its models is true of that release's, and not of today's.
    assert "were 15% off on average" in pages["own"]
    assert "was not at hand" not in pages["own"]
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


def test_finished_jobs_say_that_they_counted_all_vegetation(database):
    for job, levels in FINISHED.items():
        assert greenview.status(job).definition == "all vegetation"
        for level in levels:
            rows = greenview.results(job, level=level)
            assert set(rows["definition"]) == {"all vegetation"}
            assert rows["gvi"].notna().any()
            assert rows["vegetation"].equals(rows["gvi"])
            assert rows[["tree", "grass", "dormant"]].isna().all(axis=None)


def test_no_command_adds_new_scores_to_an_earlier_job(database):
    before = {job: job_tables(job) for job in ("own", *UNFINISHED)}
    for command, job in ((greenview.retry, "own"), (greenview.retry, "killed")):
        with pytest.raises(JobError, match="under a new name"):
            command(job)
    with pytest.raises(JobError, match="under a new name"):
        greenview.resume("capped", max_images=12)
    assert {job: job_tables(job) for job in before} == before


def follow_advice(job, count):
    """Run the command that the job's status gives, with its points where they now lie."""
    (advice,) = greenview.status(job).waiting
    lines = (KEPT / "four.csv").read_text().splitlines()
    Path(f"{job}.csv").write_text("\n".join(lines[: 1 + count]))
    command = re.sub(r"\S+\.csv", f"{job}.csv", advice.split("`")[1])
    return CliRunner().invoke(app, shlex.split(command)[1:])


def test_unfinished_jobs_go_on_without_downloading_again(database, serve, tmp_path, monkeypatch):
    mapillary = serve(MapillaryStandIn(world(4, panoramas=[1])))
    google = serve(GoogleStandIn(world(3)))
    with ExitStack() as stack:
        if database == "postgresql":
            monkeypatch.setenv("GREENVIEW_BROKER_URL", stack.enter_context(Redis()).url)
            cluster = stack.enter_context(Processes(tmp_path))
            cluster.start("coordinator")
            cluster.start("worker", "--concurrency", "1")
        assert follow_advice("killed", 4).exit_code == 0
        follow_advice("capped", 3)
        wait_until(lambda: greenview.status("capped-2").state == "paused", "the cap")
        # The earlier job had used up its cap, on two of the three captures.
        assert not google.downloads
        greenview.resume("capped-2", max_images=4, progress=False)
        for job in UNFINISHED:
            wait_until(lambda job=job: greenview.status(f"{job}-2").state == "done", job)

    assert not mapillary.requests["image"]
    assert google.downloads == {f"7002/{heading}": 1 for heading in (0, 90, 180, 270)}
    for job in UNFINISHED:
        found, wanted = capture_scores(f"{job}-2"), recorded("continued")[job]
        assert [(row["capture"], row["status"]) for row in found] == [
            (row["capture"], "scored") for row in wanted
        ]
        assert capture_scores(job) == picked_before(database, job)


def picked_before(database, job):
    rows = recorded(database)[job]["capture"]
    return [{name: row[name] for name in ("capture", "status", "gvi", "sky")} for row in rows]


def test_a_new_job_scores_the_old_downloads_with_another_model(database, serve):
    mapillary = serve(MapillaryStandIn(world(4, panoramas=[1])))
    options = {"points": KEPT / "four.csv", "model": str(KEPT / "models/greenery-segmenter")}
    greenview.run(name="again", source="mapillary", progress=False, **options)
    assert not mapillary.requests["image"]
    assert capture_scores("again") == near(recorded("continued")["again"])
