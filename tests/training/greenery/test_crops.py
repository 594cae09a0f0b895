import numpy as np
import pytest

from greenview.training.greenery.crops import (
    Crop,
    Cropper,
    paint_brown,
    paint_green,
    paste_neighbour,
    paste_sign,
    wither,
)
from greenview.training.greenery.photos import Photo
from tests.classes import FIVE, SEVEN

GREEN = (60, 130, 50)


@pytest.fixture(params=range(4))
def rng(request):
    return np.random.default_rng(request.param)


def plain(name, colour=GREEN, classes=SEVEN):
    targets = np.zeros((len(classes), 16, 16), np.float32)
    targets[classes.index(name)] = 1
    return Crop(np.full((64, 64, 3), colour, np.uint8), targets, classes)


def test_targets_move_with_their_pixels(rng):
    y, x = np.mgrid[:100, :150]
    pixels = np.dstack([x, 2 * y, x + y]).astype(np.uint8)
    targets = pixels.reshape(50, 2, 75, 2, 3).mean((1, 3))[..., [0, 1, 2, 0, 1]].astype(np.uint8)
    crop = Cropper([Photo(pixels, targets, "a")], FIVE, {}, 64).crop(rng, 32, 32)
    shrunk = crop.pixels.reshape(8, 4, 8, 4, 3).mean((1, 3)).transpose(2, 0, 1)
    assert abs(shrunk - 255 * crop.targets[:3]).mean() < 1.2


def test_sources_are_drawn_by_weight_and_the_root_of_their_size():
    photos = [
        Photo(np.full((8, 8, 3), grey, np.uint8), np.zeros((4, 4, 5), np.uint8), source)
        for grey, source in [(1, "few")] + [(0, "many")] * 9
    ]
    cropper, rng = Cropper(photos, FIVE, {"few": 2}, 32), np.random.default_rng(0)
    drawn = [cropper.crop(rng, 4, 4).pixels.max() for _ in range(2000)]
    assert np.mean(drawn) == pytest.approx(2 / (2 + 3), abs=0.04)


def test_a_batch_keeps_its_targets_probabilities(rng):
    targets = 255 * np.eye(7, dtype=np.uint8)[rng.integers(7, size=(20, 30))]
    photo = Photo(rng.integers(256, size=(50, 75, 3), dtype=np.uint8), targets, "a")
    pixels, targets = Cropper([photo], SEVEN, {}, 64).batch(rng, 40, 32, 64)
    assert (pixels.shape, targets.shape) == ((40, 32, 64, 4), (40, 7, 8, 16))
    assert targets.min() >= -1e-6
    assert targets.sum(1) == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize("paint", [paint_green, paint_brown])
def test_paint_spares_plants_and_changes_no_class(rng, paint):
    tree, wall = plain("tree"), plain("building", 120)
    for _ in range(20):
        paint(rng, tree)
        paint(rng, wall)
    assert (tree.pixels == GREEN).all()
    assert (wall.pixels != 120).any()
    assert (wall.share("building") == 1).all()


def test_a_withered_plant_is_brown_and_dormant_unless_it_is_too_dark_to_tell(rng):
    lit, backlit = plain("grass"), plain("grass", (8, 14, 6))
    for crop in (lit, backlit):
        wither(rng, crop)
    red, green, _ = lit.pixels[2::4, 2::4].transpose(2, 0, 1)
    assert (lit.share("dormant") > 0.99).any()
    assert (red > green)[lit.share("dormant") > 0.99].all()
    assert backlit.share("dormant").any()
    assert (backlit.share("grass") == 1).all()


def test_pasted_pixels_bring_their_targets(rng):
    crop = plain("sky", 0)
    paste_neighbour(rng, crop, plain("tree", 200))
    paste_neighbour(rng, crop, plain("other", 200))
    pasted = crop.pixels[..., 0].reshape(16, 4, 16, 4).mean((1, 3)) / 200
    assert crop.share("tree", "other") == pytest.approx(pasted, abs=0.2)


def test_a_sign_is_labelled_other(rng):
    crop = plain("sky", (255, 0, 255))
    paste_sign(rng, crop)
    changed = (crop.pixels != (255, 0, 255)).any(-1).reshape(16, 4, 16, 4).mean((1, 3))
    assert changed.any()
    assert crop.share("other") == pytest.approx(changed)
