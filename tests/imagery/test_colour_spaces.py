"""A picture has the same colours, in whatever space it was saved."""

import io
from pathlib import Path

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageCms

from greenview.imagery.colour_spaces import from_codes, from_profile
from greenview.imagery.decoding import decode, read_header
from greenview.sources.video import FrameReader
from tests.photos import SRGB, display_p3, encoded, in_display_p3, street_photo
from tests.videos import save_video

PHOTO = street_photo(0, (192, 128))
BT709, BT2020, P3, SRGB_CURVE, PQ, HLG = 1, 9, 12, 13, 16, 18


def converted(conversion, *colour):
    return conversion(Image.new("RGBX", (1, 1), (*colour, 7))).getpixel((0, 0))


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF"])
def test_a_profile_is_followed(kind):
    def shift(image, **options):
        found, plain = (
            decode(encoded(each, kind, **more)).pixels.astype(int)
            for each, more in ((image, options), (PHOTO, {}))
        )
        return abs((found - plain)[40:80].mean(axis=(0, 1))).max()

    wide = in_display_p3(PHOTO)
    assert shift(wide, icc_profile=display_p3()) < 0.7 < 3 < shift(wide)


def test_a_profile_may_be_longer_than_a_segment():
    short, long = (encoded(PHOTO, icc_profile=display_p3() + bytes(n)) for n in (0, 70_000))
    assert read_header(long).to_srgb
    assert (decode(short).pixels == decode(long).pixels).all()


@pytest.mark.parametrize(
    "profile",
    [
        SRGB,
        b"nonsense",
        display_p3()[:200],
        ImageCms.ImageCmsProfile(ImageCms.createProfile("LAB")),
    ],
    ids=["sRGB", "nonsense", "cut short", "not RGB"],
)
def test_other_profiles_change_nothing(profile):
    data = encoded(PHOTO, icc_profile=profile if isinstance(profile, bytes) else profile.tobytes())
    assert read_header(data).baseline_srgb_jpeg
    assert (decode(data).pixels == decode(encoded(PHOTO)).pixels).all()


def test_a_damaged_profile_never_stops_a_photo():
    rng = np.random.default_rng(0)
    for _ in range(100):
        profile = np.frombuffer(display_p3(), np.uint8).copy()
        profile[rng.integers(len(profile), size=3)] = rng.integers(256, size=3)
        assert decode(encoded(PHOTO, icc_profile=profile.tobytes())).size == PHOTO.size


def test_codes_agree_with_the_profile_and_keep_the_opacity():
    for colour in np.random.default_rng(0).integers(90, 190, (50, 3)).tolist():
        expected = converted(from_profile(display_p3()), *colour)
        assert expected[3] == 7
        assert converted(from_codes(P3, SRGB_CURVE), *colour) == pytest.approx(expected, abs=2)


# BT.2408 gives these signals for 26 cd/m², which is 100 in sRGB, and for white.
@pytest.mark.parametrize(("transfer", "grey", "white"), [(HLG, 0.38, 0.75), (PQ, 0.38, 0.58)])
def test_hdr_has_its_reference_levels(transfer, grey, white):
    to_srgb = from_codes(BT2020, transfer)
    assert converted(to_srgb, *[round(255 * grey)] * 3)[:3] == pytest.approx([100] * 3, abs=2)
    assert min(converted(to_srgb, *[round(255 * white)] * 3)[:3]) > 230
    red, green, blue, _ = converted(to_srgb, 235, 245, 215)
    assert green > red + 10 > blue + 20


@pytest.mark.parametrize("order", "<>")
def test_a_camera_names_adobe_rgb_by_a_tag_and_an_editor_overrules_it(order):
    def colour(index, **options):
        exif, file = Image.Exif(), io.BytesIO()
        exif.endian = order
        exif[ExifTags.IFD.Exif] = {ExifTags.IFD.Interop: {ExifTags.Interop.InteropIndex: index}}
        Image.new("RGB", (16, 16), (79, 98, 51)).save(file, "JPEG", exif=exif, **options)
        return decode(file.getvalue()).pixels[8, 8, :3].tolist()

    assert colour("R03") == pytest.approx([68, 98, 44], abs=2)
    assert colour("R98") == colour("R03", icc_profile=SRGB) == pytest.approx([79, 98, 51], abs=1)


def test_a_heic_file_may_name_its_colours_by_codes():
    data = (Path(__file__).parent / "turned.heic").read_bytes()
    assert not read_header(data).to_srgb
    hdr = data.replace(b"nclx\0\x01\0\x0d", b"nclx" + bytes([0, BT2020, 0, HLG]))
    assert read_header(hdr).to_srgb is from_codes(BT2020, HLG)


@pytest.mark.parametrize(
    ("codes", "stored"), [((BT709, BT709), (68, 98, 44)), ((BT2020, HLG), (77, 94, 51))]
)
def test_a_frame_of_a_video_has_the_colour_of_the_leaf(tmp_path, codes, stored):
    leaf = Image.new("RGB", (96, 64), stored)
    file = save_video(tmp_path / "ride.mp4", 1, picture=lambda _: leaf, colours=codes)
    frame = Image.open(io.BytesIO(FrameReader(file).sharpest(0, 1)))
    assert frame.getpixel((40, 30)) == pytest.approx((68, 98, 44), abs=2)


def test_hd_without_tags_has_the_colours_of_hd(tmp_path):
    # These levels of BT.601, in which the test's encoder writes, are the leaf's in BT.709.
    leaf = Image.new("RGB", (96, 720), (70, 105, 46))
    file = save_video(tmp_path / "ride.mp4", 1, picture=lambda _: leaf)
    frame = Image.open(io.BytesIO(FrameReader(file).sharpest(0, 1)))
    assert frame.getpixel((40, 30)) == pytest.approx((68, 98, 44), abs=2)
