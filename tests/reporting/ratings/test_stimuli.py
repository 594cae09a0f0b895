from pathlib import Path

import pytest

from greenview.imagery.pictures import Camera, Picture, SphereCrop
from greenview.imagery.tags import read_tags
from greenview.reporting.ratings.pages import prepare
from tests.photos import save_photo, street_photo


@pytest.mark.parametrize(
    "camera",
    [
        Camera("flat"),
        Camera("flat", 12.5, 90),
        Camera("panorama", 200),
        Camera("panorama", None, crop=SphereCrop(0.25, 0.25, 0.5, 0.5)),
    ],
)
def test_the_camera_survives_and_the_position_does_not(camera):
    photo = save_photo(Path("a.jpg"), street_photo(0, (1024, 512)), 35, 135, 7, "2024-05-01")
    tags = read_tags(prepare(Picture(photo.read_bytes(), camera)).jpeg)
    assert (tags.latitude, tags.taken) == (None, None)
    assert tags.camera.fov_deg == pytest.approx(camera.fov_deg, abs=2)
    assert tags.camera == Camera(
        camera.projection, camera.heading_deg, tags.camera.fov_deg, camera.crop
    )
