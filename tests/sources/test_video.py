import io
import os
import shutil
import struct
from datetime import timedelta
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps
from PIL.ExifTags import IFD, Base

import greenview
from greenview.errors import BlockedError, InputError, JobError
from greenview.imagery.tags import read_tags
from greenview.sources.registry import own_photos_of
from greenview.sources.video import FrameReader
from greenview.tasks import fetch_files
from greenview.tasks.job_options import check_settings
from tests.jobs import EAST, METRE, NORTH, all_rows, by, photo_street, rows, run, write_csv
from tests.photos import street_photo
from tests.videos import (
    FPS,
    LOCAL,
    SPEED,
    START,
    camm,
    gps5,
    gps9,
    latitude_at,
    number_of,
    numbered,
    save_gpx,
    save_video,
    street,
    tag_as_sphere,
)

ANDROID = {"com.android.version": "14"}
AT_END = START + timedelta(seconds=8)


def opened(source="ride.mp4", **options):
    return own_photos_of(check_settings({"source": source, **options}))


def frames(source="ride.mp4", **options):
    """Each frame's listing, and the number that its picture shows."""
    photos = opened(source, **options)
    listed = [photo for photo in photos.list_photos() if photo.latitude is not None]
    return [(photo, number_of(photos.read(photo.locator, None)[0])) for photo in listed]


def metres(photo):
    return (photo.latitude - NORTH) / METRE


def assert_in_place(found, count, *, rate=1):
    assert len(found) == count
    for photo, number in found:
        assert metres(photo) == pytest.approx(number / FPS * SPEED * rate, abs=2.1)
        assert photo.longitude == pytest.approx(EAST)
        assert (photo.heading_deg, photo.taken) == (0, "2024-06-01")


@pytest.mark.parametrize("gps", [gps5, gps9, camm])
def test_a_video_is_placed_by_its_own_gps(gps):
    save_video("ride.mp4", gps=gps, written=START + LOCAL)
    found = frames()
    assert_in_place(found, 4)
    assert np.diff([metres(photo) for photo, _ in found]) == pytest.approx(10, abs=0.1)


@pytest.mark.parametrize("fault", [{"fix": 0}, {"dop": 30}])
def test_no_frame_is_taken_without_a_good_fix(fault, caplog):
    save_video("ride.mp4", 16, gps=lambda s: gps5(s, **(fault if 3 <= s < 12 else {})))
    found = frames()
    assert_in_place(found, 4)
    assert not [photo for photo, _ in found if 15 < metres(photo) < 59]
    assert "9 of its 16 seconds are left out" in caplog.text


def test_a_time_lapse_is_placed_at_its_frames():
    save_video("ride.mp4", 4, gps=lambda second: gps5(second, rate=30))
    assert_in_place(frames(), 40, rate=30)


def test_the_sharpest_frame_near_each_spot_is_taken():
    save_video("ride.mp4", picture=lambda n: numbered(n, sharp=n % 20 in (2, 10)), gps=gps5)
    assert [number for _, number in frames()] == [2, 22, 42, 62]


@pytest.mark.parametrize("codec", ["libx264", "libx265"])
def test_every_frame_is_found_by_seeking(codec):
    save_video("ride.mp4", 4, codec=codec, gps=lambda second: gps5(second, rate=30))
    locators = [photo.locator for photo in opened().list_photos()]
    assert [number_of(opened().read(each, None)[0]) for each in locators] == list(range(40))


def test_frames_do_not_depend_on_the_order_of_reading():
    save_video("ride.mp4", gps=gps5)
    photos = opened(spacing=3)
    locators = [photo.locator for photo in photos.list_photos()]
    in_order = [photos.read(locator, None) for locator in locators]
    assert [photos.read(locator, None) for locator in locators[::-1]] == in_order[::-1]


@pytest.mark.parametrize(
    ("name", "video", "track"),
    [
        ("ride.mp4", {}, range(-60, 60)),
        ("ride.MOV", {"written": START + LOCAL}, range(-60, 60)),
        ("GH010001.MP4", {"written": START + LOCAL, "handler": "GoPro AVC"}, range(-60, 60)),
        ("ride.mp4", {"written": AT_END}, range(-1, 10)),
        ("ride.mp4", {"written": AT_END, "tags": ANDROID}, range(-60, 10)),
        ("VID_20240601_100000.mp4", {"written": AT_END, "tags": ANDROID}, range(-60, 60)),
        ("ride.mp4", {"written": START - LOCAL, "gps": gps5}, range(-60, 60)),
        (
            "ride.mov",
            {
                "written": AT_END,
                "tags": {"com.apple.quicktime.creationdate": "2024-06-01T10:00+09"},
            },
            range(-60, 60),
        ),
    ],
)
def test_a_clock_is_settled_where_the_data_allow(name, video, track):
    assert_in_place(frames(save_video(name, **video), gpx=save_gpx("ride.gpx", track)), 4)


