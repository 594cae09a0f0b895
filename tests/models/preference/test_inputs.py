import numpy as np
import pytest
from PIL import Image

from greenview.imagery.pictures import Camera, Picture, SphereCrop
from greenview.models.depth import DEPTH_MEASURES
from greenview.models.preference.design import choose_method
from greenview.models.preference.runtime import Inputs
from tests.photos import encoded, street_photo


def inputs(name, **options):
    return Inputs(choose_method(name, **options), "cpu")


@pytest.mark.parametrize(
    ("name", "flat", "panorama"),
    [
        ("features", (1, 224, 224, 4), (4, 224, 224, 4)),
        ("resnet", (1, 256, 256, 4), (1, 256, 256, 4)),
        ("ugscnn", (1, 256, 512, 4), (1, 256, 512, 4)),
    ],
)
def test_each_family_gets_its_own_views(name, flat, panorama):
    data = encoded(street_photo(0, (256, 128)))
    assert inputs(name).views(Picture(data, Camera("flat"))).shape == flat
    assert inputs(name).views(Picture(data, Camera("panorama"))).shape == panorama


def test_a_partial_panorama_keeps_its_place_on_the_sphere():
    whole = np.repeat(np.arange(256, dtype=np.uint8)[:, None], 512, axis=1)
    camera = Camera("panorama", crop=SphereCrop(0, 0.25, 1, 0.375))
    (view,) = inputs("ugscnn").views(
        Picture(encoded(Image.fromarray(whole[64:160]), "PNG"), camera)
    )
    assert np.array_equal(view[64:160, :, 0], whole[64:160])


def test_the_depth_channel_is_light_on_the_road_and_leaves_the_colours():
    picture = Picture(encoded(street_photo(1, (320, 240), green=0)), Camera("flat"))
    plain, deep = (inputs(name, side=64).views(picture)[0] for name in ("resnet", "resnet+depth"))
    assert np.array_equal(plain[..., :3], deep[..., :3])
    assert deep[-4:, :, 3].mean() > max(220, deep[:4, :, 3].mean())


def test_a_flat_photo_has_shares_and_depth_bands_but_no_isovist():
    measure = inputs("features+gvi+depth").measures
    data = encoded(street_photo(2, (512, 256), green=0.5))
    flat, sphere = (measure([Picture(data, Camera(kind))]) for kind in ("flat", "panorama"))
    assert flat[0] == pytest.approx(50, abs=20)
    assert np.isnan(flat).tolist() == [False] * 2 + [True] * len(DEPTH_MEASURES) + [False] * 3
    assert np.isfinite(sphere[2 + DEPTH_MEASURES.index("view_distance")])
