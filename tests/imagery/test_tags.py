import io
import struct
import subprocess
import sys
import zlib

import numpy as np
import pytest
from PIL import ExifTags, Image, PngImagePlugin
from PIL.TiffImagePlugin import IFDRational

from greenview.errors import UnreadableImageError
from greenview.imagery.decoding import decode
from greenview.imagery.pictures import Camera, SphereCrop
from greenview.imagery.tags import read_tags
from tests.photos import save_photo

POSITION = {1: "S", 2: (33.0, 51.0, 36.0), 3: "W", 4: (70.0, 30.0, 0.0)}


def photo(size=(64, 48), kind="JPEG", gps=None, details=None, orientation=1, xmp="", **options):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    exif[ExifTags.Base.XResolution] = 72.0
    if gps:
        exif[ExifTags.IFD.GPSInfo] = gps
    if details:
        exif[ExifTags.IFD.Exif] = details
    stream = io.BytesIO()
    Image.new("RGB", size).save(stream, kind, exif=exif.tobytes(), xmp=xmp.encode(), **options)
    return stream.getvalue()


def gpano(**properties):
    attributes = " ".join(f'GPano:{name}="{value}"' for name, value in properties.items())
    return f"<rdf:Description {attributes}/>"


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp"])
def test_reads_back_what_pillow_wrote(tmp_path, suffix):
    rng = np.random.default_rng(0)
    for latitude, longitude, heading in rng.uniform((-90, -180, 0), (90, 180, 360), (20, 3)):
        path = tmp_path / f"a.{suffix}"
        save_photo(path, Image.new("RGB", (8, 8)), latitude, longitude, heading, "2021-07-28")
        tags = read_tags(path.read_bytes())
        assert (tags.latitude, tags.longitude) == pytest.approx((latitude, longitude), abs=1e-7)
        assert tags.camera.heading_deg == pytest.approx(heading)
        assert (tags.taken, tags.position_fault) == ("2021-07-28", None)


@pytest.mark.parametrize(
    ("gps", "fault"),
    [
        (None, "no GPS position"),
        (POSITION | {2: (0.0, 0.0, 0.0), 4: (0.0, 0.0, 0.0)}, "(0, 0)"),
        (POSITION | {2: (91.0, 0.0, 0.0)}, "out of range"),
        (POSITION | {4: (IFDRational(7, 0), 0.0, 0.0)}, "damaged"),
        (POSITION | {9: "V"}, "no fix"),
        (POSITION | {2: (48.0, 30.0, 5954.0)}, "damaged"),
        (POSITION | {2: (48.0, 30.0, IFDRational(7, 0))}, "damaged"),
        ({1: "N", 2: (3.0, 0.0, 0.0)}, "incomplete"),
        ({2: POSITION[2], 4: POSITION[4]}, "incomplete"),
    ],
)
def test_a_bad_position_is_none_with_a_reason(gps, fault):
    tags = read_tags(photo(gps=gps))
    assert tags.latitude is tags.longitude is None
    assert fault in tags.position_fault


def test_a_position_in_xmp_serves_where_exif_has_none():
    tags = read_tags(photo(xmp='<a exif:GPSLatitude="33,51.6S" exif:GPSLongitude="70,30,36E"/>'))
    assert (tags.latitude, tags.longitude) == pytest.approx((-33.86, 70.51))


@pytest.mark.parametrize(
    ("written", "taken"),
    [
        ("2020-10-17T13:29:30", "2020-10-17"),
        ("2021:02:30 10:00:00", None),
        ("0000:00:00 00:00:00", None),
        ("1970:01:01 00:00:07", None),
        ("9999:01:01 00:00:00", None),
        ("    :  :     :  :  ", None),
    ],
)
def test_dates(written, taken):
    assert read_tags(photo(details={ExifTags.Base.DateTimeOriginal: written})).taken == taken


