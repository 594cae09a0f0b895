import io
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageOps

import greenview
from greenview.errors import UnreadableImageError
from greenview.imagery.framing import NOT_SEEN, open_picture
from greenview.imagery.padding import WHOLE, find_padding
from greenview.imagery.pictures import Camera, Picture, SphereCrop
from greenview.imagery.tags import read_tags
from greenview.imagery.views import working_size
from tests.photos import encoded, padded, street_photo, through_a_fisheye, tilted

STREET = street_photo(3, (400, 300))
PANORAMA = street_photo(4, (768, 384))
# Unlike a drawn one, it has a true zenith.
RENDERED = Image.open(
    Path(greenview.__file__).parent / "town/demo_data/photos/oakwood-2.jpg"
).copy()


def framed(image, projection=None, kind="JPEG", **options):
    data = encoded(image, kind, **options)
    picture = Picture(data, read_tags(data, projection).camera)
    return open_picture(picture, lambda size, camera: working_size(size, camera, 320))


def seen_of(frame):

    return (
        frame.on_file(lambda size: np.zeros(size[::-1], np.uint8), frame.file_size, NOT_SEEN)
        != NOT_SEEN
    )


@pytest.mark.parametrize("seed", range(12))
def test_bars_on_any_side_are_taken_off(seed):
    rng = np.random.default_rng(seed)
    left, top, _, _ = bars = rng.integers(8, 150, 4) * (rng.permutation(4) <= seed % 4)
    image = padded(STREET, bars, level=rng.choice([0, 6, 16]), noise=rng.choice([0, 3]))
    _, frame = framed(image, "flat", quality=int(rng.integers(50, 95)))
    found = np.array(frame.box) * np.tile(image.size, 2)
    assert found == pytest.approx([left, top, left + 400, top + 300], abs=4)


@pytest.mark.parametrize("colour", [(255, 255, 255), (128, 128, 128), (0, 135, 0), (200, 30, 160)])
@pytest.mark.parametrize("bars", [(0, 40, 0, 40), (70, 0, 0, 0), (0, 0, 0, 50), (30, 30, 30, 30)])
def test_bars_may_have_any_colour(colour, bars):
    _, frame = framed(ImageOps.expand(STREET, bars, colour), quality=70)
    assert frame.size == pytest.approx(STREET.size, abs=4)


@pytest.mark.parametrize("colour", [(0, 0, 0), (16, 16, 16), (128, 128, 128), (200, 30, 160)])
def test_the_ragged_edges_of_a_stitched_picture_are_not_seen(colour):
    rows, columns = np.indices((300, 400))
    truth = abs(rows - 150 - 12 * np.sin(columns / 23)) < 115 + 8 * np.sin(columns / 9)
    pixels = np.where(truth[..., None], STREET, colour).astype(np.uint8)
    assert (seen_of(framed(Image.fromarray(pixels)).frame) != truth).mean() < 0.02


def test_white_padding_that_runs_into_a_white_sky_is_refused():
    pixels = np.array(street_photo(3, (400, 300), green=0))
    pixels[np.abs(pixels.astype(int) - pixels[0, 0]).max(axis=2) < 25] = 255
    overcast = Image.fromarray(pixels)
    assert framed(overcast).frame.box == WHOLE
    over_a_roof = overcast.copy()
    ImageDraw.Draw(over_a_roof).ellipse((-100, 250, 500, 400), "white")
    assert framed(over_a_roof).frame[2:4] == (WHOLE, None)
    between_bars = ImageOps.expand(overcast, (60, 0), "white")
    assert framed(between_bars).frame.size == pytest.approx((400, 300), abs=3)
    for image in ImageOps.expand(overcast, 40, "white"), overcast.rotate(9, fillcolor="white"):
        with pytest.raises(UnreadableImageError, match="crop the padding off"):
            framed(image)


def test_a_drawing_has_no_padding():
    drawing = ImageOps.expand(Image.new("RGB", (200, 100), "green"), 60, "grey")
    assert framed(drawing).frame[:3] == (Camera("flat"), drawing.size, WHOLE)


@pytest.mark.parametrize(("mode", "outer"), [("RGB", "white"), ("RGBA", (0, 0, 0, 0))])
def test_a_picture_may_be_padded_twice(mode, outer):
    twice = ImageOps.expand(padded(STREET, (0, 50, 0, 50)).convert(mode), 30, outer)
    box = np.array(framed(twice, kind="PNG").frame.box) * np.tile(twice.size, 2)
    assert box == pytest.approx([30, 80, 430, 380])


