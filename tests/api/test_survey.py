import csv
import io
from pathlib import Path

import pytest
from PIL import Image
from playwright.sync_api import expect

import greenview
from greenview.errors import InputError
from greenview.training.preference.ratings import read_pictures, read_ratings
from tests.browser import browser_page
from tests.jobs import EAST, METRE, NORTH, run, write_csv
from tests.photos import save_photo, street_photo

AUTHOR = "</script><b>=Zoë</b>"
CAPTURES = {"sphere": [(1024, 512)], "photo": [(320, 240)], "pair": [(320, 320)] * 2}


def run_job(author=AUTHOR):
    rows = []
    for place, (capture, sizes) in enumerate(CAPTURES.items()):
        for size in sizes:
            path = save_photo(Path(f"private-{len(rows)}.jpg"), street_photo(len(rows), size))
            position = {"latitude": NORTH + 40 * place * METRE, "longitude": EAST}
            rows.append({"path": path, "capture": capture, **position, "author": author})
    run(source=write_csv("photos.csv", rows))


def survey(folder="survey", images=3):
    return greenview.survey("job", folder, images=images, raters=2, ratings_per_image=2)


def contents(folder):
    return {f.relative_to(folder): f.read_bytes() for f in folder.rglob("*") if f.is_file()}


def test_raters_answer_offline_and_their_files_are_ratings():
    run_job()
    folder = survey().resolve()
    with (folder / "captures.tsv").open(encoding="utf-8") as file:
        capture_of = {row["image"]: row["capture"] for row in csv.DictReader(file, delimiter="\t")}
    scores = {"sphere": 4, "photo": 1, "pair": 2}

    with browser_page(viewport={"width": 360, "height": 560}) as page:
        faults, requests = [], []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: requests.append(request.url))
        for rater in ("rater-01", "rater-02"):
            page.goto((folder / "pages" / f"{rater}.html").as_uri())
            for number in (1, 2, 3):
                expect(page.locator("#count")).to_have_text(f"{number} of 3")
                expect(page.get_by_role("button", name="Poor")).to_be_enabled(timeout=60_000)
                expect(page.locator("#credit")).to_have_text(f"Photo: {AUTHOR}")
                shown = ("sphere", "photo", "pair")[page.locator("#stage > img").count()]
                if shown == "sphere":
                    check_panorama_turns(page)
                if number == 1:
                    check_no_answer_is_larger(page)
                    page.keyboard.press("3")
                    page.reload()
                    expect(page.locator("#count")).to_have_text("2 of 3")
                    page.click("#back")
                    expect(page.locator("[aria-pressed=true]")).to_have_attribute("value", "3")
                page.click(f"#answers [value='{scores[shown]}']")
            with page.expect_download() as download:
                page.click("#finish")
            download.value.save_as(folder / download.value.suggested_filename)
    assert not faults
    assert {url.split(":")[0] for url in requests} <= {"file", "data", "blob"}

    ratings = read_ratings(sorted(folder.glob("*.csv")))
    assert len(ratings.items) == 3
    for item in ratings.items:
        capture = capture_of[item.rows[0].image]
        assert item.scores == [scores[capture]] * 2
        kinds = [picture.camera.projection for picture in read_pictures(item.path, None)]
        assert kinds == ["panorama" if capture == "sphere" else "flat"] * len(CAPTURES[capture])


def check_no_answer_is_larger(page):
    boxes = [button.bounding_box() for button in page.locator("#answers button").all()]
    assert [box["width"] for box in boxes] == pytest.approx([boxes[0]["width"]] * 4, abs=1)


def check_panorama_turns(page):
    before = page.locator("#stage canvas").screenshot()
    assert len(Image.open(io.BytesIO(before)).getcolors(1 << 24)) > 1000
    page.mouse.move(300, 250)
    page.mouse.down()
    page.mouse.move(150, 250, steps=2)
    page.mouse.up()
    assert page.locator("#stage canvas").screenshot() != before


def test_a_seed_gives_one_survey_whose_pages_name_no_file_and_answers_are_safe():
    run_job()
    Path("again").mkdir()
    written = contents(survey())
    assert written == contents(survey("again"))
    assert not any(b"private-" in data for data in written.values())
    with pytest.raises(InputError, match="not empty"):
        survey()


def test_a_lost_photo_is_left_out_and_too_few_leave_no_folder():
    run_job()
    Path("private-0.jpg").unlink()
    with pytest.raises(InputError, match="Give --images 2 or fewer"):
        survey()
    assert not Path("survey").exists()
    assert "sphere" not in (survey(images=2) / "captures.tsv").read_text(encoding="utf-8")


def test_googles_pictures_are_never_copied():
    run_job("© Google")
    with pytest.raises(InputError, match="Google's terms"):
        survey()
    assert not Path("survey").exists()