@pytest.mark.parametrize(
    ("size", "xmp", "override", "projection"),
    [
        ((1024, 512), "", None, "panorama"),
        ((1000, 511), "", None, "flat"),
        ((1024, 576), "", None, "flat"),
        ((64, 32), gpano(ProjectionType="equirectangular"), None, "panorama"),
        (
            (64, 32),
            "<GPano:ProjectionType>equirectangular</GPano:ProjectionType>",
            None,
            "panorama",
        ),
        ((1024, 512), gpano(ProjectionType="cylindrical"), None, "flat"),
        ((1024, 512), gpano(ProjectionType="equirectangular"), "flat", "flat"),
        ((64, 48), "", "panorama", "panorama"),
    ],
)
def test_what_is_a_panorama(size, xmp, override, projection):
    assert read_tags(photo(size, xmp=xmp), override).camera.projection == projection


def test_xmp_is_found_in_png_and_webp():
    xmp = gpano(ProjectionType="equirectangular", PoseHeadingDegrees=12.5)
    info = PngImagePlugin.PngInfo()
    info.add_itxt("XML:com.adobe.xmp", xmp, zip=True)
    for data in (photo((64, 32), "PNG", pnginfo=info), photo((64, 32), "WEBP", xmp=xmp)):
        assert read_tags(data).camera == Camera("panorama", 12.5)


def test_a_resized_partial_sphere_keeps_its_crop_and_gives_its_own_centre():
    xmp = gpano(
        ProjectionType="equirectangular",
        PoseHeadingDegrees=10,
        FullPanoWidthPixels=8000,
        FullPanoHeightPixels=4000,
        CroppedAreaImageWidthPixels=4000,
        CroppedAreaImageHeightPixels=2000,
        CroppedAreaLeftPixels=0,
        CroppedAreaTopPixels=1000,
    )
    camera = read_tags(photo((64, 32), xmp=xmp)).camera
    assert camera == Camera("panorama", 280, crop=SphereCrop(0, 0.25, 0.5, 0.5))


@pytest.mark.parametrize(("orientation", "fov"), [(1, 90.0), (6, 67.38)])
def test_field_of_view_is_horizontal_once_upright(orientation, fov):
    data = photo((60, 40), details={0xA405: 18}, orientation=orientation)
    assert read_tags(data).camera.fov_deg == pytest.approx(fov, abs=0.01)


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (b"", "empty"),
        (b"<html></html>", "not a JPEG, PNG, WebP, HEIC or TIFF"),
        (photo(kind="BMP"), "not a JPEG, PNG, WebP, HEIC or TIFF"),
        (photo()[:100], "truncated"),
    ],
    ids=["empty", "text", "bitmap", "cut"],
)
def test_other_files_are_unreadable(data, reason):
    with pytest.raises(UnreadableImageError, match=reason):
        read_tags(data)


def claiming(kind, width, height):
    data = photo(kind=kind)
    if kind == "JPEG":
        at = data.index(b"\xff\xc0") + 5
        return data[:at] + struct.pack(">HH", height, width) + data[at + 4 :]
    chunk = b"IHDR" + struct.pack(">II", width, height) + data[24:29]
    return data[:12] + chunk + struct.pack(">I", zlib.crc32(chunk)) + data[33:]


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
def test_the_size_limit_is_read_from_the_header(kind):
    assert read_tags(claiming(kind, 20_000, 15_000)).camera.projection == "flat"
    for height in (15_001, 60_000):
        with pytest.raises(UnreadableImageError, match="300 megapixels"):
            read_tags(claiming(kind, 20_000, height))


def test_png_tags_may_follow_the_pixels():
    data = photo(kind="PNG", gps=POSITION, orientation=6)
    tags, pixels, end = (data.index(name) - 4 for name in (b"eXIf", b"IDAT", b"IEND"))
    moved = data[:tags] + data[pixels:end] + data[tags:pixels] + data[end:]
    assert read_tags(moved).latitude == pytest.approx(-33.86)
    assert decode(moved).size == (48, 64)