def test_a_bar_may_hold_lettering():
    image = padded(STREET, (0, 0, 0, 40))
    ImageDraw.Draw(image).text((8, 312), "2023/07/15 12:00:01 N48.5 E7.7 50 km/h", font_size=18)
    assert framed(image).frame.size == pytest.approx((400, 300), abs=2)


@pytest.mark.parametrize(("mode", "kind"), [("RGB", "JPEG"), ("RGBA", "PNG"), ("RGBA", "TIFF")])
def test_the_corners_of_a_turned_picture_are_not_seen(mode, kind):
    turned = STREET.convert(mode).rotate(17, expand=True)
    pixels, frame = framed(turned, kind=kind)
    truth = np.asarray(Image.new("1", STREET.size, 1).rotate(17, expand=True))
    assert (seen_of(frame) != truth).mean() < 0.02
    assert (pixels[..., :3].max(axis=2) < 10).mean() < 0.01


@pytest.mark.parametrize("radius", [140, 150, 190])
def test_the_outside_of_a_lens_circle_is_not_seen(radius):
    image, truth = through_a_fisheye(STREET, radius)
    _, frame = framed(image)
    assert frame.fisheye
    assert (seen_of(frame) != truth).mean() < 0.03
    with pytest.raises(UnreadableImageError, match="fisheye"):
        framed(image, "panorama")


@pytest.mark.parametrize("projection", [None, "flat", "panorama"])
def test_an_unstitched_pair_is_refused(projection):
    circle = np.asarray(through_a_fisheye(STREET.crop((0, 0, 300, 300)), 150)[0])
    with pytest.raises(UnreadableImageError, match="never stitched"):
        framed(Image.fromarray(np.hstack([circle, circle[:, ::-1]])), projection)


def test_a_wide_picture_that_was_turned_is_no_pair_of_circles():
    assert framed(street_photo(3, (660, 200)).rotate(15, expand=True)).frame.seen is not None


