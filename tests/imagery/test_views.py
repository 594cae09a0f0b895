import numpy as np
import pytest

from greenview.imagery.pictures import Camera, SphereCrop
from greenview.imagery.views import cut_view, plan_views, working_size


def direction_panorama(centre_deg, width=1440):
    """Colour each pixel by its direction: east, up and north, from -1 to 1 as 0 to 255."""
    bearing = np.radians(centre_deg + ((np.arange(width) + 0.5) / width - 0.5) * 360)
    elevation = np.radians(90 - (np.arange(width // 2) + 0.5) / width * 360)[:, None]
    level = np.cos(elevation)
    axes = np.broadcast_arrays(
        level * np.sin(bearing), np.sin(elevation), level * np.cos(bearing), 1
    )
    return (np.stack(axes, axis=-1) * 127.5 + 128).astype(np.uint8)


def pinhole_directions(heading_deg, side):
    right, down = np.meshgrid(*[(np.arange(side) + 0.5) * 2 / side - 1] * 2)
    sin, cos = np.sin(np.radians(heading_deg)), np.cos(np.radians(heading_deg))
    rays = np.stack([sin + right * cos, -down, cos - right * sin], axis=-1)
    return rays / np.linalg.norm(rays, axis=-1, keepdims=True)


def direction_errors(pixels, view):
    directions = cut_view(pixels, view)[..., :3] / 127.5 - 1
    return np.abs(directions - pinhole_directions(view.heading_deg, view.size[0])).max(axis=-1)


@pytest.mark.parametrize("heading", [None, 0, 180, 37.5, 301])
def test_compass_views_are_pinhole_pictures_facing_north_east_south_and_west(heading):
    pixels = direction_panorama(heading or 0)
    views = plan_views((1440, 720), Camera("panorama", heading), "compass", 64)
    assert [view.heading_deg for view in views] == [0, 90, 180, 270]
    assert max(direction_errors(pixels, view).max() for view in views) < 0.012


def test_a_partial_panorama_weighs_only_what_it_holds():
    pixels = direction_panorama(90)[240:480, 360:1080].copy()
    camera = Camera("panorama", 90, crop=SphereCrop(0.25, 1 / 3, 0.5, 1 / 3))
    views = plan_views((720, 240), camera, "compass", 64)
    assert [view.heading_deg for view in views] == [0, 90, 180]
    for view in views:
        east, up, _ = pinhole_directions(view.heading_deg, 64).transpose(2, 0, 1)
        assert ((view.weights == 1) == ((east > 0) & (np.abs(up) < 0.5))).all()
        assert direction_errors(pixels, view)[view.weights == 1].max() < 0.012


def test_a_wide_panorama_without_tags_is_a_band_around_the_horizon():
    pixels = direction_panorama(0)[240:480]
    for view in plan_views((1440, 240), Camera("panorama"), "compass", 64):
        assert 0.5 < view.weights.mean() < 0.8
        assert direction_errors(pixels, view)[view.weights == 1].max() < 0.012


def test_the_sphere_view_weighs_rows_by_solid_angle_down_to_45_degrees():
    (view,) = plan_views((1440, 720), Camera("panorama"), "sphere", 320)
    up = cut_view(direction_panorama(0), view)[:, :1, 1] / 127.5 - 1
    assert (up[0, 0], up[-1, 0]) == pytest.approx((1, -np.sqrt(0.5)), abs=0.01)
    above_horizon = view.weights[up > 0].sum() / view.weights.sum()
    assert above_horizon == pytest.approx(1 / (1 + np.sqrt(0.5)), abs=0.005)


@pytest.mark.parametrize("scheme", ["compass", "sphere"])
def test_a_panorama_of_the_ground_has_no_view(scheme):
    camera = Camera("panorama", crop=SphereCrop(0, 0.8, 1, 0.2))
    assert plan_views((1000, 100), camera, scheme, 320) == []


@pytest.mark.parametrize(
    ("size", "expected"),
    [
        ((640, 640), (320, 320)),
        ((3024, 4032), (320, 416)),
        ((1242, 375), (1056, 320)),
        ((9000, 10), (1056, 32)),
        ((1, 1), (320, 320)),
    ],
)
def test_working_size_keeps_the_aspect_under_a_cap(size, expected):
    assert working_size(size, Camera("flat"), 320) == expected
