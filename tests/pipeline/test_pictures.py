"""What a picture's tags, pixels or provider say of its geometry reaches a job's numbers."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy.spatial.transform import Rotation

import greenview
from greenview.sources import mapillary
from tests.jobs import EAST, METRE, NORTH, rows, run
from tests.photos import encoded, padded, save_photo, street_photo, tilted

PANORAMA = street_photo(4, (1024, 512))


def save_along_a_street(**images):
    for place, (name, image) in enumerate(images.items()):
        save_photo(Path(f"photos/{name}.jpg"), image, NORTH + 100 * METRE * place, EAST)


def test_a_job_records_the_projection_that_scoring_found():
    wide = street_photo(1, (1100, 800)).crop((0, 200, 1024, 712))
    save_along_a_street(frame=PANORAMA.resize((960, 540)), wide=wide)
    # The second job finds the scores already made.
    for name in ("first", "second"):
        run(name, source="photos")
        found = {
            row["capture"]: (row["panorama"], row["views"]) for row in rows(name, "capture_gvi")
        }
        assert found == {"frame.jpg": (True, 4), "wide.jpg": (False, 1)}
    run("only", source="photos", panoramas_only=True)
    assert {
        row["capture"] for row in rows("only", "capture_gvi") if row["status"] == "filtered"
    } == {"wide.jpg"}
    assert greenview.score("photos")["projection"].tolist() == ["panorama", "flat"]


def test_a_job_levels_a_panorama_by_its_tags():
    pose = b'<a GPano:ProjectionType="equirectangular" GPano:PoseRollDegrees="70"/>'
    Path("level.jpg").write_bytes(encoded(PANORAMA))
    Path("rolled.jpg").write_bytes(encoded(tilted(PANORAMA, 0, 70), xmp=pose))
    lines = [("level.jpg", NORTH, EAST), ("rolled.jpg", NORTH + 100 * METRE, EAST)]
    Path("list.csv").write_text(
        "\n".join(",".join(map(str, n)) for n in [("path", "lat", "lon"), *lines])
    )
    run("job", source="list.csv")
    level, rolled = (row["gvi"] for row in rows("job", "capture_gvi"))
    assert rolled == pytest.approx(level, abs=2)


def test_depth_is_unknown_on_padding_and_lies_on_the_scenery():
    street = street_photo(2, (320, 240))
    save_along_a_street(plain=street, padded=padded(street, (0, 48, 0, 32)))
    found = greenview.depth("photos", out="maps")
    with_bars, plain = (np.asarray(Image.open(path), float) for path in found["map"])
    assert not with_bars[:48].any()
    assert np.median(abs(with_bars[48:288] / plain - 1)) < 0.03


@pytest.mark.parametrize("seed", range(5))
def test_a_panorama_is_tilted_as_its_computed_rotation_says(seed):
    heading, pitch, roll = np.random.default_rng(seed).uniform((0, -80, -170), (360, 80, 170))
    pose = Rotation.from_euler("ZXY", [-heading, pitch, roll], degrees=True)
    # A level camera's right, down and ahead are east, down and north.
    to_camera = (pose * Rotation.from_euler("x", -90, degrees=True)).inv().as_rotvec()
    tilt = mapillary.tilt_of({"computed_rotation": to_camera.tolist()})
    assert tilt == pytest.approx((pitch, roll), abs=0.01)