@pytest.mark.parametrize(
    ("video", "track", "offset"),
    [
        ({"written": AT_END, "tags": ANDROID}, [range(-60, 60)], -8),
        ({"written": AT_END}, [range(-60, 10)], -8),
        ({"written": START + LOCAL}, [range(-60, 60), range(-3660, -3540)], -32400),
        ({"written": START + timedelta(days=3, seconds=7)}, [range(60)], -259207),
    ],
)
def test_an_unsettled_clock_stops_the_job_and_names_the_offset(video, track, offset):
    save_video("ride.mp4", **video)
    with pytest.raises(InputError, match=f"--gpx-offset {offset} if") as raised:
        run(source="ride.mp4", gpx=save_gpx("ride.gpx", *track))
    assert f"{video['written']:%Y-%m-%d %H:%M:%S} to " in str(raised.value)
    assert "the GPX track: 2024-06-01 0" in str(raised.value)
    assert_in_place(frames(gpx="ride.gpx", gpx_offset=offset), 4)


def test_a_video_without_a_time_counts_from_the_tracks_start():
    save_video("ride.mp4", written=None)
    with pytest.raises(InputError, match=r"does not say when it began.*--gpx-offset"):
        frames(gpx=save_gpx("ride.gpx", range(-20, 60)))
    assert_in_place(frames(gpx="ride.gpx", gpx_offset=20), 4)


def test_a_phones_time_lapse_is_not_taken_for_real_time():
    save_video("ride.mp4", tags={**ANDROID, "com.android.capture.fps": "2.0"})
    assert frames(gpx=save_gpx("ride.gpx", range(60)), gpx_offset=0) == []


def test_a_gopros_chapters_follow_each_other():
    for chapter in (0, 1, 3):
        save_video(
            f"card/GX0{chapter + 1}0007.MP4",
            4,
            written=START + LOCAL,
            handler="GoPro H.265",
            picture=lambda number, chapter=chapter: numbered(number + chapter * 4 * FPS),
        )
    assert_in_place(frames("card", gpx=save_gpx("ride.gpx", range(-5, 30))), 4)


def test_no_frame_lies_in_a_gap_or_beyond_the_track():
    save_video("ride.mp4", 30)
    found = frames(gpx=save_gpx("ride.gpx", [*range(3, 9), *range(20, 26)]), gpx_offset=0)
    assert_in_place(found, 6)
    assert all(30 <= number <= 80 or 200 <= number <= 250 for _, number in found)


@pytest.mark.parametrize("flags", ["+faststart", "+frag_keyframe+delay_moov"])
def test_a_cut_video_gives_the_frames_that_it_has(flags, caplog):
    whole = save_video("ride.mp4", 16, flags=flags, picture=lambda n: numbered(n, sharp=n % 2))
    assert_in_place(frames(gpx=save_gpx("ride.gpx", range(20))), 8)
    whole.write_bytes(whole.read_bytes()[: whole.stat().st_size * 6 // 10])
    found = frames(gpx="ride.gpx")
    assert 3 <= len(found) <= 6
    assert_in_place(found, len(found))
    assert "ride.mp4 is cut short" in caplog.text


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("a.mp4", Path.touch, "no GPS track, of its own or from --gpx"),
        ("a.mp4", lambda file: file.write_bytes(file.read_bytes()[:3000]), "before its index"),
        ("a.mp4", lambda file: tag_as_sphere(file, kind=b"cbmp"), "export it as equirectangular"),
        ("a.mp4", lambda file: tag_as_sphere(file, stereo=1), "export it as monoscopic"),
        ("a.360", Path.touch, "export it from GoPro Player"),
        ("a.INSV", Path.touch, "export it from Insta360 Studio"),
    ],
)
def test_a_video_that_gives_nothing_says_why(name, change, message):
    change(save_video(name, 1))
    with pytest.raises(InputError, match=message):
        greenview.estimate(source=name)


def first_frame():
    photos = opened()
    return photos.read(next(photos.list_photos()).locator, None)[0]


@pytest.mark.parametrize("degrees", [90, 180, -90])
def test_frames_are_turned_as_the_tags_say(degrees):
    def lying(_number):
        return numbered(1234).rotate(-degrees, expand=True)

    save_video("ride.mp4", 1, picture=lying, rotation=degrees, gps=gps5)
    assert Image.open(io.BytesIO(first_frame())).size == (96, 64)
    assert number_of(first_frame()) == 1234


@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_a_mirrored_video_is_shown_as_a_player_would(degrees):
    def lying(_number):
        return ImageOps.mirror(numbered(1234)).rotate(-degrees, expand=True)

    save_video("ride.mp4", 1, picture=lying, rotation=degrees, mirrored=True, gps=gps5)
    assert number_of(first_frame()) == 1234


@pytest.mark.parametrize(
    ("lens", "rotation", "fov"), [(b"L", 0, 79.5), (b"L", 90, 58), (b"W", 0, 71.6)]
)
def test_a_gopro_tells_its_lens(lens, rotation, fov):
    file = save_video("ride.mp4", 1, gps=gps5, tags={"firmware": "H19"}, rotation=rotation)
    settings = b"VFOVc\1\0\1" + lens + b"\0\0\0ZFOVf\4\0\1" + struct.pack(">f", 90)
    file.write_bytes(file.read_bytes() + struct.pack(">I4s", 32, b"free") + settings)
    assert next(opened().list_photos()).fov_deg == pytest.approx(fov, abs=0.1)


