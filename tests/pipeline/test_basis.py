"""A job's areas compare like with like, whatever cameras and seasons its photos mix."""

import math
from pathlib import Path
from unittest.mock import ANY

import numpy as np
import openpyxl
import pytest
from PIL import ExifTags, Image

import greenview
from greenview.errors import InputError, JobError
from tests.jobs import EAST, METRE, NORTH, by, cli, photo_street, rows, run, write_boxes, write_csv
from tests.photos import street_photo, through_a_fisheye
from tests.standins.mapillary import MapillaryStandIn
from tests.standins.world import Site, World

PLACES = 5


def painted(place, size, turn, rise, hedges=0.3):
    """A street whose hedges grow taller towards its sides. `rise` is each pixel's slope."""
    pixels = np.array(street_photo(place, size, green=0))
    green = abs(rise) < (hedges + place / 50) * abs(np.sin(turn)) ** 0.5
    light = np.random.default_rng(place).uniform(0.7, 1.3, (green.sum(), 1))
    pixels[green] = light * (68, 108, 44)
    return Image.fromarray(pixels)


def panorama(place, hedges=0.3):
    turn, rise = (np.linspace(-1, 1, 2 * n + 1)[1::2] for n in (1024, 512))
    return painted(place, (1024, 512), turn * np.pi, np.tan(rise[:, None] * np.pi / 2), hedges)


def through_lens(place, fov, size=(400, 300), turn=0):
    """What a pinhole camera sees of the same street."""
    step = 2 * math.tan(math.radians(fov / 2)) / size[0]
    x, y = ((np.arange(n) + 0.5 - n / 2) * step for n in size)
    return painted(place, size, np.arctan(x) + math.radians(turn), y[:, None] / np.hypot(x, 1))


def street(folder, district, picture, *, places=range(PLACES), **cells):
    """Save `picture(place)` for each place, and give their rows in a list of photos."""
    Path(folder).mkdir(exist_ok=True)
    listed = []
    for place in places:
        (image := picture(place)).save(path := f"{folder}/{place}.jpg", quality=92)
        position = {"latitude": NORTH + 40 * place * METRE, "longitude": EAST + district / 100}
        usual = {"capture": None, "taken": "2024-06-15", "fov": None, "heading": 50}
        usual["projection"] = "panorama" if image.width == 1024 else "flat"
        listed.append({"path": path, **position, **usual, **cells})
    return listed


def job(name, listed, **options):
    boxes = {
        key: (EAST + at / 100 - 0.004, NORTH - 0.01, EAST + at / 100 + 0.004, NORTH + 0.01)
        for at, key in enumerate("abc")
    }
    given = {"districts": write_boxes("districts.geojson", boxes), "model": "colour"}
    return run(name, source=write_csv(f"{name}.csv", listed), **given, **options)


def gvi(name):
    return {key: row["gvi"] for key, row in by("district", rows(name, "district_gvi")).items()}


@pytest.mark.usefixtures("either_database")
def test_the_same_places_read_alike_through_any_camera():
    listed = street("round", 0, panorama)
    listed += street("phone", 1, lambda place: through_lens(place, 70), fov=70)
    listed += street("wide", 2, lambda place: through_lens(place, 105, (640, 360)), fov=105)
    listed += street("zoom", 2, lambda place: through_lens(place, 40), places=[7], fov=40)
    home = write_csv("homes.csv", [{"id": "h", "latitude": NORTH, "longitude": EAST}])
    status = job("mixed", listed, points=home, buffer=20)

    assert (status.basis, status.season) == ("ahead", "leaf-on")
    assert status.captures == {"scored": 15, "other camera": 1}
    found = gvi("mixed")
    assert found["b"] == pytest.approx(found["a"], abs=2) == found["c"]
    assert {row["basis"] for row in rows("mixed", "district_gvi")} == {"ahead"}

    captures = by("capture", rows("mixed", "capture_gvi"))
    own = {key: row["gvi"] for key, row in captures.items()}
    assert own["zoom/7.jpg"] == pytest.approx(
        greenview.score("zoom", model="colour")["gvi"][0], abs=0.01
    )
    assert np.mean([own[f"phone/{n}.jpg"] - own[f"round/{n}.jpg"] for n in range(PLACES)]) > 5
    (point,), (buffer,) = rows("mixed", "point_gvi"), rows("mixed", "buffer_gvi")
    assert point["gvi"] == buffer["gvi"] == captures["round/0.jpg"]["gvi_ahead"]
    assert "Set aside: 1 capture" in " ".join(cli("districts", "mixed").stdout.split())


