import numpy as np
import pytest
from PIL import Image

from greenview.town.sets import SetRecipe, write_set
from tests.photos import street_photo


@pytest.fixture(scope="session")
def towns(tmp_path_factory):
    """Ten small panoramas of one suburb: six to train on, two to validate and two to test."""
    folder = tmp_path_factory.mktemp("towns")
    write_set(folder, SetRecipe(10, width_px=64, kinds=("suburb",)))
    return folder


@pytest.fixture(scope="session")
def measured(tmp_path_factory):
    """Two 90° photos whose lower half lies 10 m along the optical axis."""
    folder = tmp_path_factory.mktemp("measured")
    for name in ("images", "depth"):
        (folder / name).mkdir()
    steps = np.zeros((60, 120), np.uint16)
    steps[30:] = 2560
    for number in range(2):
        street_photo(number, (120, 60)).save(folder / "images" / f"{number}.jpg")
        Image.fromarray(steps).save(folder / "depth" / f"{number}.png")
    rows = "".join(f"{number},60,60,59.5,29.5,1.6\n" for number in range(2))
    (folder / "cameras.csv").write_text(f"image,fx,fy,cx,cy,camera_height_m\n{rows}")
    return folder
