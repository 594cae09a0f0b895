"""Only what the camera saw counts, and only if it is a street by day, on either runtime."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from PIL import Image, ImageOps

from greenview.imagery.decoding import decode
from greenview.imagery.framing import NOT_SEEN
from greenview.imagery.pictures import Camera, Picture, SphereCrop
from greenview.models.folder import open_model
from greenview.models.greenery import scenes
from greenview.models.greenery.captures import mean_shares, score_capture
from greenview.models.greenery.scorer import open_scorer
from greenview.models.greenery.shares import is_class
from greenview.states import State
from tests.photos import (
    display_p3,
    encoded,
    in_display_p3,
    leafy_photo,
    padded,
    street_photo,
    through_a_fisheye,
    tilted,
)

FLAT, SPHERE = Camera("flat"), Camera("panorama", 30)
STREET = street_photo(3, (480, 360))
LEAFY = leafy_photo((512, 320))
PANORAMA = street_photo(4, (1280, 640))


@pytest.fixture(scope="module", params=["cpu", "torch-cpu"])
def scorer(request):
    return open_scorer(open_model("default"), request.param)


def views(scorer, image, camera=FLAT, scheme="compass"):
    return scorer.score([Picture(encoded(image), camera)], scheme)[0]


def gvi(*arguments):
    return mean_shares(views(*arguments))["gvi"]


def test_bars_change_no_share_and_are_not_seen_in_the_mask(scorer):
    image = padded(STREET, (0, 64, 0, 56))
    assert gvi(scorer, image) == pytest.approx(gvi(scorer, STREET), abs=1)
    mask = scorer.mask(Picture(encoded(image), FLAT))
    assert (mask[:64] == NOT_SEEN).all()
    assert (mask[66:422] != NOT_SEEN).all()


def test_a_fisheye_scores_what_lies_in_its_circle(scorer):
    image, inside = through_a_fisheye(STREET, 180)
    greenery = is_class(scorer.mask(Picture(encoded(STREET), FLAT)), "greenery")
    assert gvi(scorer, image) == pytest.approx(100 * greenery[inside].mean(), abs=3)


@pytest.mark.parametrize("scheme", ["compass", "sphere"])
def test_a_tilted_panorama_scores_as_the_level_one(scorer, scheme):
    image, level = tilted(PANORAMA, 35, -100), gvi(scorer, PANORAMA, SPHERE, scheme)
    posed = replace(SPHERE, pitch_deg=35, roll_deg=-100)
    assert gvi(scorer, image, posed, scheme) == pytest.approx(level, abs=2)


def test_a_guess_gives_way_to_the_pixels(scorer):
    found = views(scorer, PANORAMA.resize((960, 540)), Camera("flat", guessed=True))
    assert [view.panorama for view in found] == [True] * 4


def test_a_capture_weighs_its_views_by_how_much_of_each_was_seen(scorer):
    camera = Camera("panorama", 0, crop=SphereCrop(0.25, 0, 0.5, 1))
    found = views(scorer, PANORAMA.crop((320, 0, 960, 640)), camera)
    assert [view.seen for view in found] == pytest.approx([1, 0.5, 0.5], abs=0.01)
    ahead, right, left = (view.gvi for view in found)
    assert mean_shares(found)["gvi"] == pytest.approx(ahead / 2 + (right + left) / 4, abs=0.1)


def test_a_street_under_lamps_is_dropped_and_one_at_dusk_is_not(scorer):
    day = np.asarray(street_photo(3, (480, 360), green=0.05), float)
    night = day * (1, 0.7, 0.35)
    night[:150] *= 0.12
    assert score_capture(views(scorer, Image.fromarray(night.astype(np.uint8)))).state == State.DARK
    dusk = Image.fromarray((day * (0.4, 0.42, 0.5)).astype(np.uint8))
    assert views(scorer, dusk)[0].flaw is None


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_a_turned_photo_is_dropped_unless_its_tags_turn_it_back(scorer, degrees):
    turned = LEAFY.rotate(degrees, expand=True)
    assert score_capture(views(scorer, turned)).state == State.NOT_UPRIGHT
    tagged = encoded(turned, orientation={90: 6, 180: 3, 270: 8}[degrees])
    assert scorer.score([Picture(tagged, FLAT)], "compass")[0][0].flaw is None


@pytest.mark.parametrize("model", ["default", "patch", "colour"])
@pytest.mark.parametrize("device", ["cpu", "torch-cpu"])
def test_black_and_white_is_dropped_and_a_grey_wall_is_not(model, device):
    scorer, grey = open_scorer(open_model(model), device), LEAFY.convert("L")
    dated = grey.convert("RGB")
    dated.paste("blue", (10, 290, 90, 310))
    for image in (grey, dated, ImageOps.colorize(grey, "black", "white", "#96785a")):
        assert score_capture(views(scorer, image)).state == State.NO_COLOUR
    assert views(scorer, LEAFY)[0].flaw is None
    wall = street_photo(3, (960, 720), green=0).crop((0, 330, 240, 460)).convert("L")
    assert views(scorer, wall)[0].flaw is None


def test_a_wider_colour_space_changes_no_share(scorer):
    def shares(data):
        return mean_shares(scorer.score([Picture(data, FLAT)], "compass")[0])

    wide = in_display_p3(LEAFY)
    tagged = {kind: encoded(wide, kind, icc_profile=display_p3()) for kind in ("JPEG", "PNG")}
    assert shares(tagged["PNG"]) == pytest.approx(shares(encoded(LEAFY, "PNG")), abs=0.5)
    # A card's decoder would pass over the profile.
    as_decoded = Image.fromarray(decode(tagged["JPEG"]).pixels[..., :3])
    assert shares(tagged["JPEG"]) == shares(encoded(as_decoded, "PNG"))


CLASSES = ("other", "greenery", "sky", "building", "ground")


@pytest.mark.parametrize(
    ("rows", "dropped"),
    [
        ("ground ground ground ground", True),
        ("sky ground ground ground", False),
        ("greenery greenery greenery other", False),
        ("building building building building", False),
        ("building other other ground", False),
        ("building other other other", True),
    ],
    ids=["road", "desert", "wood", "wall", "parked car", "room"],
)
def test_what_is_no_street(rows, dropped):
    winners = np.array([[CLASSES.index(name)] for name in rows.split()], np.uint8)
    winners = winners.repeat(12, axis=0).repeat(48, axis=1)
    pixels = np.asarray(STREET.convert("RGBX"))
    logits = np.eye(len(CLASSES), dtype=np.float32)[winners].transpose(2, 0, 1)
    default = partial(scenes.Segmenter, CLASSES, lambda _: logits)
    flaw = State.NO_STREET if dropped else None
    assert scenes.SceneCheck(CLASSES, default).flaw(winners, pixels, lambda: pixels) == flaw
    # A model that knows only greenery borrows the classes of another.
    borrowing = scenes.SceneCheck(CLASSES[:2], default)
    assert borrowing.flaw((winners == 1).view(np.uint8), pixels, lambda: pixels) == flaw
