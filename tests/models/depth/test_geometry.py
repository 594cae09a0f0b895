import math

import numpy as np
import pytest
from PIL import Image

from greenview.imagery.pictures import Camera, Picture, SphereCrop
from greenview.models.depth.geometry import (
    Canvas,
    Pinhole,
    Shot,
    Window,
    directions,
    open_canvas,
    read_back,
    resized_around,
)
from greenview.models.depth.maps import coloured, decode_depth, encode_depth, grey_levels
from tests.photos import encoded


@pytest.mark.parametrize("seed", range(20))
def test_any_flat_photo_fits_its_window_and_is_read_back_in_place(seed):
    rng = np.random.default_rng(seed)
    size = int(rng.integers(60, 200)), int(rng.integers(60, 200))
    lens = Pinhole.of(size, rng.uniform(30, 110))
    window = lens.window(128)
    canvas = Canvas(window, [Shot(None, size, lens)])
    for angle, on_window in zip(
        np.broadcast_arrays(*directions(lens, size)),
        np.broadcast_arrays(window.azimuths, window.elevations),
        strict=True,
    ):
        seen = canvas.seen(window)
        drawn = canvas.project([np.ascontiguousarray(angle)], window)
        assert abs(drawn - on_window)[seen].max() < 2 * lens.half_width / size[0]
        back = read_back(np.ascontiguousarray(on_window), window, lens, size)
        assert abs(back - angle).max() < window.step_rad


@pytest.mark.parametrize("factor", [2, 3, 4, 10])
def test_resizing_a_panorama_does_not_depend_on_where_it_is_cut(factor):
    plane, size = np.random.default_rng(factor).random((4, 8), np.float32), (8 * factor, 4 * factor)
    turned = resized_around(np.roll(plane, 3, 1), size)
    assert np.allclose(turned, np.roll(resized_around(plane, size), 3 * factor, 1), atol=1e-5)


def test_the_corner_of_a_right_angled_view_is_root_three_away():
    assert Pinhole(1, 1).ray_lengths((999, 999))[0, 0] == pytest.approx(math.sqrt(3), abs=0.002)


def test_views_go_on_a_sphere_centred_on_north():
    views = [
        Picture(encoded(Image.new("L", (64, 64), heading // 2)), Camera("flat", heading, 90))
        for heading in (90, 0, 270, 180)
    ]
    window = Window.sphere(32)
    pixels = open_canvas(views, 32).paint(window)
    assert pixels[16, [0, 16, 32, 48, 63], 0].tolist() == [90, 135, 0, 45, 90]
    assert pixels[10:22, :, 3].all()
    assert not pixels[:8, :, 3].any()


def test_a_partial_panorama_keeps_its_place():
    camera = Camera("panorama", crop=SphereCrop(0, 0.25, 1, 0.5))
    canvas = open_canvas([Picture(encoded(Image.new("RGB", (128, 32))), camera)], 32)
    assert np.flatnonzero(canvas.seen(canvas.window).all(axis=1)).tolist() == [*range(8, 24)]


def test_a_map_keeps_metres_caps_the_far_and_marks_only_the_unknown():
    depth_m = np.array([[0, 1.5, 100, 500, np.inf, np.nan]], np.float32)
    assert encode_depth(depth_m).tolist() == [[1, 384, 25600, 25600, 25600, 0]]
    assert grey_levels(depth_m).tolist() == [[255, 251, 0, 0, 0, 0]]
    assert coloured(depth_m[:, [1, 3, 5]]).any(axis=2).tolist() == [[True, True, False]]
    any_m = np.random.default_rng(0).uniform(0.01, 100, (50, 50)).astype(np.float32)
    assert abs(decode_depth(encode_depth(any_m)) - any_m).max() <= 1 / 512 + 1e-5