def test_a_sphere_keeps_its_tags():
    tag_as_sphere(save_video("ride.mp4", 1, gps=gps5), pitch=10, roll=-20)
    assert read_tags(first_frame()).camera.projection == "panorama"
    assert b'PosePitchDegrees="10" GPano:PoseRollDegrees="-20"' in first_frame()


def timed_photo(path, seconds, zone=None):
    exif = Image.Exif()
    moment = START + LOCAL + timedelta(seconds=seconds)
    exif.get_ifd(IFD.Exif)[Base.DateTimeOriginal] = f"{moment:%Y:%m:%d %H:%M:%S}"
    if zone:
        exif.get_ifd(IFD.Exif)[Base.OffsetTimeOriginal] = zone
    street_photo(seconds).save(path, exif=exif)


@pytest.mark.parametrize("zone", [None, "+09:00"])
@pytest.mark.parametrize("source", ["photos", "photos.csv"])
def test_a_track_places_the_photos_that_have_no_position(zone, source):
    (own,) = photo_street("photos", 1, first=50).iterdir()
    for seconds in (10, 20, 45, 70, 200):
        timed_photo(f"photos/at-{seconds}.jpg", seconds, zone)
    write_csv("photos.csv", [{"path": path} for path in Path("photos").iterdir()])
    gpx = save_gpx("tracks/a.gpx", range(30), range(60, 90)).parent
    assert run(source=source, gpx=gpx, model="colour").captures == {"scored": 4, "no position": 2}
    placed = {Path(row["capture"]).stem: row["latitude"] for row in rows("job", "capture_gvi")}
    assert placed.pop(own.stem) == pytest.approx(NORTH + 1500 * METRE, abs=1e-6)
    for seconds in (10, 20, 70):
        assert placed[f"at-{seconds}"] == pytest.approx(latitude_at(seconds), abs=1e-7)


def test_a_track_dates_a_photo_whose_clock_is_months_out_and_passes_over_a_pipe():
    Path("photos").mkdir()
    slow_s = 150 * 86_400
    exif = Image.Exif()
    moment = START + timedelta(seconds=10 - slow_s)
    exif.get_ifd(IFD.Exif)[Base.DateTimeOriginal] = f"{moment:%Y:%m:%d %H:%M:%S}"
    for suffix in ("jpg", "png", "webp", "tif"):
        street_photo(1).save(f"photos/slow.{suffix}", exif=exif.tobytes())
    if hasattr(os, "mkfifo"):
        os.mkfifo("photos/pipe.jpg")
    options = {"source": "photos", "gpx": save_gpx("a.gpx", range(30)), "gpx_offset": slow_s}
    listed = own_photos_of(check_settings(options)).list_photos()
    days = [photo.taken for photo in listed if photo.latitude is not None]
    assert days == [f"{START + LOCAL:%Y-%m-%d}"] * 4


def test_a_stopped_run_decodes_no_frame_again(monkeypatch):
    save_video("ride.mp4", picture=street, gps=gps5)
    monkeypatch.setattr(fetch_files, "_BATCH_S", 0)
    decoded, sharpest = [], FrameReader.sharpest

    def until_unplugged(reader, *span):
        if len(decoded) == 2:
            decoded.append(None)
            raise BlockedError("The disk is unplugged.")
        decoded.append(span)
        return sharpest(reader, *span)

    monkeypatch.setattr(FrameReader, "sharpest", until_unplugged)
    with pytest.raises(JobError, match="unplugged"):
        run(source="ride.mp4", model="colour", workers=1)
    assert run(source="ride.mp4", model="colour", workers=1).captures == {"scored": 4}
    assert len(decoded) == len(set(decoded)) == 5


def test_a_folder_of_videos_and_photos_is_one_job(monkeypatch):
    photo_street("ride", 2, first=10)
    save_video("ride/a.mp4", picture=street, gps=gps5)
    save_video("ride/still.mp4", 1)
    save_video("ride/raw.insv", 1)
    assert greenview.estimate(source="ride").images == 8
    options = {"source": "ride", "model": "colour", "spacing": 10}
    assert run(**options).captures == {"scored": 6, "no position": 1, "unreadable": 1}

    monkeypatch.setattr(fetch_files, "_BATCH_S", 0)
    run("in pieces", **options)
    assert all_rows("in pieces") == all_rows("job")

    shutil.move("ride/a.mp4", "a.mp4")
    greenview.report("job", "report.html")
    assert "data:image/jpeg" in Path("report.html").read_text(encoding="utf-8")


def test_a_corrected_offset_moves_the_frames_of_the_same_job():
    save_video("ride.mp4", 4, picture=street)
    options = {"source": "ride.mp4", "gpx": save_gpx("ride.gpx", range(60)), "model": "colour"}
    for offset in (20, 0):
        run(**options, gpx_offset=offset)
        first = by("capture", rows("job", "capture_gvi"))["ride.mp4#t=00000.0000"]
        assert first["latitude"] == pytest.approx(latitude_at(offset), abs=1e-7)
