"""The shipped model, in a rendered town that it has not seen."""

import io

import numpy as np
import pytest
from PIL import Image

from greenview.errors import InputError
from greenview.imagery.pictures import Camera, Picture
from greenview.models.depth import DEPTH_MEASURES, open_depth, open_depth_model
from greenview.models.depth.geometry import Pinhole, Window, read_back
from greenview.models.depth.maps import decode_depth, measure_isovist
from greenview.models.folder import open_model
from greenview.states import State
from greenview.town.sets import SetRecipe, render_town
from tests.photos import encoded


@pytest.fixture(scope="module")
def estimator():
    return open_depth(open_depth_model(), open_model("default"))


@pytest.fixture(scope="module")
def town():
    recipe = SetRecipe(3, seed=5, kinds=("centre",), heading_deg=0)
    return [panorama for _, panorama in render_town(recipe, 0)]


def whole(pixels):
    return Picture(encoded(Image.fromarray(pixels), "PNG"), Camera("panorama"))


def four_views(panorama):
    def view(heading):
        lens = Pinhole.of((1, 1), 90, heading)
        pixels = read_back(panorama.picture, Window.sphere(256), lens, (320, 320))
        return Picture(encoded(Image.fromarray(pixels)), Camera("flat", heading, 90))

    return [view(heading) for heading in (0, 90, 180, 270)]


def log_error(first, second):
    return abs(np.log(first / second))


def test_depth_and_measures_are_near_the_exact_ones(estimator, town):
    for panorama in town:
        picture, true_m = whole(panorama.picture), panorama.bare_depth_m
        solid = np.isfinite(true_m)
        depth_m = estimator.depth_m(picture, traffic=False)
        assert np.median(log_error(depth_m[solid], true_m[solid])) < 0.06
        assert np.mean(depth_m[~solid] == 100) > 0.9
        found, exact = estimator.measure([picture]).measures, measure_isovist(true_m)
        assert {name: found[name] for name in exact} == pytest.approx(exact, rel=0.3)


def test_without_traffic_rays_pass_through_cars(estimator, town):
    errors = []
    for panorama in town:
        cars = panorama.depth_m < 0.7 * panorama.bare_depth_m.clip(max=100)
        maps = [estimator.depth_m(whole(panorama.picture), traffic=t) for t in (True, False)]
        truths = panorama.depth_m, panorama.bare_depth_m.clip(max=100)
        errors.append([[log_error(m[cars], truth[cars]) for truth in truths] for m in maps])
    (seen, seen_as_bare), (bare_as_seen, bare) = np.median(np.concatenate(errors, 2), axis=2)
    assert seen < 0.8 * seen_as_bare
    assert bare < 0.8 * bare_as_seen


@pytest.mark.parametrize("columns", [256, 77])
def test_turning_a_panorama_turns_its_depth_and_shows_no_seam(estimator, town, columns):
    pixels = town[0].picture
    plain = estimator.depth_m(whole(pixels))
    turned = np.roll(estimator.depth_m(whole(np.roll(pixels, columns, 1))), -columns, 1)
    assert np.median(log_error(plain, turned)) < 0.02
    # The same two columns, once across the seam and once inside the picture.
    across, inside = (log_error(m[:, 0], m[:, -1]).mean() for m in (plain, turned))
    assert across < inside + 0.01


def test_four_views_give_one_panorama_whose_poles_are_unknown(estimator, town):
    joined = estimator.measure(four_views(town[0]))
    depth_m = decode_depth(np.asarray(Image.open(io.BytesIO(joined.png))))
    assert np.isnan(depth_m[:64]).all()
    assert np.isnan(depth_m[-64:]).all()
    band = slice(80, 176)
    assert np.median(log_error(depth_m, town[0].depth_m.clip(max=100))[band]) < 0.1
    expected = estimator.measure([whole(town[0].picture)]).measures
    assert joined.measures == pytest.approx(expected, rel=0.2, abs=1)


def test_what_flat_photos_cannot_tell_is_none(estimator, town):
    views = four_views(town[0])
    for some in (views[:1], views[:3]):
        measures = estimator.measure(some).measures
        assert [name for name in DEPTH_MEASURES if measures[name] is not None] == ["near_gvi"]
    unknown_lens = Picture(views[0].data, Camera("flat"))
    assert set(estimator.measure([unknown_lens]).measures.values()) == {None}


def test_bad_input_is_named(estimator, town):
    data = four_views(town[0])[0].data
    assert estimator.measure([Picture(b"text", Camera("flat"))]).state is State.UNREADABLE
    assert "170°" in estimator.measure([Picture(data, Camera("flat", fov_deg=170))]).reason
    with pytest.raises(InputError, match="camera height"):
        estimator.measure([Picture(data, Camera("flat"))], 40)


def test_both_runtimes_agree(estimator, town):
    other = open_depth(open_depth_model(), open_model("default"), "torch-cpu")
    picture = whole(town[0].picture)
    assert np.median(log_error(other.depth_m(picture), estimator.depth_m(picture))) < 0.015
