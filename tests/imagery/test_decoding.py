import contextlib
import io
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps

from greenview.errors import UnreadableImageError
from greenview.imagery.decoding import decode
from greenview.imagery.jpeg import needed_scans, read_jpeg_header
from greenview.imagery.tags import read_tags
from tests.photos import encoded, street_photo

PHOTO = street_photo(0, (192, 128))
FORMS = [
    ("JPEG", {}),
    ("JPEG", {"progressive": True}),
    ("PNG", {}),
    ("WEBP", {"quality": 90}),
    ("WEBP", {"lossless": True}),
]


def difference(pixels, image):
    return np.abs(pixels[..., :3].astype(int) - np.asarray(image.convert("RGB"))).mean()


@pytest.mark.parametrize(("kind", "options"), FORMS)
@pytest.mark.parametrize(("needed", "reduction"), [(128, 1), (65, 1), (64, 2), (20, 4), (8, 16)])
def test_halves_while_large_enough(kind, options, needed, reduction):
    pixels, size = decode(encoded(PHOTO, kind, **options), lambda _: (needed, needed))
    assert size == PHOTO.size
    assert pixels.shape == (128 // reduction, 192 // reduction, 4)
    assert difference(pixels, PHOTO.reduce(reduction)) < 7


@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation_is_applied(orientation):
    data = encoded(PHOTO, orientation=orientation)
    upright = ImageOps.exif_transpose(Image.open(io.BytesIO(data)))
    pixels, size = decode(data)
    assert size == upright.size
    assert difference(pixels, upright) < 1


@pytest.mark.parametrize(
    ("mode", "kind"), [("L", "JPEG"), ("CMYK", "JPEG"), ("P", "PNG"), ("LA", "PNG"), ("1", "PNG")]
)
def test_other_colour_modes(mode, kind):
    image = PHOTO.convert(mode)
    assert difference(decode(encoded(image, kind)).pixels, image) < 5


def test_sixteen_bit_grey_is_scaled_not_clipped():
    grey = PHOTO.convert("L")
    deep = Image.fromarray(np.asarray(grey).astype(np.uint16) * 257)
    assert difference(decode(encoded(deep, "PNG")).pixels, grey) == 0


def test_what_transparency_hides_is_not_seen():
    hidden = Image.new("RGBA", (8, 8), (0, 200, 0, 0))
    assert (decode(encoded(hidden, "PNG")).pixels[..., :3] == 255).all()


def test_the_first_picture_of_an_mpo_file_is_used():
    data = encoded(PHOTO, "MPO", save_all=True, append_images=[Image.new("RGB", (32, 32))])
    assert difference(decode(data).pixels, PHOTO) < 7


@pytest.mark.parametrize(("kind", "options"), FORMS)
def test_truncated_files_are_refused(kind, options):
    data = encoded(PHOTO, kind, **options)
    for share in np.linspace(0.01, 0.99, 25):
        with pytest.raises(UnreadableImageError):
            decode(data[: int(len(data) * share)])


def test_lost_data_is_noticed_though_the_file_ends_properly():
    data = encoded(PHOTO)
    third = len(data) // 3
    for damaged in (
        data[: 2 * third] + b"\xff\xd9",
        data[:third] + data[2 * third :],
        data[:third] + bytes(4 * third) + b"\xff\xd9",
    ):
        with pytest.raises(UnreadableImageError, match="damaged"):
            decode(damaged)


def test_harmless_oddities_are_tolerated_but_hide_no_truncation():
    data = encoded(PHOTO)
    tables, scan = data.index(b"\xff\xdb"), data.index(b"\xff\xda")
    stray_bytes = data[:tables] + b"\0\0\0" + data[tables:]
    zeroed_scan_parameters = data[: scan + 11] + b"\0\0\0" + data[scan + 14 :]
    for odd in (stray_bytes, zeroed_scan_parameters, data[:-2] + bytes(20) + data[-2:]):
        assert difference(decode(odd).pixels, Image.open(io.BytesIO(data))) < 1
        for ending in (b"", b"\xff\xd9"):
            with pytest.raises(UnreadableImageError):
                decode(odd[: len(odd) // 2] + ending)
    assert decode(data + b"a video follows").size == PHOTO.size


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(("kind", "options"), FORMS)
def test_random_damage_raises_nothing_else(kind, options):
    data = encoded(PHOTO.reduce(4), kind, orientation=6, **options)
    rng = np.random.default_rng(2)
    for _ in range(150):
        damaged = np.frombuffer(data, np.uint8).copy()
        damaged[rng.integers(0, min(len(data), 700), 2)] = rng.integers(0, 256, 2)
        with contextlib.suppress(UnreadableImageError):
            assert decode(damaged.tobytes(), lambda _: (16, 16)).pixels.shape[2] == 4


@pytest.mark.parametrize("progressive", [False, True])
def test_a_jpeg_needs_every_pixel_but_no_end_marker(progressive):
    data = encoded(PHOTO, progressive=progressive)
    for filling in (b"", bytes(500)):
        assert (decode(data[:-2] + filling).pixels == decode(data).pixels).all()
    between_scans = [
        at for at in range(len(data)) if data[at : at + 2] in (b"\xff\xda", b"\xff\xc4")
    ]
    for end in [*between_scans, len(data) - 12]:
        with pytest.raises(UnreadableImageError, match="truncated"):
            decode(data[:end].ljust(len(data) * (end % 2), b"\0"))


@pytest.mark.parametrize("orientation", [1, 3, 6])
@pytest.mark.parametrize("compression", [None, "tiff_lzw"])
def test_tiff_is_read_upright(orientation, compression):
    stream = io.BytesIO()
    PHOTO.save(stream, "TIFF", tiffinfo={274: orientation}, compression=compression)
    pixels, size = decode(stream.getvalue())
    upright = PHOTO.rotate({1: 0, 3: 180, 6: 270}[orientation], expand=True)
    assert size == upright.size
    assert difference(pixels, upright) == 0


def test_the_preview_in_a_raw_file_is_not_taken_for_the_photo():
    stream = io.BytesIO()
    PHOTO.save(stream, "TIFF", tiffinfo={50706: b"\1\4\0\0"})
    with pytest.raises(UnreadableImageError, match="raw"):
        decode(stream.getvalue())


def test_heic_is_read_upright_with_its_tags():
    # Red above blue, 64 by 32 pixels, which the file says to turn a quarter to the right.
    data = (Path(__file__).parent / "turned.heic").read_bytes()
    pixels, size = decode(data)
    assert size == (32, 64)
    assert pixels[32, [4, 28], :3] == pytest.approx(np.array([[0, 0, 255], [255, 0, 0]]), abs=12)
    assert read_tags(data).latitude == pytest.approx(48.5)
    for end in (40, len(data) // 2, len(data) - 20):
        with pytest.raises(UnreadableImageError):
            decode(data[:end])


def test_a_segment_that_is_not_needed_may_be_malformed():
    data = encoded(PHOTO)
    for segment in (b"\xff\xe2\x00\x0eICC_PROFILE\0", b"\xff\xe0\x00\x07JFIF\0"):
        assert difference(decode(data[:2] + segment + data[2:]).pixels, PHOTO) < 7


LARGE = street_photo(1, (640, 480))
PROGRESSIVE = encoded(LARGE, progressive=True)


def halved(data):
    return decode(data, lambda _: (320, 240)).pixels


def test_a_reduced_progressive_picture_needs_only_some_scans_and_keeps_its_colours():
    assert len(needed_scans(PROGRESSIVE, read_jpeg_header(PROGRESSIVE), 2)) < len(PROGRESSIVE) / 2
    assert difference(halved(PROGRESSIVE), LARGE.reduce(2)) < 5
    baseline = halved(encoded(LARGE))
    assert halved(PROGRESSIVE).mean(axis=(0, 1)) == pytest.approx(baseline.mean((0, 1)), abs=0.2)


def test_a_coarse_progressive_file_has_no_bits_to_spare():
    coarse = [encoded(LARGE, quality=40, progressive=each) for each in (True, False)]
    assert (halved(coarse[0]) == halved(coarse[1])).all()


def test_a_progressive_file_that_is_cut_or_overwritten_is_refused():
    data, noise = PROGRESSIVE, np.random.default_rng(0).bytes(2000)
    between_scans = [at for at in range(1000, len(data)) if data[at : at + 2] == b"\xff\xc4"]
    for at in [*np.linspace(0.1 * len(data), 0.8 * len(data), 15, dtype=int), *between_scans]:
        for damaged in (
            data[:at],
            data[:at] + data[-2:],
            data[:at] + bytes(len(data) - at) + data[-2:],
            data[:at] + noise + data[at + len(noise) :],
        ):
            with pytest.raises(UnreadableImageError):
                halved(damaged)


def test_damage_in_a_skipped_scan_is_refused_or_changes_no_pixel():
    data, clean, rng = PROGRESSIVE, halved(PROGRESSIVE), np.random.default_rng(0)
    refused = 0
    for _ in range(150):
        at, length = rng.integers(data.rindex(b"\xff\xda"), len(data) - 2), 2 ** rng.integers(12)
        filling = (b"", bytes(length), rng.bytes(length))[rng.integers(3)]
        try:
            assert (halved(data[:at] + filling + data[at + length :]) == clean).all()
        except UnreadableImageError:
            refused += 1
    assert 20 < refused < 150
