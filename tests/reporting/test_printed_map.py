import numpy as np
import pyproj
import pytest
from matplotlib.figure import Figure
from PIL import Image

import greenview
from greenview.errors import JobError
from greenview.reporting import printed_map
from tests.scored_jobs import Shot, at, scored_job

# Matplotlib warns when it draws a box for a character.
pytestmark = pytest.mark.filterwarnings("error:Glyph")


@pytest.fixture
def saved(monkeypatch):
    figures, save = [], Figure.savefig

    def keep(figure, *arguments, **options):
        figures.append(figure)
        save(figure, *arguments, **options)

    monkeypatch.setattr(Figure, "savefig", keep)
    return figures


def test_no_data_no_greenery_and_greenery_all_look_different(town, saved):
    image = Image.open(greenview.export(town, "map.png"))
    assert image.info["dpi"] == pytest.approx((300, 300), abs=0.1)
    axes = saved[0].axes[0]

    def patch_at(east_m):
        x, y = axes.transData.transform((east_m - 450, 300))
        box = (x - 40, image.height - y - 40, x + 40, image.height - y + 40)
        return np.asarray(image.convert("RGB").crop(box), float).reshape(-1, 3)

    green, bare, unknown = map(patch_at, (150, 450, 750))
    assert green.std(axis=0).max() == 0
    assert green[0, 1] > green[0, 0] + 50
    assert bare.std(axis=0).min() > 5, "one capture is too few, so it is hatched"
    assert np.median(bare[:, 0] - bare[:, 2]) > 30
    assert np.ptp(unknown, axis=1).max() == 0
    keys = [text.get_text() for text in axes.get_legend().get_texts()]
    assert keys == ["Too few captures", "No data"]
    assert {"N", "200 m", "@empty"} <= {text.get_text() for text in axes.texts}


@pytest.mark.parametrize("level", ["group", "street", "point", "view"])
def test_every_level_is_drawn_in_green(town, level):
    image = Image.open(greenview.export(town, "map.png", level=level)).convert("RGB")
    without_legend = np.asarray(image, int)[:, : int(image.width * 0.85)]
    assert (without_legend[..., 1] > without_legend[..., 2] + 30).sum() > 200


def test_a_name_without_a_font_is_left_out(saved, monkeypatch):
    monkeypatch.setattr(printed_map, "_FAMILIES", ("DejaVu Sans", "Not installed"))
    assert printed_map.family_for("Töölö") == "DejaVu Sans"
    scored_job("北区", [Shot("a", *at(0), 10.0)])
    greenview.export("北区", "map.png")
    assert saved[0].axes[0].get_title("left") == "Green View Index by district"


def test_nothing_to_draw_is_an_error():
    scored_job("lost", [Shot("a", None, None, None, state="no position")])
    with pytest.raises(JobError, match="no capture with a position"):
        greenview.export("lost", "map.png", level="capture")


def test_the_scale_is_true_anywhere():
    random = np.random.default_rng(0)
    for longitude, latitude in [(180, -17), *random.uniform((-180, -75), (180, 75), (30, 2))]:
        ends = np.array([longitude, latitude]) + np.array([[-0.1, -0.05], [0.1, 0.05]])
        ends[:, 0] = (ends[:, 0] + 180) % 360 - 180
        south_west, north_east = printed_map.LocalPlane(ends).positions(ends)
        assert (north_east > south_west).all()
        true_m = pyproj.Geod(ellps="WGS84").inv(*ends.ravel())[2]
        assert np.linalg.norm(north_east - south_west) == pytest.approx(true_m, rel=1e-3)
