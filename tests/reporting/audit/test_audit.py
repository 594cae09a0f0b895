"""Audits of whole jobs. With the colour rule, a file's own pixels say what is green."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import greenview
from greenview.api.results import open_results
from greenview.db.audits import read_audit
from greenview.errors import InputError, JobError
from greenview.reporting.audit.captures import read_population
from greenview.settings import JobSettings
from tests.browser import PHONE, saved
from tests.jobs import EAST, METRE, NORTH, cli, photo_street, rows, run, write_boxes, write_csv
from tests.photos import padded, save_photo, street_photo, tilted


def points(folder="audit"):
    with Path(folder, "points.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def pixel(point):
    with Image.open(Path("photos", point["image"])) as image:
        at = int(float(point["x"]) * image.width), int(float(point["y"]) * image.height)
        return image.convert("RGB").getpixel(at)


def by_colour(point):
    red, green, blue = pixel(point)
    return "tree" if green > max(red, blue) + 8 else "other"


def answered(name="answers.csv", by=by_colour, folder="audit", first=None):
    return write_csv(name, [{"point": p["point"], "answer": by(p)} for p in points(folder)[:first]])


def key_of(name="job"):
    database, job = open_results(name)
    with database.read() as connection:
        return read_audit(connection, job, points()[0]["point"].split("-")[0]).draw


@pytest.fixture
def street():
    run(source=photo_street("photos", 6), model="colour")
    greenview.audit("job", "audit", count=100)


def test_answers_give_a_bias_that_the_report_cites_until_the_job_changes(either_database, street):
    result = json.loads(cli("audit", "job", "--answers", answered(), "--format", "json").stdout)
    assert result["bias_low"] < 0 < result["bias_high"]
    assert min(result["precision"], result["recall"]) > 0.85
    assert result["corrected"] == pytest.approx(result["gvi"] - result["bias"])
    assert f"was {result['bias']:+.1f} points" in greenview.report("job", "a.html").read_text()

    run(source=photo_street("photos", 1, first=6), model="colour")
    stale = greenview.audit("job", answers="answers.csv")
    assert (stale["bias"], stale["corrected"]) == (result["bias"], None)
    assert "error in this area was not measured" in greenview.report("job", "b.html").read_text()


def test_dormant_plants_are_no_greenery_so_all_that_the_model_found_is_bias(street):
    result = greenview.audit("job", answers=answered(by=lambda _: "dormant"))
    assert result["bias_low"] < result["gvi"] < result["bias_high"]
    assert (result["precision"], result["recall"]) == (0, None)


def test_people_and_their_files_as_they_are_saved(street):
    clean = greenview.audit("job", answers=answered())
    lines = [f"{p['point'].upper()}; {by_colour(p).title()} " for p in reversed(points())]
    Path("excel.csv").write_text("\ufeffMy audit\n\nPoint;Answer\n" + "\n".join(lines) + "\n;\n")
    assert greenview.audit("job", answers="excel.csv") == clean
    assert greenview.audit("job", answers=[answered("half.csv", first=60), "answers.csv"]) == clean

    contrary = answered("contrary.csv", lambda _: "grass")
    both = greenview.audit("job", answers=["answers.csv", contrary])
    assert both["people"] == 2
    assert both["agreement"] == pytest.approx(np.mean([by_colour(p) == "tree" for p in points()]))
    assert both["bias_high"] < -20


def test_answers_that_cannot_be_used_are_refused(street):
    greenview.audit("job", "second", count=100, seed=1)
    assert not {p["point"] for p in points()} & {p["point"] for p in points("second")}
    with pytest.raises(InputError, match="different audits"):
        greenview.audit("job", answers=[answered(), answered("second.csv", folder="second")])
    run("twin", source="photos", model="colour")
    with pytest.raises(InputError, match="another audit"):
        greenview.audit("twin", answers="answers.csv")
    first = points()[0]["point"]
    for row, message in [
        (f"{first},unsure", "two answers"),
        (f"{first},3", "is not one of"),
        (f"{first}0000,tree", "none of them"),
        ("17,tree", "not an id"),
    ]:
        Path("bad.csv").write_text(Path("answers.csv").read_text() + row)
        with pytest.raises(InputError, match=message):
            greenview.audit("job", answers="bad.csv")
    with pytest.raises(InputError, match="Only 20 of the 100"):
        greenview.audit("job", answers=answered(first=20))
    with pytest.raises(InputError, match="not empty"):
        greenview.audit("job", "audit")


def test_photos_that_are_gone_or_may_not_be_shown_stop_an_audit():
    photo_street("photos", 2)
    place = {"latitude": NORTH, "longitude": EAST, "author": "Google"}
    run("google", source=write_csv("l.csv", [{"path": "photos/0000.jpg", **place}]), model="colour")
    with pytest.raises(InputError, match="Google's terms"):
        greenview.audit("google", "audit")
    run(source="photos", model="colour")
    Path("photos/0001.jpg").unlink()
    with pytest.raises(InputError, match="1 of the 2 captures"):
        greenview.audit("job", "audit")
    with pytest.raises(JobError):
        greenview.audit("absent", "audit")
    assert not Path("audit").exists()


@pytest.mark.parametrize("scheme", ["compass", "sphere"])
def test_spots_of_mixed_cameras_lie_on_what_the_job_counted(scheme):
    """A tilted panorama, a padded photo and a plain one, whose basis is the window ahead."""
    panorama = tilted(street_photo(1, (1024, 512)), 15, -10)
    pose = '<x xmlns:GPano="http://ns.google.com/photos/1.0/panorama/" {}/>'.format(
        'GPano:ProjectionType="equirectangular" GPano:PosePitchDegrees="15" '
        'GPano:PoseRollDegrees="-10" GPano:PoseHeadingDegrees="30"'
    )
    pictures = [panorama, padded(street_photo(2, (480, 320)), (0, 80, 0, 80)), street_photo(3)]
    for at, picture in enumerate(pictures):
        path = save_photo(Path(f"photos/{at}.jpg"), picture, NORTH + 30 * at * METRE, EAST)
        if not at:
            with Image.open(path) as saved:
                exif = saved.getexif().tobytes()
            panorama.save(path, quality=90, exif=exif, xmp=pose.encode())
    run(source="photos", model="colour", views=scheme)
    greenview.audit("job", "audit", count=150)

    key = key_of()
    assert key["offset"] == pytest.approx([0, 0], abs=0.3)
    assert {p["image"] for p in points()} == {row["image"] for row in rows("job", "image_gvi")}
    rows_between_bars = [480 * float(p["y"]) for p in points() if p["image"] == "1.jpg"]
    assert 80 <= min(rows_between_bars) < max(rows_between_bars) <= 400
    assert np.mean(np.array([by_colour(p) == "tree" for p in points()]) == key["green"]) > 0.9
    result = greenview.audit("job", answers=answered(by=lambda _: "other"))
    whole = np.mean([row["gvi"] for row in rows("job", "capture_gvi")])
    assert result["basis"] == "ahead"
    assert result["bias_low"] < whole < result["bias_high"] < result["gvi"]
    assert result["basis_bias"] == pytest.approx(result["gvi"], abs=12)


def test_each_capture_has_its_part_in_a_weighted_city():
    edge = NORTH + 45 * METRE
    boxes = {"a": (EAST - 1, NORTH - 1, EAST + 1, edge), "b": (EAST - 1, edge, EAST + 1, NORTH + 1)}
    districts = write_boxes("districts.geojson", boxes, people=[9, 1])
    options = {"districts": districts, "weight_field": "people", "model": "colour"}
    run(source=photo_street("photos", 5), **options)
    database, job = open_results("job")
    with database.read() as connection:
        population = read_population(connection, job, JobSettings.model_validate(job.settings))
    assert population.parts == pytest.approx([0.45, 0.45, 0.1 / 3, 0.1 / 3, 0.1 / 3])
    assert population.parts @ population.gvi[:, 1] == pytest.approx(
        rows("job", "group_gvi")[0]["gvi"]
    )


def test_the_page_of_homes_tells_nothing_and_saves_answers_that_are_read(show):
    photo_street("photos", 2)
    listed = [
        {"path": f"photos/{at:04}.jpg", "latitude": NORTH + at * 30 * METRE, "longitude": EAST}
        | {"author": "Ada Lovelace"}
        for at in range(2)
    ]
    homes = write_csv("homes.csv", [{"id": "p1", "latitude": NORTH, "longitude": EAST}])
    run("cohort", source=write_csv("list.csv", listed), points=homes)
    greenview.audit("cohort", "audit", count=50)
    assert key_of("cohort")["offset"] == pytest.approx([0, 0], abs=1e-3)
    scripts = sorted(Path("audit/page/pictures").iterdir())
    for script in scripts:
        content = json.loads(script.read_text().partition(",")[2][:-2])
        del content["close"], content["view"]
        assert content == {"across": 0.5, "down": 0.5, "credit": None}
    html = Path("audit/page/audit.html")
    assert not [word for word in ("cohort", ".jpg", "Lovelace") if word in html.read_text()]

    page = show(html, **PHONE)
    for number, key in enumerate("153", 1):
        page.locator("#count", has_text=f"{number} of 50").wait_for()
        page.locator("#answers button:enabled").first.wait_for()
        assert page.locator("#close").bounding_box()["height"] > 150
        page.keyboard.press(key)
    with saved(page, "#save", Path()).open() as file:
        given = [(row["point"], row["answer"]) for row in csv.DictReader(file)]
    assert given == [
        *zip([p["point"] for p in points()[:3]], ["tree", "unsure", "dormant"], strict=True)
    ]
