"""The window ahead against its exact share, in a world that is green right of 10° and above 5°."""

import math

import numpy as np
import pytest
from PIL import Image

from greenview.imagery.pictures import Camera, Picture, SphereCrop
from greenview.imagery.views import WHOLE_SPHERE, plan_views, sphere_rays
from greenview.models.folder import open_model
from greenview.models.greenery.scorer import open_scorer
from greenview.models.greenery.shares import class_areas
from greenview.models.greenery.window import measure_windows, window_parts
from tests.photos import encoded, street_photo


def tan(degrees):
    return math.tan(math.radians(degrees))


def is_green(right, ahead, up):
    return (ahead > 0) & (right > tan(10) * ahead) & (up > tan(5) * ahead)


EXACT = (1 - tan(10) / tan(30)) * (1 - tan(5) / tan(17)) / 4


def window(maps, weights, sights, fov_deg=np.nan):
    areas = class_areas(np.array(maps, np.uint8), ("other", "greenery"), weights)
    stored = list(filter(None, measure_windows(*areas, sights)))
    green, *_, seen = window_parts(stored, np.full(len(stored), fov_deg)).sum(axis=0)
    return green, seen


@pytest.mark.parametrize("heading", [0, 20, 45, 133, 359])
@pytest.mark.parametrize("scheme", ["compass", "sphere", "equirectangular"])
@pytest.mark.parametrize("part", [WHOLE_SPHERE, SphereCrop(0.1, 0.2, 0.8, 0.45)])
def test_a_panorama_gives_the_window_under_every_scheme(scheme, heading, part):
    views = plan_views((2000, 1000), Camera("panorama", heading, crop=part), scheme, 320)
    maps = []
    for view in views:
        columns, rows = np.broadcast_arrays(*view.grid)
        turn, dip = (
            (columns - 0.5) * 2 * np.pi * part.width,
            (part.top + rows * part.height) * np.pi,
        )
        maps.append(is_green(np.sin(turn) * np.sin(dip), np.cos(turn) * np.sin(dip), np.cos(dip)))
    found = window(maps, [view.weights for view in views], [view.sight for view in views])
    assert found == pytest.approx((EXACT, 1), abs=0.004)


@pytest.mark.parametrize(("fov", "aspect"), [(61, 16 / 9), (70, 4 / 3), (83, 0.75), (120, 2.5)])
def test_a_flat_photo_gives_the_window_for_a_lens_that_is_told_later(fov, aspect):
    plane = np.linspace(-1, 1, 301)[:-1] + 1 / 300
    green = is_green(plane * tan(fov / 2), 1, -plane[:, None] * tan(fov / 2) / aspect)
    assert window([green], [None], [aspect], fov) == pytest.approx((EXACT, 1), abs=0.004)


@pytest.mark.parametrize(("fov", "aspect", "seen"), [(50, 1.0, 0.808), (60, 3.0, 0.629)])
def test_a_narrow_photo_holds_only_part_of_the_window(fov, aspect, seen):
    assert window([np.ones((40, 40))], [None], [aspect], fov) == pytest.approx(
        (seen, seen), abs=0.01
    )


def test_equirectangular_counts_pixels_as_they_lie():
    pixels = np.array(street_photo(1, (1280, 640), green=0))
    above = sphere_rays((1280, 640))[2] > math.sin(math.radians(54))
    # Mottled, since an even band with a level edge is padding.
    pixels[above] = np.random.default_rng(0).integers(40, size=(above.sum(), 1)) + np.array(
        [60, 110, 40]
    )
    picture = Picture(encoded(Image.fromarray(pixels)), Camera("panorama"))
    scorer = open_scorer(open_model("colour"))
    ((as_they_lie,),), ((by_area,),) = (
        scorer.score([picture], s) for s in ("equirectangular", "sphere")
    )
    assert as_they_lie.gvi == pytest.approx(20, abs=0.5)
    assert by_area.gvi == pytest.approx(11.2, abs=0.5)
