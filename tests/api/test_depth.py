import csv
import io
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from greenview.api.depth import depth
from greenview.cli.main import app
from greenview.errors import InputError, ModelError
from tests.jobs import rendered_street
from tests.photos import encoded, save_photo, street_photo


def command(line):
    result = CliRunner().invoke(app, f"depth {line}", catch_exceptions=False)
    return {Path(row["path"]).name: row for row in csv.DictReader(io.StringIO(result.stdout))}


def pixels(path):
    return np.asarray(Image.open(path))


@pytest.fixture
def photo():
    return save_photo(Path("photos/a.jpg"), street_photo(0, (301, 203)))


def test_the_command_writes_full_size_maps_and_a_row_for_every_file():
    folder = rendered_street("photos", 1)
    (folder / "upright.jpg").write_bytes(encoded(street_photo(0, (300, 200)), orientation=6))
    (folder / "broken.jpg").write_bytes(b"\xff\xd8\xff")
    rows = command("photos --out maps --preview --rgbd")

    steps = pixels("maps/old-town-1.png")
    assert (steps.dtype, steps.shape, steps.max()) == (np.uint16, (640, 1280), 25600)
    assert np.median(steps[-1]) / 256 == pytest.approx(2.05, 0.05)
    assert pixels("maps/preview/old-town-1.png").shape == (640, 1280, 3)
    rgbd = pixels("maps/rgbd/old-town-1.png").astype(int)
    assert abs(rgbd[..., :3] - pixels(folder / "old-town-1.jpg")).mean() < 2
    assert abs(rgbd[..., 3] - (255 - steps / 25600 * 255)).max() <= 0.51
    assert int(rows["old-town-1.jpg"]["street_width"]) > 5
    assert 0 < len(rows["old-town-1.jpg"]["visible_volume"].rstrip("0")) <= 2

    assert pixels("maps/upright.png").shape == (300, 200)
    assert "--fov" in rows["upright.jpg"]["reason"]
    assert rows["upright.jpg"]["near_gvi"] == ""
    assert (rows["broken.jpg"]["status"], rows["broken.jpg"]["map"]) == ("unreadable", "")


def test_each_option_changes_the_map(photo):
    def nearest_m(options):
        command(f"{photo} --out maps {options}")
        return np.median(pixels("maps/a.png")[-1]) / 256

    plain = nearest_m("--fov 60")
    assert nearest_m("--fov 100") < 0.8 * plain
    assert nearest_m("--fov 60 --camera-height 3") > 1.4 * plain
    assert nearest_m("--projection panorama") == pytest.approx(2.05, 0.1)
    maps = []
    for traffic in (True, False):
        (path,) = depth(photo, out="maps", traffic=traffic)["map"]
        maps.append(pixels(path))
    assert (maps[1] >= maps[0]).all()
    assert (maps[1] > maps[0]).any()


def test_it_replaces_its_own_maps_and_nothing_else(photo):
    other = save_photo(Path("photos/more/a.png"), street_photo(1, (90, 60)))
    own = save_photo(Path("photos/b.png"), street_photo(2, (90, 60)))
    before = own.read_bytes()
    first = depth("photos", out="photos", preview=True)
    assert first["map"].tolist() == ["photos/a.png", "photos/b-2.png", "photos/a-2.png"]
    assert first["path"].tolist() == [str(photo), str(own), str(other)]
    assert depth("photos", out="photos")["map"].tolist() == first["map"].tolist()
    assert own.read_bytes() == before


def test_a_field_of_view_that_was_not_used_is_reported():
    (reason,) = depth(rendered_street("photos", 1), out="maps", fov=60)["reason"]
    assert "--projection flat" in reason


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fov": 360}, "--projection panorama"),
        ({"fov": float("nan")}, "field of view"),
        ({"fov": 60, "projection": "panorama"}, "flat photo"),
        ({"camera_height": 0}, "camera height"),
        ({"projection": "fisheye"}, "no projection"),
        ({"model": "none"}, "No model"),
        ({"device": "tpu"}, "no device"),
    ],
)
def test_bad_options_are_refused_before_anything_is_written(photo, options, message):
    with pytest.raises((InputError, ModelError), match=message):
        depth(photo, out="maps", **options)
    assert not Path("maps").exists()
