import numpy as np
import pytest

from greenview.models.classes import MASK_CODES
from greenview.town.camera import exact_gvi, panorama_rays, render_panorama
from greenview.town.mesh import Paint, Sketch, Surface
from greenview.town.plan import Viewpoint
from greenview.town.shading import Weather, make_sky
from greenview.town.tracer import Tracer


@pytest.mark.parametrize("height_m", [1.2, 2.05, 3.0])
def test_depth_is_measured_along_the_ray(yard: Tracer, height_m: float) -> None:
    panorama = render_panorama(yard, Viewpoint(0, 0, 0, height_m), width_px=64)
    ground = panorama.bare_classes == MASK_CODES["ground"]
    assert ground.mean() > 0.4
    expected = height_m / -panorama_rays(64, 0)[ground][:, 2]
    np.testing.assert_allclose(panorama.bare_depth_m[ground], expected, rtol=1e-4)
    assert np.array_equal(np.isinf(panorama.depth_m), panorama.classes == MASK_CODES["sky"])


def test_bare_maps_show_the_wall_behind_the_car(yard: Tracer) -> None:
    panorama = render_panorama(yard, Viewpoint(0, 0, heading_deg=90), width_px=256)
    centre = 64, 128
    assert panorama.classes[centre] == MASK_CODES["other"]
    assert panorama.depth_m[centre] == pytest.approx(4, abs=0.01)
    assert panorama.bare_classes[centre] == MASK_CODES["building"]
    assert panorama.bare_depth_m[centre] == pytest.approx(10, abs=0.01)
    # Facing east, north lies a quarter turn to the left.
    assert panorama.classes[66, 64] == MASK_CODES["greenery"]


def test_turning_the_camera_rolls_the_maps(yard: Tracer) -> None:
    north, east = (render_panorama(yard, Viewpoint(0, 0, h), width_px=64) for h in (0, 90))
    np.testing.assert_allclose(np.roll(north.depth_m, -16, axis=1), east.depth_m, rtol=1e-4)


def test_exact_gvi_matches_geometry(yard: Tracer) -> None:
    # The hedge spans the north view's width and a tenth of its height.
    assert exact_gvi(yard, Viewpoint(0, 0, 33, 2.0), size_px=100) == pytest.approx(10 / 4, abs=0.01)


@pytest.mark.parametrize("seed", range(3))
def test_shadows_fall_away_from_the_sun_and_only_under_a_blue_sky(seed: int) -> None:
    x, y, z = 30 * make_sky("blue", np.random.default_rng(seed)).toward_sun
    sketch = Sketch()
    sketch.patch((-900, 900), (-900, 900), 0, Paint((128, 128, 128), Surface.ASPHALT))
    sketch.patch((x - 2, x + 2), (y - 2, y + 2), z, Paint((128, 128, 128), Surface.ROOF))
    parasol = Tracer(sketch.mesh())

    def underfoot_over_distant(weather: Weather) -> float:
        picture = render_panorama(parasol, Viewpoint(0, 0), weather, seed=seed, width_px=64).picture
        return float(picture[-4:].mean() / picture[18].mean())

    assert underfoot_over_distant("blue") < 0.8 < 0.9 < underfoot_over_distant("cloudy")


def test_more_samples_change_the_picture_but_not_the_maps(yard: Tracer) -> None:
    rough, smooth = (render_panorama(yard, Viewpoint(0, 0), width_px=64, samples=n) for n in (1, 3))
    assert not np.array_equal(rough.picture, smooth.picture)
    assert np.array_equal(rough.classes, smooth.classes)
    assert np.array_equal(rough.depth_m, smooth.depth_m)