def test_a_rare_camera_is_set_aside_and_moves_nothing():
    listed = street("phone", 0, lambda place: through_lens(place, 70), places=range(9), fov=70)
    job("alone", listed)
    status = job("joined", listed + street("round", 0, panorama, places=[12]))
    assert (status.basis, status.captures) == ("flat", {"scored": 9, "other camera": 1})
    assert gvi("joined") == gvi("alone")


def test_a_fisheye_is_like_no_other_camera():
    def fisheye(place):
        return through_a_fisheye(through_lens(place, 120), 215)[0]

    phone = street("phone", 0, lambda place: through_lens(place, 70), places=range(9))
    joined = job("joined", phone + street("fish", 0, fisheye, places=[12]))
    assert (joined.basis, joined.captures) == ("flat", {"scored": 9, "other camera": 1})
    alone = job("alone", street("fish", 0, fisheye))
    assert (alone.basis, alone.captures) == ("flat", {"scored": 5})
    assert "fisheye" in " ".join(alone.basis_notes)
    assert greenview.compare("joined", "alone").attrs["city"]["pairs"] == 0
    assert greenview.compare("alone", "alone").attrs["city"]["pairs"] == PLACES

    too_wide = street("wide", 1, lambda place: through_lens(place, 120), fov=170)
    assert job("wide", phone + too_wide).captures == {"scored": 9, "other camera": 5}


def in_turns(district, fov, size, turns=(0, 90, 180, 270), /, **cells):
    """Captures of several pictures. Exactly opposite ones would be the same, and count once."""
    return [
        row | {"capture": f"{district}-{at}", "heading": turn, **cells}
        for turn in turns
        for at, row in enumerate(
            street(
                f"{district}-{turn}",
                district,
                lambda at, turn=turn: through_lens(at, fov, size, 1.01 * turn),
            )
        )
    ]


@pytest.mark.parametrize(
    ("fov", "size", "listed_fov", "given", "basis", "all_round"),
    [
        (90, (320, 320), None, {}, "panorama", True),
        (90, (320, 320), None, {"views": "equirectangular"}, "ahead", True),
        (60, (320, 320), None, {"fov": 60}, "ahead", False),
        (90, (480, 270), 90, {}, "ahead", True),
    ],
)
def test_only_views_like_a_panorama_s_share_its_basis(
    fov, size, listed_fov, given, basis, all_round
):
    listed = street("round", 0, panorama) + in_turns(1, fov, size, fov=listed_fov)
    if "fov" in given:
        assert job("job", listed).basis == "panorama"
    assert job("job", listed, **given).basis == basis
    assert gvi("job")["b"] == pytest.approx(gvi("job")["a"], abs=2)
    assert by("capture", rows("job", "capture_gvi"))["1-0"]["panorama"] == all_round


def test_captures_that_also_look_sideways_are_unlike_single_photos():
    listed = street("one", 0, lambda place: through_lens(place, 70))
    assert job("job", listed + in_turns(1, 70, (400, 300), (0, 90)), fov=70).basis == "ahead"
    assert gvi("job")["b"] == pytest.approx(gvi("job")["a"], abs=2)


def test_near_greenery_is_of_the_commonest_camera_where_they_differ():
    listed = street("round", 0, panorama, places=range(2))
    listed += street("phone", 0, lambda place: through_lens(place, 70), places=[3], fov=70)
    listed += street("bare", 0, panorama, places=[4], taken="2025-01-20")
    status = job("job", listed, depth=True)
    near = {row["capture"]: row["near_gvi"] for row in rows("job", "capture_gvi")}
    assert near["phone/3.jpg"] > 0 < near["bare/4.jpg"]
    (city,) = rows("job", "group_gvi")
    assert city["near_gvi"] == pytest.approx((near["round/0.jpg"] + near["round/1.jpg"]) / 2)
    assert "the 2 captures with the commonest camera" in " ".join(status.basis_notes)


def test_a_home_says_why_its_photos_do_not_count():
    listed = street("summer", 0, panorama) + street(
        "bare", 1, panorama, places=[6], taken="2025-01"
    )
    homes = [
        {"id": key, "latitude": NORTH + north_m * METRE, "longitude": EAST + east}
        for key, north_m, east in (("a", 0, 0), ("b", 240, 0.01), ("c", 900, 0))
    ]
    job("job", listed, points=write_csv("homes.csv", homes))
    found = {row["point"]: (row["status"], row["gvi"]) for row in rows("job", "point_gvi")}
    assert found == {"a": ("scored", ANY), "b": ("out of season", None), "c": ("too far", None)}


