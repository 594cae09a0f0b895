import io
import os
import random
import shutil
from pathlib import Path
from statistics import fmean

import pytest
from PIL import Image, ImageFilter

import greenview
from greenview.errors import InputError, JobError
from greenview.tasks.context import Context
from tests.jobs import (
    EAST,
    METRE,
    NORTH,
    all_rows,
    by,
    photo_street,
    rows,
    run,
    write_boxes,
    write_csv,
)
from tests.photos import save_photo, street_photo


@pytest.fixture
def scored_pictures(monkeypatch):
    """Every picture that reaches the network."""
    seen = []
    original = Context.scorer

    class Counting:
        def __init__(self, scorer):
            self.scorer, self.runtime = scorer, scorer.runtime

        def score(self, pictures, scheme):
            seen.extend(pictures)
            return self.scorer.score(pictures, scheme)

    monkeypatch.setattr(Context, "scorer", lambda self, job: Counting(original(self, job)))
    return seen


def listed(path, capture, north_m=0, **more):
    position = {"latitude": NORTH + north_m * METRE, "longitude": EAST}
    return {"path": path, "capture": capture, **position, **more}


def box(south_m, north_m):
    return EAST - 0.001, NORTH + south_m * METRE, EAST + 0.001, NORTH + north_m * METRE


