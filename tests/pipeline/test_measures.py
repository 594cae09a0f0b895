"""The optional stages inside a job."""

import io
from pathlib import Path
from statistics import fmean

import numpy as np
import pytest
from PIL import Image

import greenview
from greenview.errors import JobError
from greenview.imagery.store import ImageStore
from greenview.measures import averaged
from greenview.models.depth import DepthEstimator
from greenview.states import Stage
from greenview.tasks import infer
from tests.jobs import all_rows, by, photo_street, rendered_street, rows, run, write_boxes
from tests.standins.google import GoogleStandIn

DEPTH = averaged("capture", Stage.DEPTH)


def without_depth(found):
    return [{k: v for k, v in row.items() if k not in DEPTH and "depth" not in k} for row in found]


@pytest.mark.usefixtures("either_database")
def test_depth_is_added_to_a_finished_job_and_reaches_its_districts():
    run(source=rendered_street("photos", 3))
    before = all_rows("job")
    assert {row[name] for row in before["capture_gvi"] for name in DEPTH} == {None}

    assert run(source="photos", depth=True).measures == {"depth": {"scored": 3}}
    captures, (city,) = rows("job", "capture_gvi"), rows("job", "group_gvi")
    assert without_depth(captures) == without_depth(before["capture_gvi"])
    assert city["view_distance"] == pytest.approx(fmean(row["view_distance"] for row in captures))
    assert 0 <= city["near_gvi"] <= city["gvi"] + 1
    stored = ImageStore("greenview-data/images").get(captures[0]["depth_map"])
    assert np.asarray(Image.open(io.BytesIO(stored))).max() == 100 * 256
    assert set(DEPTH) <= set(greenview.districts("job").columns)
    page = greenview.report("job", "job.html").read_text(encoding="utf-8")
    assert "<option>Near greenery</option>" in page
    assert f"<td>{rows('job', 'district_gvi')[0]['view_distance']:.0f}</td>" in page

    run("fresh", source="photos", depth=True)
    assert all_rows("fresh") == all_rows("job")
    run("tall", source="photos", depth=True, camera_height=3.5)
    assert rows("tall", "group_gvi")[0]["view_distance"] > city["view_distance"]
    with pytest.raises(JobError, match="--depth was True"):
        run(source="photos")


def test_a_flat_photo_has_no_isovist():
    run(source=photo_street("photos", 1), depth=True)
    (capture,) = rows("job", "capture_gvi")
    assert capture["depth_map"]
    assert capture["street_width"] is capture["enclosure"] is None


def test_depth_failing_leaves_the_gvi_intact_and_can_be_retried(monkeypatch):
    folder = rendered_street("photos", 2)
    first = min(folder.iterdir())
    original = DepthEstimator.measure

    def measure(estimator, pictures, height_m):
        if pictures[0].data == first.read_bytes():
            raise ZeroDivisionError("a bug")
        return original(estimator, pictures, height_m)

    with monkeypatch.context() as bug:
        bug.setattr(DepthEstimator, "measure", measure)
        status = run(source=folder, depth=True)
    assert (status.captures, status.measures["depth"]) == (
        {"scored": 2},
        {"scored": 1, "failed": 1},
    )
    failed = by("capture", rows("job", "capture_gvi"))[first.name]
    assert failed["gvi"] is not None
    assert failed["view_distance"] is None
    assert "ZeroDivisionError" in failed["depth_reason"]
    assert greenview.retry("job", progress=False).measures == {"depth": {"scored": 2}}


def test_depth_downloads_nothing_again_and_joins_googles_four_views(monkeypatch):
    districts = write_boxes("block.geojson", {"block": (135.751, 35.031, 135.752, 35.0315)})
    options = {"source": "google", "have_google_licence": True, "max_images": 99}
    with GoogleStandIn() as google:
        for name, value in google.environment.items():
            monkeypatch.setenv(name, value)
        run(**options, districts=districts)
        google.requests.clear()
        run(**options, districts=districts, depth=True)
        assert not google.requests
    capture = rows("job", "capture_gvi")[0]
    stored = Path("greenview-data/images", capture["depth_map"][:3], capture["depth_map"])
    depth = np.asarray(Image.open(stored))
    assert depth.shape[1] == 2 * depth.shape[0]
    assert not depth[0].any()
    assert depth[len(depth) // 2].all()


def test_rows_of_a_crashed_batch_are_scored_before_their_depth_is_tried_again(monkeypatch):
    """A crash in depth may take the whole process, and with it the scores of its batch."""
    conclude, calls = infer.conclude, []

    def crash_if_depth_ran(*arguments):
        if calls and calls.pop():
            raise MemoryError
        return conclude(*arguments)

    monkeypatch.setattr(infer, "conclude", crash_if_depth_ran)
    monkeypatch.setattr(DepthEstimator, "measure", lambda *_: calls.append(1) or 1 / 0)
    status = run(source=rendered_street("photos", 1), depth=True, workers=1)
    assert (status.captures, status.measures["depth"]) == ({"scored": 1}, {"failed": 1})