def test_a_job_whose_points_are_all_out_of_reach_fails_with_the_likely_cause():
    photo_street("photos", 1)
    source = write_csv("list.csv", [{"path": "photos/0000.jpg", "latitude": 48, "longitude": 7}])

    def at_home(name, latitude, longitude, **options):
        home = write_csv("home.csv", [{"id": "h", "latitude": latitude, "longitude": longitude}])
        return run(name, source=source, points=home, model="colour", **options)

    with pytest.raises(JobError, match=r"has failed. No point has a figure.* seem swapped"):
        at_home("swapped", 7, 48)
    with pytest.raises(JobError, match=r"is 20\d m from a point. .*--max-distance"):
        at_home("far", 48 - 200 * METRE, 7)
    assert greenview.status("far").state == "failed"
    assert at_home("buffer", 48 - 200 * METRE, 7, buffer=300).state == "done"


def test_the_front_of_four_pictures_gives_their_window_and_fov_mends_a_finished_job():
    listed = in_turns(0, 90, (320, 320), (90, 180, 270, 360), fov=90)
    for row in listed[-PLACES:]:
        row["path"] = Path(row["path"]).rename(row["path"].replace("/", "/front-"))
    listed += street("wide", 1, lambda place: through_lens(place, 110))
    assert "lens of 5 photos" in " ".join(job("job", listed).basis_notes)
    assert abs(gvi("job")["b"] - gvi("job")["a"]) > 5
    assert "lens of" not in " ".join(job("job", listed, fov=110).basis_notes)
    assert gvi("job")["b"] == pytest.approx(gvi("job")["a"], abs=2)


def test_winter_photos_neither_count_nor_displace_summer_ones():
    summer = street("summer", 0, panorama)
    summer[0]["taken"] = None
    winter = street("bare", 0, lambda place: panorama(place, 0.05), taken="2025-01-20")
    job("summer", summer, spacing=20)
    status = job("both", winter + summer, spacing=20)
    assert (status.season, status.captures) == ("leaf-on", {"scored": 5, "out of season": 5})
    assert gvi("both") == gvi("summer")

    everything = job("all", winter + summer, months="1-12")
    assert (everything.season, everything.captures) == ("all year", {"scored": 10})
    assert gvi("all")["a"] < gvi("summer")["a"] - 5
    status = job("winter", winter + summer[:2])
    assert (status.season, status.captures) == ("leaf-off", {"scored": 7})
    assert "is leaf-off" in " ".join(status.basis_notes)


def test_a_change_of_lens_is_no_change(caplog):
    def survey(name, fov, size, told):
        job(
            name, street(name, 0, lambda at: through_lens(at, fov, size), fov=fov if told else None)
        )

    survey("wide", 90, (400, 300), told=True)
    survey("phone", 80, (400, 300), told=True)
    survey("square", 90, (320, 320), told=False)
    survey("oblong", 90, (480, 270), told=False)
    assert gvi("phone")["a"] > gvi("wide")["a"] + 2
    city = greenview.compare("wide", "phone").attrs["city"]
    assert city["pairs"] == PLACES
    assert abs(city["change"]) < 1
    assert "--fov" not in caplog.text
    for first, second in (("square", "oblong"), ("wide", "square")):
        city = greenview.compare(first, second).attrs["city"]
        assert (city["pairs"], city["other_camera"]) == (0, PLACES)

    survey("untold", 65, (480, 270), told=False)
    city = greenview.compare("oblong", "untold").attrs["city"]
    assert city["change_low"] < 0 < city["change"] - 2
    assert "--fov" in caplog.text


@pytest.mark.parametrize(
    "written",
    [
        "p/1.jpg\n\np\\3.jpg\ngone.jpg\n",
        "Bad photos\nwhy;Capture\nbus;p/1.jpg\nrain;p/3.jpg\n;gone.jpg\n",
        "image\n./p/1.jpg\n{here}/p/3.jpg\ngone.jpg\n",
    ],
)
def test_excluded_captures_leave_a_finished_job_with_their_duplicates(written, caplog):
    def picture(place):
        return street_photo(place, green=0.1 + place / 10)

    listed = street("p", 0, picture)
    job("without", [listed[0], listed[2], listed[4]])
    listed += street("q", 0, picture, places=[1])
    job("job", listed)
    whole = gvi("job")

    Path("bad.csv").write_text(written.format(here=Path.cwd()))
    status = job("job", listed, exclude="bad.csv")
    assert status.captures == {"scored": 3, "excluded": 3}
    assert gvi("job") == gvi("without") != whole
    assert "1 name that the job lacks" in " ".join(status.basis_notes)
    assert "not in this job: gone.jpg" in caplog.text

    Path("bad.csv").write_text("capture\nother.jpg\n")
    with pytest.raises(InputError, match="names no capture"):
        job("job", listed, exclude="bad.csv")
    assert gvi("job") == gvi("without")
    job("job", listed)
    assert gvi("job") == whole


def test_a_bare_list_of_exclusions_may_be_a_workbook():
    book = openpyxl.Workbook()
    book.active.append(["p/1.jpg"])
    book.save("bad.xlsx")
    listed = street("p", 0, street_photo, places=range(2))
    assert job("job", listed, exclude="bad.xlsx").captures == {"scored": 1, "excluded": 1}