@pytest.mark.usefixtures("either_database")
def test_every_file_ends_in_one_state_with_a_reason_and_only_scored_ones_have_a_number():
    folder = photo_street("photos", 3)
    far = NORTH + 0.01
    good = (folder / "0000.jpg").read_bytes()
    (folder / "copy.JPG").write_bytes(good)
    whole = save_photo(folder / "cut.jpg", street_photo(50), far, EAST).read_bytes()
    (folder / "cut.jpg").write_bytes(whole[: len(whole) // 2])
    (folder / "empty.jpg").touch()
    (folder / "text.png").write_text("not a picture")
    (folder / "ride.MP4").write_bytes(bytes(100))
    save_photo(folder / "deep/nowhere.jpg", street_photo(51))
    save_photo(folder / "null island.jpg", street_photo(52), 0, 0)
    save_photo(folder / "grey.jpg", Image.new("RGB", (640, 640), (228, 227, 223)), far, EAST)
    save_photo(folder / "night.jpg", street_photo(53).point(lambda v: v // 25), far, EAST)
    save_photo(
        folder / "smear.jpg", street_photo(54).filter(ImageFilter.GaussianBlur(12)), far, EAST
    )
    resaved = Image.open(folder / "0001.jpg").resize((400, 400))
    save_photo(folder / "resaved.jpg", resaved, NORTH + 33 * METRE, EAST)

    status = run(source=folder)

    found = by("capture", rows("job", "capture_gvi"))
    assert {key: row["status"] for key, row in found.items()} == {
        **dict.fromkeys(("0000.jpg", "0001.jpg", "0002.jpg"), "scored"),
        **dict.fromkeys(("copy.JPG", "resaved.jpg"), "duplicate"),
        **dict.fromkeys(("cut.jpg", "empty.jpg", "text.png", "ride.MP4"), "unreadable"),
        **dict.fromkeys(("deep/nowhere.jpg", "null island.jpg"), "no position"),
        "grey.jpg": "blank",
        "night.jpg": "dark",
        "smear.jpg": "blurred",
    }
    for row in (*found.values(), *rows("job", "image_gvi")):
        assert (row["gvi"] is not None) == (row["reason"] is None) == (row["status"] == "scored")
    assert "0000.jpg" in found["copy.JPG"]["reason"]
    assert sum(status.images.values()) == sum(status.captures.values()) == 14
    assert "ride.MP4" in status.problems
    (city,) = rows("job", "group_gvi")
    assert city["gvi"] == pytest.approx(
        fmean(r["gvi"] for r in found.values() if r["gvi"] is not None)
    )


def test_a_capture_is_the_mean_of_its_views_and_is_dropped_whole():
    table = []
    for number, capture in enumerate(("whole", "one lost")):
        for turn in range(4):
            path = f"{capture}/{turn}.jpg"
            save_photo(Path(path), street_photo(number * 4 + turn, green=turn / 6))
            table.append(listed(path, capture, number * 50, heading=turn * 90, fov=90))
    Path("one lost/2.jpg").unlink()
    status = run(source=write_csv("photos.csv", [*table, table[0]]))

    captures = by("capture", rows("job", "capture_gvi"))
    views = [row for row in rows("job", "image_gvi") if row["status"] == "scored"]
    assert sorted(view["heading"] for view in views) == [0, 90, 180, 270]
    assert captures["whole"]["gvi"] == pytest.approx(fmean(view["gvi"] for view in views))
    assert captures["whole"]["panorama"]
    assert captures["one lost"]["gvi"] is None
    assert "one lost/2.jpg" in captures["one lost"]["reason"]
    assert status.images == {"scored": 4, "duplicate": 1, "unreadable": 4}


def test_panoramas_give_four_views_unless_told_otherwise():
    save_photo(Path("photos/round.jpg"), street_photo(1, (1024, 512)), NORTH, EAST, heading=30)
    run("compass", source="photos")
    run("sphere", source="photos", views="sphere")
    run("flat", source="photos", projection="flat")

    assert sorted(row["heading"] for row in rows("compass", "image_gvi")) == [0, 90, 180, 270]
    (sphere,), (flat,) = rows("sphere", "image_gvi"), rows("flat", "image_gvi")
    assert (sphere["projection"], flat["projection"]) == ("panorama", "flat")
    assert sphere["gvi"] != flat["gvi"]


@pytest.mark.usefixtures("either_database")
def test_districts_take_the_captures_that_stand_in_them():
    boxes = {"01": box(-10, 140), "02": box(140, 220), "empty": box(1000, 1100)}
    districts = write_boxes("d.geojson", boxes, ward=["w", "w", "x"], people=[100, 300, 50])
    options = {"id_field": "id", "group_field": "ward", "weight_field": "people"}
    status = run(source=photo_street("photos", 10), districts=districts, **options)

    gvi = [row["gvi"] for row in rows("job", "capture_gvi")]
    found = by("district", rows("job", "district_gvi"))
    assert status.captures == {"scored": 8, "outside": 2}
    assert found["01"]["gvi"] == pytest.approx(fmean(gvi[:5]))
    assert found["02"]["gvi"] == pytest.approx(fmean(gvi[5:8]))
    assert (found["empty"]["gvi"], found["empty"]["captures"]) == (None, 0)
    weighted = 0.25 * found["01"]["gvi"] + 0.75 * found["02"]["gvi"]
    assert by("group", rows("job", "group_gvi"))["w"]["gvi"] == pytest.approx(weighted)


def test_spacing_thins_a_slow_stretch():
    status = run(source=photo_street("photos", 9, step_m=4), spacing=15)
    kept = [row["capture"] for row in rows("job", "capture_gvi") if row["status"] == "scored"]
    assert kept == ["0000.jpg", "0004.jpg", "0008.jpg"]
    assert status.captures == {"scored": 3, "filtered": 6}


def test_date_and_panorama_filters_apply_to_own_photos(scored_pictures):
    photo_street("photos", 2, taken="2024-07-01")
    photo_street("photos", 3, first=2, taken="2025-01-15")
    photo_street("photos", 1, first=5)
    assert run("winter", source="photos", months="11-2").captures == {"scored": 3, "filtered": 3}
    assert len(scored_pictures) == 3
    assert run("old", source="photos", until=2024).captures == {"scored": 2, "filtered": 4}
    assert run("new", source="photos", since="2024-08").captures == {"scored": 3, "filtered": 3}
    with pytest.raises(JobError, match=r"filtered 6.*not a panorama"):
        run("round", source="photos", panoramas_only=True)
    assert rows("round", "group_gvi")[0]["gvi"] is None


@pytest.mark.usefixtures("either_database")
def test_homes_get_their_nearest_photo_and_their_buffers():
    homes = [
        {"id": "007", "lat": NORTH + 2 * METRE, "lon": EAST},
        {"id": "far", "lat": NORTH + 0.1, "lon": EAST},
    ]
    run(source=photo_street("photos", 6), points=write_csv("homes.csv", homes), buffer="50,100")

    gvi = [row["gvi"] for row in rows("job", "capture_gvi")]
    points = by("point", rows("job", "point_gvi"))
    assert (points["007"]["capture"], points["007"]["gvi"]) == ("0000.jpg", gvi[0])
    assert (points["far"]["status"], points["far"]["gvi"]) == ("too far", None)
    buffers = {(row["point"], row["radius_m"]): row["gvi"] for row in rows("job", "buffer_gvi")}
    expected = {("007", 50): fmean(gvi[:2]), ("007", 100): fmean(gvi[:4])}
    assert buffers == pytest.approx(expected | {("far", 50): None, ("far", 100): None})


@pytest.mark.usefixtures("either_database")
def test_running_again_scores_only_what_is_new_and_equals_a_fresh_job(scored_pictures):
    folder = photo_street("photos", 6)
    shutil.copy(folder / "0002.jpg", folder / "copy.jpg")
    run(source=folder)
    scored_pictures.clear()

    photo_street(folder, 2, first=6)
    save_photo(folder / "0001.jpg", street_photo(99, green=0.6), NORTH + 30 * METRE, EAST)
    (folder / "0002.jpg").unlink()
    os.utime(folder / "0003.jpg", (1, 1))
    assert run(source=folder).captures == {"scored": 8}
    assert len(scored_pictures) == 3

    run("fresh", source=folder)
    assert len(scored_pictures) == 3
    assert all_rows("job") == all_rows("fresh")


def test_results_depend_on_neither_order_nor_workers(monkeypatch):
    photo_street("photos", 12, step_m=6)
    for quality in (60, 80):
        data = io.BytesIO()
        Image.open("photos/0003.jpg").save(data, "JPEG", quality=quality)
        Path(f"photos/again {quality}.jpg").write_bytes(data.getvalue())
    shutil.copy("photos/0007.jpg", "photos/!first.jpg")
    names = sorted(path.name for path in Path("photos").iterdir())
    places = {"again 60.jpg": 18, "again 80.jpg": 19, "!first.jpg": 42}
    table = [listed(name, name, places.get(name) or int(name[:4]) * 6) for name in names]

    results = []
    for seed, workers in enumerate((1, 2, 5)):
        monkeypatch.setenv("GREENVIEW_DATABASE_URL", f"sqlite:///{Path.cwd()}/{seed}.db")
        random.Random(seed).shuffle(table)
        status = run(source=write_csv("photos/list.csv", table), spacing=10, workers=workers)
        assert status.captures["duplicate"] == 3
        results.append(all_rows("job"))
    assert results[0] == results[1] == results[2]


def test_other_settings_under_the_same_name_are_refused_and_lose_nothing():
    districts = write_boxes("d.geojson", {"a": box(-10, 200)})
    run(source=photo_street("photos", 3), districts=districts)
    before = all_rows("job")

    with pytest.raises(JobError, match="--spacing was not given and is now 40"):
        run(source="photos", districts=districts, spacing=40)
    with pytest.raises(JobError, match="--districts is not the file"):
        run(source="photos", districts=write_boxes("d.geojson", {"a": box(-10, 20)}))
    assert all_rows("job") == before


def test_an_emptied_folder_does_not_empty_its_job():
    run(source=photo_street("photos", 2))
    for photo in Path("photos").iterdir():
        photo.unlink()
    with pytest.raises(InputError, match="no JPEG, PNG, WebP, HEIC or TIFF"):
        run(source="photos")
    assert greenview.status("job").captures == {"scored": 2}


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ([{"path": "0000.jpg", "latitude": 35}], "longitude"),
        ([{"path": "0000.jpg", "latitude": 135.7, "longitude": 35}], "135.7"),
        ([listed("0000.jpg", "ride"), listed("0001.jpg", "ride", 400)], "lines 2 and 3"),
        ([listed("elsewhere/0000.jpg", "a")], "Paths count from"),
    ],
)
def test_a_bad_list_stops_the_job_before_it_starts(table, message):
    photo_street(".", 2)
    with pytest.raises(InputError, match=message):
        run(source=write_csv("photos.csv", table))
    assert greenview.jobs() == []


def test_a_list_decides_positions_and_impossible_dates_are_none():
    photo_street("photos", 3)
    listed = [(0, 0, "2024-05-01"), (NORTH, EAST, "2611-03-09"), (NORTH, EAST + 0.01, "1970-01-01")]
    table = [
        {"path": f"photos/{number:04}.jpg", "lat": lat, "lon": lon, "date": day}
        for number, (lat, lon, day) in enumerate(listed)
    ]
    assert run(source=write_csv("list.csv", table)).captures == {"scored": 2, "no position": 1}
    assert rows("job", "group_gvi")[0]["first_taken"] is None


def test_a_photo_beyond_the_districts_counts_only_in_reach_of_a_point():
    box = (EAST - 0.001, NORTH - METRE, EAST + 0.001, NORTH + 150 * METRE)
    home = {"home": "07", "lat": NORTH + 310 * METRE, "lon": EAST}
    status = run(
        source=photo_street("photos", 6, step_m=100),
        districts=write_boxes("districts.geojson", {"south": box}),
        points=write_csv("homes.csv", [home]),
    )
    assert status.captures == {"scored": 3, "outside": 3}
    assert rows("job", "district_gvi")[0]["captures"] == 2
    assert rows("job", "point_gvi")[0]["capture"] == "0003.jpg"

    run("no districts", source="photos", points="homes.csv", id_field="home", buffer=2000)
    (buffer,) = rows("no districts", "buffer_gvi")
    assert (buffer["point"], buffer["captures"]) == ("07", 6)
    assert buffer["coverage"] == pytest.approx(6 * 50**2 / 2000**2, rel=0.5)


@pytest.mark.parametrize(("beyond", "options"), [(1, {}), (2, {"spacing": 20})])
def test_points_let_no_photo_beyond_the_districts_displace_one_inside(beyond, options):
    # The first by name stays, so the twin or the neighbour that lies beyond comes first.
    for name, seed, north_m in (("a", beyond, 103), ("b", 1, 97), ("c", 3, 20)):
        picture = street_photo(seed, green=seed / 6)
        save_photo(Path("photos", f"{name}.jpg"), picture, NORTH + north_m * METRE, EAST)
    options |= {"source": "photos", "districts": write_boxes("d.geojson", {"south": box(0, 100)})}
    run("plain", **options)
    run(
        "homes",
        points=write_csv("homes.csv", [{"lat": NORTH + 99 * METRE, "lon": EAST}]),
        **options,
    )
    plain, homes = (rows(job, "district_gvi")[0] for job in ("plain", "homes"))
    assert (homes["captures"], homes["gvi"]) == (2, plain["gvi"])
