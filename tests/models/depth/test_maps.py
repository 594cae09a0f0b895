"""The measures, on depth that is exact."""

import math

import numpy as np
import pytest

from greenview.models.depth.geometry import Pinhole, Window
from greenview.models.depth.maps import measure_isovist, measure_near_gvi
from greenview.town.camera import exact_gvi, render_panorama
from greenview.town.mesh import Paint, Sketch, Surface
from greenview.town.plan import Viewpoint
from greenview.town.tracer import Tracer

WINDOW = Window.sphere(128)
COMPASS = [Pinhole(1, 1, turn * math.pi / 2) for turn in range(4)]
GREY = (128, 128, 128)


def street(width_m, height_m, hedges_at_m=()):
    """A straight street that runs north, with a van beside the camera and hedges across it."""
    sketch = Sketch()
    sketch.patch((-900, 900), (-900, 900), 0, Paint(GREY, Surface.ASPHALT))
    for xs in ((-width_m / 2 - 1, -width_m / 2), (width_m / 2, width_m / 2 + 1)):
        sketch.box(xs, (-900, 900), (0, height_m), Paint(GREY, Surface.PLASTER))
    sketch.box((1.5, 2.5), (-3, 3), (0.01, 3), Paint(GREY, Surface.CAR_PAINT))
    for y in hedges_at_m:
        sketch.panel((-6, 0), y, (0, 8), Paint((60, 110, 50), Surface.THICKET))
    return Tracer(sketch.mesh())


def camera(x_m=0.0, heading_deg=0.0):
    return Viewpoint(x_m=x_m, y_m=0, heading_deg=heading_deg, height_m=2)


@pytest.mark.parametrize("seed", range(6))
def test_a_rendered_street_gives_its_width_from_anywhere_and_any_heading(seed):
    rng = np.random.default_rng(seed)
    width_m = rng.uniform(7, 40)
    view = camera(rng.uniform(-0.3, 0) * width_m, rng.uniform(0, 360))
    panorama = render_panorama(street(width_m, 15), view, "cloudy", width_px=256)
    assert measure_isovist(panorama.bare_depth_m)["street_width"] == pytest.approx(width_m, 0.01)


def test_means_are_those_of_rays_spread_evenly_over_the_band():
    tracer, rng = street(20, 9), np.random.default_rng(0)
    up = rng.uniform(-1, 1, 200_000) * math.sin(math.radians(35))
    bearing, level = rng.uniform(0, 2 * math.pi, len(up)), np.sqrt(1 - up**2)
    rays = np.column_stack([level * np.sin(bearing), level * np.cos(bearing), up]).astype("f4")
    reach = tracer.trace(np.array([0, 0, 2], "f4"), rays).distance_m.clip(max=100)
    found = measure_isovist(render_panorama(tracer, camera(), "cloudy", width_px=360).depth_m)
    band_sr = 4 * math.pi * math.sin(math.radians(35))
    assert found["view_distance"] == pytest.approx(reach.mean(), 0.01)
    assert found["visible_volume"] == pytest.approx(np.mean(reach**3) * band_sr / 3, 0.02)
    assert found["enclosure"] == pytest.approx(100 * np.mean(reach[up > 0] <= 50), abs=0.5)


def test_near_greenery_is_the_gvi_of_the_near_hedge_alone():
    panorama = render_panorama(street(20, 9, (10, -30)), camera(), "cloudy", width_px=512)
    found = measure_near_gvi(panorama.classes == 1, panorama.depth_m, Window.sphere(256), COMPASS)
    assert found == pytest.approx(exact_gvi(street(20, 9, (10,)), camera(), 128), abs=0.1)
    assert found < exact_gvi(street(20, 9, (10, -30)), camera(), 128) - 0.2


def test_an_open_plain_has_no_street_width():
    ground_m = 2 / np.sin(-WINDOW.elevations).clip(1e-6) * np.ones(WINDOW.width, np.float32)
    found = measure_isovist(ground_m)
    assert (found["street_width"], found["enclosure"]) == (None, 0)


def test_half_a_sphere_gives_nothing():
    depth_m = np.full((128, 256), 10, np.float32)
    assert measure_isovist(depth_m)["view_distance"] == pytest.approx(10)
    depth_m[:, :128] = np.nan
    assert measure_isovist(depth_m) == {}
    assert measure_near_gvi(depth_m > 0, depth_m, WINDOW, COMPASS) is None