def test_a_camera_lends_its_lens_and_half_a_panorama_does_not_see_all_round():
    listed = street("dash", 0, lambda place: through_lens(place, 105))
    for row in listed:
        exif = Image.Exif()
        exif[ExifTags.Base.Model] = "Dash 2"
        Image.open(row["path"]).save(row["path"], quality=92, exif=exif)
    listed[0]["fov"] = 105
    listed += street("round", 1, panorama)
    assert "lens of" not in " ".join(job("lent", listed).basis_notes)
    assert gvi("lent")["a"] == pytest.approx(gvi("lent")["b"], abs=2)

    def front_half(place):
        half = Image.new("RGB", (1024, 512))
        half.paste(panorama(place).crop((256, 0, 768, 512)), (256, 0))
        # Ends that matched would pass for a whole panorama between bars.
        half.paste(street_photo(place + 9, (40, 512), green=0.9), (256, 0))
        return half

    assert job("halves", listed[PLACES:] + street("half", 0, front_half)).basis == "ahead"
    assert gvi("halves")["a"] == pytest.approx(gvi("halves")["b"], abs=2)


def test_a_provider_s_point_is_compared_at_the_capture_that_it_chose(monkeypatch):
    sites = [Site("1", NORTH + 9 * METRE, EAST), Site("2", NORTH - 3 * METRE, EAST, "2015-06-15")]
    listed = [
        {"id": at, "latitude": NORTH - metres * METRE, "longitude": EAST}
        for at, metres in enumerate((0, 20))
    ]
    with MapillaryStandIn(World(sites=sites)) as standin:
        for name, value in standin.environment.items():
            monkeypatch.setenv(name, value)
        options = {"points": write_csv("points.csv", listed), "max_distance": 25}
        run(source="mapillary", model="colour", **options)
    points = greenview.results("job", level="point")
    assert points["capture"].tolist() == ["1", "2"]
    assert points["gvi"].nunique() == 2
    compared = greenview.compare("job", "job", level="point")
    assert compared["gvi_before"].tolist() == points["gvi"].tolist()


def test_a_provider_s_points_take_summer_captures_and_show_the_window(monkeypatch):
    places = [(NORTH + 300 * at * METRE, EAST) for at in range(3)]
    sites = [Site(f"1{at}", *place, "2025-01-10") for at, place in enumerate(places)]
    sites += [Site(f"2{at}", *places[at], "2019-07-10", panorama=at == 0) for at in range(2)]
    listed = [{"id": at, "latitude": y, "longitude": x} for at, (y, x) in enumerate(places)]
    with MapillaryStandIn(World(sites=sites)) as standin:
        for name, value in standin.environment.items():
            monkeypatch.setenv(name, value)
        status = run(source="mapillary", points=write_csv("points.csv", listed), model="colour")
    assert (status.basis, status.points) == ("ahead", {"scored": 2, "out of season": 1})
    assert "1 point with only leaf-off imagery" in " ".join(status.basis_notes)
    windows = {row["capture"]: row["gvi_ahead"] for row in rows("job", "capture_gvi")}
    points = {row["capture"]: row["gvi"] for row in rows("job", "point_gvi")}
    assert points == {"20": windows["20"], "21": windows["21"], None: None}
    assert None not in windows.values()


@pytest.mark.usefixtures("either_database")
def test_what_screening_misses_of_a_spoilt_stretch_does_not_count():
    def grey_but(*missed):
        return lambda place: street_photo(place).convert("RGB" if place in missed else "L")

    listed = street("spoilt", 0, grey_but(3), places=range(9))
    listed += street("next-day", 0, street_photo, places=[9], taken="2024-06-16")
    listed += street("later", 3, grey_but(*range(12, 31)), places=range(10, 31))
    given = {"source": write_csv("photos.csv", listed), "model": "colour"}
    run(**given)
    captures = by("capture", rows("job", "capture_gvi"))
    counting = {key for key, row in captures.items() if row["status"] == "scored"}
    assert counting == {"next-day/9.jpg", *(f"later/{place}.jpg" for place in range(12, 31))}
    missed = captures["spoilt/3.jpg"]
    assert (missed["status"], missed["gvi"]) == ("no colour", None)
    assert "Set aside: 1 capture taken among photos that are" in cli("status", "job").stdout

    # Naming the bad ones vouches for the rest.
    Path("bad.txt").write_text("\n".join(f"spoilt/{at}.jpg" for at in range(9) if at != 3))
    run(**given, exclude="bad.txt")
    assert by("capture", rows("job", "capture_gvi"))["spoilt/3.jpg"]["status"] == "scored"
