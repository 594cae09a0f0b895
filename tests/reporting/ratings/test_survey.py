"""Surveys as their raters meet them."""

import base64
import csv
import io
import re
import shutil
import threading
from contextlib import chdir
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

import greenview
from greenview.errors import InputError
from greenview.training.preference.ratings import read_pictures, read_ratings
from tests.browser import PHONE, PHONE_SIDEWAYS, saved, tap
from tests.jobs import EAST, METRE, NORTH, run, write_csv
from tests.photos import save_photo, street_photo

AUTHOR = "</script><b>=Zoë</b>"
CAPTURES = {"sphere": [(1024, 512)], "photo": [(320, 240)], "four": [(320, 320)] * 4}
# The views of "four" are listed out of order, and grow greener from north round to west.
HEADINGS = (180, 0, 270, 90)
NO_WEBGL = "HTMLCanvasElement.prototype.getContext = () => null"


def run_job(author=AUTHOR, **options):
    rows = []
    for place, (capture, sizes) in enumerate(CAPTURES.items()):
        for size, heading in zip(sizes, HEADINGS, strict=False):
            picture = street_photo(len(rows), size, green=0.05 + heading / 400)
            path = save_photo(Path(f"private-{len(rows)}.jpg"), picture)
            position = {"latitude": NORTH + 40 * place * METRE, "longitude": EAST}
            facts = {"capture": capture, "heading": heading, "author": author}
            rows.append({"path": path, **position, **facts})
    run(source=write_csv("photos.csv", rows), model="colour", **options)


def survey(folder="survey", images=3, seed=0):
    return greenview.survey("job", folder, images=images, raters=2, ratings_per_image=2, seed=seed)


@pytest.fixture(scope="module")
def surveys(tmp_path_factory):
    """Two surveys of one job."""
    folder = tmp_path_factory.mktemp("surveys")
    database = {"GREENVIEW_DATABASE_URL": f"sqlite:///{folder / 'job.db'}"}
    with chdir(folder), mock.patch.dict("os.environ", database):
        run_job()
        return [survey(folder / str(seed), seed=seed) for seed in (0, 1)]


@pytest.fixture
def first_page(surveys):
    return surveys[0] / "pages/rater-01.html"


def shown(page):
    """Wait until the street can be rated, and say which it is."""
    expect(page.get_by_role("button", name="Poor")).to_be_enabled(timeout=60_000)
    return {0: "sphere", 1: "photo", 4: "four"}[page.locator(".view").count()]


def go_to(page, capture):
    while shown(page) != capture:
        page.click("#next")


def contents(folder):
    return {f.relative_to(folder): f.read_bytes() for f in folder.rglob("*") if f.is_file()}


def test_raters_answer_offline_and_their_files_are_ratings(surveys, show):
    folder = shutil.copytree(surveys[0], Path("survey"))
    with (folder / "captures.tsv").open(encoding="utf-8") as file:
        capture_of = {row["image"]: row["capture"] for row in csv.DictReader(file, delimiter="\t")}
    scores = {"sphere": 4, "photo": 1, "four": 2}

    page = show(folder / "pages/rater-01.html", viewport={"width": 500, "height": 560})
    expect(page.locator("#save")).to_be_disabled()
    shown(page)
    check_no_answer_is_larger(page)
    page.keyboard.press("3")
    page.reload()
    expect(page.locator("#count")).to_have_text("2 of 3")
    page.click("#back")
    expect(page.locator("[aria-pressed=true]")).to_have_attribute("value", "3")
    for number in (1, 2, 3):
        expect(page.locator("#count")).to_have_text(f"{number} of 3")
        capture = shown(page)
        expect(page.locator("#credit")).to_have_text(f"Photo: {AUTHOR}")
        if capture == "sphere":
            check_panorama_turns(page)
        page.click(f"#answers [value='{scores[capture]}']")
    expect(page.locator("#saved")).to_be_hidden()
    answers = saved(page, "#finish", folder)
    assert re.search("rater-01.csv.*send that file", page.inner_text("#saved"))

    ratings = read_ratings([answers])
    assert ratings.unfinished == [("rater-02", 0, 3)]
    assert len(ratings.items) == 3
    for item in ratings.items:
        capture = capture_of[item.rows[0].image]
        assert item.scores == [scores[capture]]
        kinds = [picture.camera.projection for picture in read_pictures(item.path, None)]
        assert kinds == ["panorama" if capture == "sphere" else "flat"] * len(CAPTURES[capture])
    with pytest.raises(InputError, match=r"(?s)another survey.*rater-01\.csv"):
        read_ratings([answers], images=surveys[1])