def test_a_damaged_tag_is_passed_over_quietly_in_any_thread():
    data = photo(gps=POSITION | {17: 4.5})
    pointer = data.index(b"\x00\x11\x00\x05") + 8
    damaged = data[:pointer] + b"\x00\xff\xff\xff" + data[pointer + 4 :]
    # In a process of its own, since pytest replaces the filters for warnings.
    script = """
import sys
from concurrent.futures import ThreadPoolExecutor
from greenview.imagery.tags import read_tags
(tags,) = set(ThreadPoolExecutor(4).map(read_tags, [sys.stdin.buffer.read()] * 200))
print(round(tags.latitude), tags.camera.heading_deg)
"""
    result = subprocess.run([sys.executable, "-c", script], input=damaged, capture_output=True)
    assert (result.stdout.split(), result.stderr) == ([b"-34", b"None"], b"")


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_damaged_exif_never_raises():
    data = photo(gps=POSITION | {17: 4.5}, details={0xA405: 18, 0x9003: "2020:01:02 03:04:05"})
    start, end = data.index(b"Exif\0\0") + 6, data.index(b"\xff\xdb")
    rng = np.random.default_rng(1)
    for _ in range(3000):
        damaged = np.frombuffer(data, np.uint8).copy()
        damaged[rng.integers(start, end, 4)] = rng.choice([0, 1, 2, 5, 11, 12, 127, 255], 4)
        tags = read_tags(damaged.tobytes())
        assert (tags.latitude is None) == (tags.position_fault is not None)
        assert tags.latitude is None or (abs(tags.latitude) <= 90 and abs(tags.longitude) <= 180)


def exif_xmp(**properties):
    return gpano(**properties).replace("GPano", "exif")


@pytest.mark.parametrize(
    ("tags", "position"),
    [
        ({"gps": POSITION | {2: (33.0, 51.6, IFDRational(0, 0))}}, (-33.86, -70.5)),
        ({"xmp": exif_xmp(GPSLatitude=-33.86, GPSLongitude=70.5)}, (-33.86, 70.5)),
        ({"xmp": exif_xmp(GPSLatitude=3, GPSLongitude=7, GPSLongitudeRef="W")}, (3, -7)),
        ({"xmp": exif_xmp(GPSLatitude="-3,30N", GPSLongitude="7,0E")}, (None, None)),
        ({"xmp": exif_xmp(GPSLatitude="-3,30S", GPSLongitude="7,0E")}, (-3.5, 7)),
    ],
)
def test_other_forms_of_a_position(tags, position):
    found = read_tags(photo(**tags))
    assert (found.latitude, found.longitude) == pytest.approx(position)


def test_mapillary_writes_its_tags_in_the_description():
    written = (
        '{"MAPLatitude": -8.9, "MAPLongitude": 7.7, "MAPCaptureTime": "2016_09_24_08_59_59_635", '
        '"MAPCompassHeading": {"TrueHeading": 107}}'
    )
    tags = read_tags(photo(details={ExifTags.Base.ImageDescription: written}))
    assert (tags.latitude, tags.taken, tags.camera.heading_deg) == (-8.9, "2016-09-24", 107)


@pytest.mark.parametrize(
    ("clock", "gps", "taken"),
    [
        ("2016:01:01", "2023:07:15", "2023-07-15"),
        ("2023:08:01", "2023:07:31", "2023-08-01"),
        ("2023:07:15", "2003:11:29", "2023-07-15"),
        ("2023:07:15", "1980:01:06", "2023-07-15"),
    ],
)
def test_the_gps_date_beats_a_clock_that_is_wrong(clock, gps, taken):
    assert read_tags(photo(gps={29: gps}, details={0x9003: f"{clock} 00:03:10"})).taken == taken


def test_the_date_of_capture_in_xmp_beats_that_of_editing():
    xmp = exif_xmp(DateTimeOriginal="2023-07-15T12:00:00")
    assert read_tags(photo(details={306: "2025:11:20 09:00:00"}, xmp=xmp)).taken == "2023-07-15"


@pytest.mark.parametrize(("pose", "direction", "heading"), [(0, 68, 68), (5, 68, 5), (0, 4e9, 0)])
def test_a_pose_of_0_gives_way_to_a_direction(pose, direction, heading):
    xmp = gpano(ProjectionType="equirectangular", PoseHeadingDegrees=pose, PoseRollDegrees=-4)
    camera = read_tags(photo((64, 32), gps={17: float(direction)}, xmp=xmp)).camera
    assert camera == Camera("panorama", heading, roll_deg=-4)


def test_an_ordinary_lens_makes_a_photo_flat_whatever_its_shape():
    camera = read_tags(photo((1024, 512), details={0xA405: 28})).camera
    assert (camera.projection, camera.guessed) == ("flat", False)