def test_dark_scenery_at_an_edge_is_seen():
    shaded, hedge = np.array(STREET), np.array(STREET)
    shaded[:, :90] //= 10
    outline = 230 + 25 * np.sin(np.arange(400) / 17) + 12 * np.sin(np.arange(400) / 5)
    hedge[np.arange(300)[:, None] > outline] = 0
    for pixels in (shaded, hedge, np.array(STREET) // 6):
        frame = framed(Image.fromarray(pixels)).frame
        assert (frame.box, frame.seen) == (WHOLE, None)


@pytest.mark.parametrize("size", [(768, 384), (320, 160), (640, 360), (600, 450)])
def test_a_picture_whose_edges_meet_is_a_panorama(size):
    turned = Image.fromarray(np.roll(np.asarray(RENDERED), 200, axis=1))
    assert framed(turned.resize(size)).frame.camera == Camera("panorama")


def test_edges_meet_though_leaves_on_them_differ_from_column_to_column():
    pixels = np.asarray(RENDERED.resize((640, 360)), float)
    pixels[60:180] += np.random.default_rng(0).normal(0, 25, (120, 640, 1))
    image = Image.fromarray(pixels.clip(0, 255).astype(np.uint8))
    assert framed(image).frame.camera.projection == "panorama"


@pytest.mark.parametrize("size", [(768, 384), (640, 360)])
def test_edges_meet_across_a_poor_seam(size):
    pixels = np.asarray(PANORAMA.resize(size))
    brighter = pixels * np.linspace(0.9, 1, size[0])[:, None]
    spoilt = np.hstack([pixels[:, :-1], pixels[:, -1:] // 3])
    for each in (brighter.astype(np.uint8), spoilt):
        assert framed(Image.fromarray(each)).frame.camera.projection == "panorama"


def projection_of(pixels):
    try:
        return framed(Image.fromarray(pixels)).frame.camera.projection
    except UnreadableImageError as error:
        return "in doubt" if "give --projection" in str(error) else error


@pytest.mark.parametrize("seed", range(4))
def test_a_flat_photo_is_no_panorama_for_its_shape_or_its_level_edges(seed):
    pixels = np.array(street_photo(seed, (1100, 800)))[200:712, :1024]
    assert projection_of(pixels) == "flat"
    assert projection_of(np.hstack([pixels[:, :512], pixels[:, 511::-1]])) == "flat"
    pixels[:, :50] = pixels[:, -50:] = pixels.mean(axis=1, keepdims=True)
    assert projection_of(pixels) == "flat"


def test_no_tiny_photo_is_taken_for_a_panorama():
    tiny = (np.asarray(street_photo(seed, (96, 72))) for seed in range(100))
    assert set(map(projection_of, tiny)) == {"flat"}


@pytest.mark.parametrize("size", [(768, 384), (640, 360)])
def test_a_panorama_whose_seam_shows_nothing_is_in_doubt(size):
    # Turned on its side, it has more than plain sky overhead.
    pixels = np.array(tilted(street_photo(4, (1536, 768)), 80, 0).resize(size))
    pixels[:, :30] = pixels[:, -30:] = np.linspace(220, 90, size[1])[:, None, None]
    assert projection_of(pixels) == "in doubt"


def test_what_is_stated_beats_the_pixels():
    assert framed(PANORAMA, "flat").frame.camera.projection == "flat"
    assert framed(STREET, "panorama").frame.camera.projection == "panorama"


def test_bars_beside_a_panorama_are_no_part_of_the_sphere_but_a_band_below_it_is():
    tiled = framed(padded(PANORAMA, (0, 0, 160, 80))).frame
    assert (tiled.size, tiled.camera) == (PANORAMA.size, Camera("panorama"))
    banded = framed(padded(PANORAMA.crop((0, 0, 768, 288)), (0, 0, 0, 96))).frame
    assert banded.camera.crop == pytest.approx(SphereCrop(0, 0, 1, 0.75), abs=0.005)
    stretched = framed(padded(PANORAMA.crop((0, 0, 768, 288)).resize((640, 270)), (0, 0, 0, 90)))
    assert stretched.frame.camera.crop == pytest.approx(banded.camera.crop, abs=0.005)


@pytest.mark.parametrize("projection", [None, "panorama"])
def test_a_cut_panorama_without_crop_tags_is_refused(projection):
    with pytest.raises(UnreadableImageError, match="crop tags"):
        framed(PANORAMA.crop((0, 0, 768, 288)), projection)


def test_a_tagged_panorama_may_be_stretched_but_not_cut_at_its_sides():
    xmp = b'<a GPano:ProjectionType="equirectangular"/>'
    assert framed(PANORAMA.resize((640, 480)), xmp=xmp).frame.camera == Camera("panorama")
    with pytest.raises(UnreadableImageError, match="crop tags"):
        framed(PANORAMA.crop((100, 0, 600, 384)), xmp=xmp)


def test_a_band_below_is_refused_where_it_may_reach_beyond_the_sphere():
    with pytest.raises(UnreadableImageError, match="crop tags"):
        framed(padded(PANORAMA.crop((0, 0, 768, 288)), (0, 0, 0, 224)))


def test_a_tilted_panorama_is_levelled_and_drawn_back_in_place():
    smooth = Image.fromarray(cv2.blur(np.asarray(PANORAMA), (15, 15)))
    picture = Picture(encoded(smooth), Camera("panorama", pitch_deg=25, roll_deg=-70))
    pixels, frame = open_picture(picture, lambda size, _: size)
    level = frame.level(pixels)[..., 1]
    back = frame.on_file(lambda size: cv2.resize(level, size), frame.file_size, NOT_SEEN)
    assert np.abs(level.astype(int) - pixels[..., 1]).mean() > 15
    assert np.abs(back.astype(int) - pixels[..., 1]).mean() < 2


def test_a_wholly_transparent_picture_is_refused():
    stream = io.BytesIO()
    Image.new("RGBA", (64, 64)).save(stream, "PNG")
    with pytest.raises(UnreadableImageError, match="transparent"):
        open_picture(Picture(stream.getvalue(), Camera("flat")), lambda size, _: size)


@pytest.mark.filterwarnings("error")
def test_one_lit_column_in_the_dark_is_no_padded_picture():
    pixels = np.zeros((64, 64, 4), np.uint8)
    pixels[20:44, 30] = 200
    assert find_padding(pixels, transparent=False).box == WHOLE