def test_a_street_can_be_skipped_and_the_rater_is_then_unfinished(surveys, first_page, show):
    page = show(first_page, NO_WEBGL)
    for step in ("[value='1']", "#next", "[value='4']"):
        shown(page)
        page.click(step)
    expect(page.locator("#complete")).to_be_hidden()
    ratings = read_ratings([saved(page, "#finish", Path())], images=surveys[0])
    assert ("rater-01", 2, 3) in ratings.unfinished
    page.get_by_role("button", name="the 1 that you have not answered").click()
    expect(page.locator("#count")).to_have_text("2 of 3")


def test_a_slow_picture_shows_that_it_loads_and_a_lost_one_is_tried_again(surveys, show):
    released, asked = threading.Event(), []

    class Faulty(SimpleHTTPRequestHandler):
        def do_GET(self):
            if self.path.endswith(".js"):
                asked.append(self.path)
                if len(asked) == 1:
                    return self.send_error(503)
                released.wait(60)
            return super().do_GET()

    handler = partial(Faulty, directory=surveys[0] / "pages")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            page = show(f"http://127.0.0.1:{server.server_port}/rater-01.html", NO_WEBGL)
            expect(page.locator("#notice")).to_contain_text("keeps trying")
            assert "unpack" not in page.inner_text("#notice")
            expect(page.locator("#loading")).to_be_visible()
            released.set()
            shown(page)
        finally:
            released.set()
            server.shutdown()
    assert asked[0] == asked[1]
    assert page.locator("#notice:visible, #loading:visible").count() == 0


def test_without_webgl_a_panorama_is_a_strip_that_can_be_rated(first_page, show):
    page = show(first_page, NO_WEBGL, viewport={"width": 500, "height": 560})
    go_to(page, "sphere")
    assert page.locator(".strip img").count() == 1
    check_panorama_turns(page)


def test_flat_views_are_large_in_order_and_can_be_enlarged(first_page, show):
    page = show(first_page, NO_WEBGL, **PHONE_SIDEWAYS)
    go_to(page, "four")
    views = page.locator(".view img")
    sources = [view.get_attribute("src").partition(",")[2] for view in views.all()]
    pictures = [np.asarray(Image.open(io.BytesIO(base64.b64decode(s))), int) for s in sources]
    green = [(picture[..., 1] > picture[..., 2] + 20).mean() for picture in pictures]
    assert green == sorted(set(green))
    small = views.nth(1).bounding_box()
    assert min(small["width"], small["height"]) > 160
    tap(page, ".view img >> nth=1")
    assert views.nth(1).bounding_box()["height"] > 500
    tap(page, ".enlarged")
    assert views.nth(1).bounding_box() == small


@pytest.mark.parametrize("phone", [PHONE, PHONE_SIDEWAYS], ids=["upright", "sideways"])
def test_on_a_phone_buttons_are_large_and_no_answer_stays_lit(first_page, show, phone):
    page = show(first_page, NO_WEBGL, **phone)
    shown(page)
    tap(page, "#answers [value='2']")
    expect(page.locator("#count")).to_have_text("2 of 3")
    shown(page)
    looks = page.locator("#answers button").evaluate_all(
        "(all) => all.map((one) => ['background', 'border', 'outline']"
        ".map((name) => getComputedStyle(one)[name]).join())"
    )
    assert len(set(looks)) == 1
    for button in page.locator("header button, #answers button").all():
        expect(button).to_be_in_viewport(ratio=0.99)
        assert button.bounding_box()["height"] >= 44


def check_no_answer_is_larger(page):
    boxes = [button.bounding_box() for button in page.locator("#answers button").all()]
    assert [box["width"] for box in boxes] == pytest.approx([boxes[0]["width"]] * 4, abs=1)


def check_panorama_turns(page):
    before = page.locator("#stage").screenshot()
    assert len(Image.open(io.BytesIO(before)).getcolors(1 << 24)) > 1000
    page.mouse.move(300, 250)
    page.mouse.down()
    page.mouse.move(150, 250, steps=2)
    page.mouse.up()
    assert page.locator("#stage").screenshot() != before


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


def test_photos_near_homes_are_sent_out_only_if_the_points_are_public():
    run_job(points=write_csv("homes.csv", [{"id": "h", "latitude": NORTH, "longitude": EAST}]))
    with pytest.raises(InputError, match="--show-points"):
        survey()
    assert not Path("survey").exists()
    greenview.survey("job", "survey", images=3, raters=1, ratings_per_image=1, show_points=True)
    assert Path("survey/pages/rater-01.html").is_file()


def test_googles_pictures_are_never_copied():
    run_job("© Google")
    with pytest.raises(InputError, match="Google's terms"):
        survey()
    assert not Path("survey").exists()
