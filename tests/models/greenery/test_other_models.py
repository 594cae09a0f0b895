"""The patch and colour models, which work at another scale than the default's."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageEnhance, ImageFilter

from greenview.errors import ModelError
from greenview.imagery.pictures import Camera, Picture, SphereCrop
from greenview.imagery.signatures import are_near_duplicates
from greenview.models.classes import GREENERY_OR_NOT
from greenview.models.folder import open_model, seal_model
from greenview.models.greenery.cpu import classify_by_colour
from greenview.models.greenery.scorer import open_scorer
from tests.classes import FIVE
from tests.photos import encoded, leafy_photo, street_photo

FLAT = Camera("flat")


def scorer(name, device="cpu"):
    return open_scorer(open_model(name), device)


@pytest.mark.parametrize(("size", "rows"), [((640, 640), 20), ((1280, 384), 6), ((320, 480), 30)])
def test_patch_classifies_32_pixel_cells_at_640_wide_on_both_runtimes(size, rows):
    photos = leafy_photo(size), street_photo(1, size, 0)
    picture, bare = (Picture(encoded(photo), FLAT) for photo in photos)
    found = []
    for model in (scorer("patch"), scorer("patch", "torch-cpu")):
        cells = model.mask(picture).reshape(rows, size[1] // rows, 20, -1).mean((1, 3))
        (view,), (bare_view,) = model.score([picture, bare], "compass")
        assert set(np.unique(cells)) == {0, 1}
        assert view.gvi == pytest.approx(100 * cells.mean())
        assert bare_view.gvi < 3 < 15 < view.gvi < 50
        assert view.sky is view.building is None
        found.append(cells)
    assert (found[0] == found[1]).mean() > 0.97


def test_a_cell_is_judged_on_its_own_pixels():
    order, patch = np.random.default_rng(0).permutation(400), scorer("patch")
    cells = np.asarray(leafy_photo((640, 640))).reshape(20, 32, 20, 32, 3).swapaxes(1, 2)
    shuffled = cells.reshape(400, 32, 32, 3)[order].reshape(cells.shape)
    photos = (Image.fromarray(c.swapaxes(1, 2).reshape(640, 640, 3)) for c in (cells, shuffled))
    before, after = (patch.mask(Picture(encoded(p, "PNG"), FLAT))[::32, ::32] for p in photos)
    assert before.any()
    assert (before.ravel()[order] == after.ravel()).all()


def test_the_colour_rule_is_the_papers():
    random = np.random.default_rng(0)
    colours = np.concatenate([random.integers(0, top, (40, 40, 4), np.uint8) for top in (24, 256)])
    red, green, blue, _ = np.moveaxis(colours / 255, -1, 0)
    expected = (green > red) & (green > blue) & (2 * green - red - blue > 0.05)
    blocks = colours.repeat(3, 0).repeat(3, 1)
    assert (classify_by_colour(blocks)[1, ::3, ::3] == expected).all()

    specked = np.zeros((9, 9, 4), np.uint8)
    specked[3:5, 3:5, 1] = 200
    assert not classify_by_colour(specked)[1].any()


@pytest.mark.parametrize(
    ("name", "device"), [("colour", "cpu"), ("patch", "torch-cpu"), ("./small", "cpu")]
)
def test_screening_and_signatures_do_not_depend_on_a_models_scale(name, device):
    default = open_model("default")
    seal_model(shutil.copytree(default.path, Path("small")), "segmenter", 96, default.classes)
    photo, panorama = street_photo(3, (640, 640)), street_photo(4, (1280, 640))
    photos = [photo, street_photo(5, (1024, 309)), Image.new("RGB", (640, 640), "grey")]
    photos += [photo.filter(ImageFilter.GaussianBlur(r)) for r in (1, 8)]
    photos += [ImageEnhance.Brightness(photo).enhance(0.1)]
    pictures = [Picture(encoded(one), FLAT) for one in photos]
    pictures += [Picture(encoded(panorama), Camera("panorama", crop=SphereCrop(0, 0.2, 0.6, 0.6)))]
    for scheme, some in (("compass", pictures), ("sphere", pictures[-1:])):
        usual, other = (
            [view for views in model.score(some, scheme) for view in views]
            for model in (scorer("default"), scorer(name, device))
        )
        assert [(v.heading_deg, v.flaw) for v in other] == [(v.heading_deg, v.flaw) for v in usual]
        assert [v.sharpness for v in other] == pytest.approx([v.sharpness for v in usual], rel=0.1)
        pairs = np.array([(at, at + len(usual)) for at, v in enumerate(usual) if v.flaw is None])
        assert are_near_duplicates([view.signature for view in usual + other], pairs).all()
        assert scheme == "sphere" or len({view.flaw for view in usual}) == 4


@pytest.mark.parametrize("device", ["cpu", "torch-cpu"])
@pytest.mark.parametrize(("kind", "classes"), [("patch", FIVE), ("segmenter", GREENERY_OR_NOT)])
def test_a_manifest_of_the_wrong_kind_or_classes_is_refused(device, kind, classes):
    folder = shutil.copytree(open_model("default").path, Path("mine"))
    seal_model(folder, kind, 640, classes)
    with pytest.raises(ModelError, match="network"):
        scorer("mine", device)


def test_a_folder_named_like_a_shipped_model_is_pointed_out(caplog):
    shutil.copytree(open_model("default").path, "patch")
    assert (open_model("patch").kind, open_model("./patch").kind) == ("patch", "segmenter")
    assert caplog.text.count("give ./patch") == 1
