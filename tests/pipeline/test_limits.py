"""Input past a stated limit is refused by a process that could not hold it."""

import io
import resource
import struct
import subprocess
from pathlib import Path

import pytest

import greenview
from tests.jobs import EAST, GREENVIEW, NORTH, photo_street, write_boxes, write_csv
from tests.photos import street_photo

CAP_BYTES = 700 << 20


def capped(*arguments):
    done = subprocess.run(
        [*GREENVIEW, *map(str, arguments)],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (CAP_BYTES, CAP_BYTES)),
    )
    assert "Traceback" not in done.stderr
    return done


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--districts", "land.geojson", "--spacing", 0.5], "over the limit of 20,000,000"),
        (["--points", "home.csv", "--buffer", 5000, "--spacing", 0.5], "over the limit"),
        (["--points", "home.csv", "--buffer", 5001], "--buffer"),
        (["--points", "home.csv", "--max-distance", 1001], "--max-distance"),
    ],
)
def test_a_survey_past_a_limit_does_not_start(options, message):
    write_boxes("land.geojson", {"land": (EAST, NORTH, EAST + 2, NORTH + 2)})
    write_csv("home.csv", [{"lat": NORTH, "lon": EAST}])
    done = capped("estimate", "--source", "panoramax", *options)
    assert done.returncode == 1
    assert message in done.stderr


def test_a_capture_of_too_many_images_does_not_start():
    photo_street("photos", 1)
    row = {"path": "photos/0000.jpg", "capture": "all", "lat": NORTH, "lon": EAST}
    done = capped("run", "--name", "job", "--source", write_csv("list.csv", [row] * 101))
    assert done.returncode == 1
    assert "100 is the limit" in done.stderr


def test_vast_images_are_unreadable_and_the_rest_is_scored():
    folder = photo_street("photos", 1)
    encoded = io.BytesIO()
    street_photo(0).save(encoded, "JPEG")
    data = bytearray(encoded.getvalue())
    struct.pack_into(">HH", data, data.index(b"\xff\xc0") + 5, 60_000, 60_000)
    Path(folder, "wide.jpg").write_bytes(data)
    with Path(folder, "heavy.jpg").open("wb") as sparse:
        sparse.write(encoded.getvalue())
        sparse.truncate(2 << 30)

    assert capped("run", "--name", "job", "--source", folder, "--workers", 1).returncode == 0
    status = greenview.status("job")
    assert status.captures == {"scored": 1, "unreadable": 2}
    assert "300 megapixels" in status.problems["wide.jpg"]
    assert "1 GB" in status.problems["heavy.jpg"]
    assert capped("score", folder).stdout.count("unreadable") == 2
