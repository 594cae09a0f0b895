"""The report as a reader meets it."""

import re
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect

import greenview
from greenview.db import jobs, schema
from greenview.db.database import open_database
from tests.browser import PHONE, PHONE_SIDEWAYS, printed, tap
from tests.jobs import EAST, NORTH, photo_street, run, write_boxes, write_csv
from tests.photos import save_photo, street_photo
from tests.reporting.report.conftest import MARKUP, colours_on_map, legend_colour
from tests.scored_jobs import Shot, scored_job
from tests.standins.panoramax import PanoramaxStandIn
from tests.standins.world import KYOTO, World

NAMES = "#district-table tbody th button"
LOWEST_PIXEL = """(canvas) => {
    const { width, height } = canvas;
    const { data } = canvas.getContext("2d").getImageData(0, 0, width, height);
    const at = data.findLastIndex(Boolean);
    return [(at >> 2) % width, Math.floor((at >> 2) / width)];
}"""


def many_boxes():
    boxes = {f"d{n:02}": (20 + n / 100, 10, 20.01 + n / 100, 10.01) for n in range(80)}
    return write_boxes("boxes.json", boxes)


def names(page):
    return page.locator(NAMES).all_inner_texts()


def lacks(page):
    return page.locator("#district-table td.interval").all_inner_texts()


def top_of_map(page):
    return {"x": page.locator("#map").bounding_box()["width"] / 2, "y": 30}


def colours_at_centre(page, name):
    """Zoom to a district, and give the colours on the screen just beside its label."""
    page.locator(NAMES, has_text=name).click()
    return colours_on_map(page, 40)


def test_figures_are_those_of_the_job(town, show):
    page, districts = show(town.report), town.districts
    mean = (districts.gvi * districts.captures).sum() / districts.captures.sum()
    assert f"{mean:.1f}%" in page.inner_text("#headline")
    assert re.search(r"between [\d.]+% and [\d.]+%", page.inner_text("#certainty"))
    park = districts.loc["00"]
    cells = page.locator("#district-table tbody tr").first.locator("td").all_inner_texts()
    interval = f"{park.gvi_low:.1f}–{park.gvi_high:.1f}"
    assert cells[:4] == [f"{park.gvi:.1f}", interval, "10", f"{100 * park.coverage:.0f}"]
    # The district with one photo is greener still.
    assert districts.gvi.idxmax() == "02"
    assert "Émile Park" in page.inner_text(".facts div:first-child")
    assert page.locator("#capture-outcomes td:first-of-type").all_inner_texts() == ["21", "1", "22"]
    months = page.locator(".months span").all_inner_texts()
    assert (months[5], months[9]) == ("10", "11")


def test_colours_match_the_legend_and_too_little_data_is_not_a_colour(town, show):
    page, districts = show(town.report), town.districts
    green, grey = (legend_colour(page, round(districts.gvi[key], 1)) for key in ("00", "01"))
    assert colours_at_centre(page, "Émile") == {green}
    assert colours_at_centre(page, "script") == {grey}
    assert sum(green) < sum(grey)
    too_few, none = colours_at_centre(page, "もみじ"), colours_at_centre(page, "Moor")
    assert (255, 255, 255) in too_few & none
    assert len(too_few) > 1
    assert too_few != none
    page.select_option("#measure", "Sky")
    assert colours_at_centre(page, "Émile") == {legend_colour(page, round(districts.sky["00"], 1))}


def test_sorting_never_ranks_a_district_with_too_few_photos(town, show):
    page = show(town.report)
    assert names(page) == ["Émile Park", MARKUP, "もみじ町", "Moor"]
    page.get_by_role("button", name="Greenery (%)").press("Enter")
    assert names(page) == [MARKUP, "Émile Park", "もみじ町", "Moor"]
    page.get_by_role("button", name="Captures").click(click_count=2)
    assert names(page)[:2] == ["Moor", "もみじ町"]


def test_search_ignores_case_accents_and_width(town, show):
    page = show(town.report)
    for typed, found in (
        ("EMILE", ["Émile Park"]),
        ("もみじ", ["もみじ町"]),
        ("\uff10\uff13", ["Moor"]),
    ):
        page.fill("#search", typed)
        assert names(page) == found


def test_map_and_table_are_linked_and_markup_stays_text(town, show):
    page = show(town.report)
    page.locator(NAMES, has_text="script").press("Enter")
    assert page.inner_text("#chosen h3") == page.inner_text("h1") == MARKUP
    page.locator("#map").hover()
    assert page.inner_text(".leaflet-tooltip-top") == MARKUP
    page.get_by_label("Show the whole area").click()
    page.locator("#map").click(position=top_of_map(page))
    assert page.inner_text("tr.chosen button") == "Moor"
    assert MARKUP in page.inner_text("#credits")
    assert MARKUP in page.inner_text(".gallery")
    assert page.locator("script").count() == 2
    assert page.locator("img[onerror]").count() == 0


def test_nothing_covers_the_colours_unless_asked_and_dots_have_a_legend(town, show):
    page = show(town.report)
    expect(page.locator("#dots-legend")).to_be_hidden()
    for switch, shown in (("#show-dots", "#map"), ("#show-masks", ".picture")):
        before = page.locator(shown).first.screenshot()
        page.click(switch)
        assert page.locator(shown).first.screenshot() != before
    assert "its own greenery" in page.inner_text("#dots-legend")
    page.select_option("#measure", "Sky")
    assert page.inner_text("#dots-legend") == "A capture"
    # The long name would cover its district.
    labels = page.locator(".place:visible")
    assert sorted(labels.all_inner_texts()) == ["Moor", "Émile Park", "もみじ町"]
    page.uncheck("#show-labels")
    expect(labels).to_have_count(0)


def test_the_keyboard_keeps_its_place_and_space_presses_the_maps_buttons(town, show):
    page = show(town.report)
    scale = page.locator(".leaflet-control-scale-line")
    whole = scale.get_attribute("style"), scale.inner_text()
    page.locator(NAMES).first.press("Enter")
    expect(page.locator("#chosen h3")).to_be_in_viewport()
    assert (scale.get_attribute("style"), scale.inner_text()) != whole
    page.keyboard.press("Tab")
    expect(page.locator(NAMES).nth(1)).to_be_focused()
    page.get_by_label("Show the whole area").press("Space")
    assert (scale.get_attribute("style"), scale.inner_text()) == whole


def test_a_district_chosen_on_the_map_is_marked_during_a_search(town, show):
    page = show(town.report)
    page.fill("#search", "emile")
    page.locator("#map").click(position=top_of_map(page))
    assert names(page) == ["Moor", "Émile Park"]
    assert page.inner_text("tr.chosen button") == "Moor"


def test_districts_with_too_few_photos_can_be_listed(town, show):
    page = show(town.report)
    page.select_option("#having", label="Too few photos (1)")
    assert names(page) == ["もみじ町"]
    page.select_option("#having", label="No scored photos (1)")
    assert names(page) == ["Moor"]


def test_a_sample_photo_shows_where_it_was_taken_and_no_licence_is_in_the_way(town, show):
    page = show(town.report)
    place = page.locator(".where-taken").first
    assert re.fullmatch(r"1\. もみじ町, 35\.058\d,\s135\.7560", place.inner_text())
    place.click()
    expect(page.locator(".photo-number.marked")).to_have_text("1")
    expect(page.locator(".photo-number.marked")).to_be_in_viewport()
    page.click("#go-back")
    expect(place).to_be_in_viewport()
    assert "Redistribution" not in page.text_content("main")
    assert "Redistribution and use in source and binary forms" in page.content()


@pytest.mark.parametrize("phone", [PHONE, PHONE_SIDEWAYS], ids=["upright", "sideways"])
def test_on_a_phone_a_choice_is_in_view_and_a_wide_table_says_so(town, show, phone):
    page = show(town.report, **phone)
    expect(page.locator(".more-columns").first).to_be_visible()
    tap(page, NAMES)
    for part in ("#chosen h3", "#chosen dd >> nth=0", "#chosen dd >> nth=-1"):
        expect(page.locator(part)).to_be_in_viewport(ratio=0.9)
    expect(page.locator("#map")).to_be_in_viewport(ratio=0.7)
    tap(page, ".whole-area")
    tap(page, "#map", position=top_of_map(page))
    expect(page.locator("#chosen h3", has_text="Moor")).to_be_in_viewport()


def test_by_default_nothing_smaller_than_the_study_area_is_shown_or_named(town, show):
    page = show(town.private)
    assert f"{town.homes.gvi_200.mean():.1f}% of the view within 200" in page.inner_text(
        "#headline"
    )
    assert "mean of 2 points with a figure, out of the 3" in page.inner_text("#certainty")
    counts = page.locator(".histogram").first.locator("li span").all_inner_texts()
    assert sum(map(int, counts)) == 2
    assert page.locator("#given-outcomes td:first-of-type").all_inner_texts() == ["2", "1", "3"]
    assert page.locator("#map, img, canvas, #district-table").count() == 0
    secrets = (
        r"Tanaka|patients|elm-street|ward\b|wards|Émile|もみじ|Moor|hacked|35\.0\d|135\.7|base64"
    )
    assert not re.search(secrets, town.private.read_text(encoding="utf-8"))


def test_a_place_may_be_less_than_the_study_area_so_a_private_report_does_not_name_it(show):
    homes = write_csv("homes.csv", [{"lat": 10.005, "lon": 20.005}])
    scored_job("job", [Shot("a", 10.005, 20.005, 20.0)], districts=many_boxes(), points=homes)
    with open_database().write() as connection:
        job = jobs.get_job(connection, "job")
        jobs.change_job(connection, job.id, settings=job.settings | {"place": "Elm Court"})
    scored_job("later", [Shot("a", 10.005, 20.005, 25.0)], districts="boxes.json")
    for public in (False, True):
        greenview.report("job", "job.html", show_points=public)
        greenview.compare("job", "later", out="change.html", show_points=public)
        for file in ("job.html", "change.html"):
            assert ("Elm Court" in Path(file).read_text(encoding="utf-8")) == public
    assert show(Path("job.html")).inner_text("h1") == "Elm Court"


def test_public_points_are_mapped_and_the_headline_is_theirs_and_not_every_photos(town, show):
    page, districts = show(town.public), town.districts
    every_photo = (districts.gvi * districts.captures).sum() / districts.captures.sum()
    assert town.homes.gvi_200.mean() > every_photo + 5
    assert f"{town.homes.gvi_200.mean():.1f}%" in page.inner_text("#headline")
    assert f"{every_photo:.1f}%" in page.inner_text(".facts div:last-child")
    assert len(names(page)) == 4
    assert page.locator(".gallery figure").count() == 12
    page.locator(NAMES, has_text="Émile").click()
    canvas = page.locator("canvas.dots")
    x, y = canvas.evaluate(LOWEST_PIXEL)
    page.locator("#map").hover(position={"x": x, "y": y - 5})
    figure = town.homes.gvi_200["Ms Tanaka"]
    assert page.inner_text(".leaflet-tooltip-top") == f"Ms Tanaka: {figure:.1f}%"


def test_a_ward_with_photos_at_one_point_is_not_called_covered(show, monkeypatch):
    ward = write_boxes(
        "a.json", {"ward": (EAST - 0.004, NORTH - 0.004, EAST + 0.004, NORTH + 0.004)}
    )
    points = write_csv("points.csv", [{"lat": NORTH, "lon": EAST}])
    with PanoramaxStandIn(World(KYOTO, panoramas=0)) as standin:
        for name, value in standin.environment.items():
            monkeypatch.setenv(name, value)
        run(source="panoramax", districts=ward, points=points, model="colour")
    page = show(greenview.report("job", "job.html", show_points=True))
    assert re.search(r"\s1% coverage", page.inner_text(".facts"))
    assert "share of a district\u2019s surface" in page.inner_text("#methods")
    # A job of the first release keeps its figures, in which this ward is wholly covered.
    with open_database().write() as connection:
        jobs.change_job(connection, jobs.get_job(connection, "job").id, method=1)
    page = show(greenview.report("job", "job.html", show_points=True))
    assert "coverage" not in page.inner_text("body").lower()
    assert "jackknife" in page.inner_text("#citable")


def test_the_methods_claim_no_panorama_for_a_ring_of_photos_and_count_what_was_excluded():
    photo_street("photos", 5)
    place = {"latitude": NORTH, "longitude": EAST, "fov": 90}
    listed = [
        place | {"path": f"photos/000{n}.jpg", "capture": n // 4, "heading": 90 * n % 360}
        for n in range(5)
    ]
    listed[4]["latitude"] += 0.001
    bad = write_csv("bad.csv", [{"capture": 1}])
    run(source=write_csv("list.csv", listed), exclude=bad, model="colour")
    source = greenview.report("job", "job.html").read_text(encoding="utf-8")
    for said in ("see all round", "Each photo was one view", "left out 1 capture of"):
        assert said in source
    assert "360° picture" not in source


def test_a_sample_of_districts_is_called_one(show):
    photos = photo_street("photos", 4, step_m=111)
    boxes = {f"d{n}": (135, 35.0305 + n / 1000, 136, 35.0315 + n / 1000) for n in range(4)}
    run(source=photos, districts=write_boxes("a.json", boxes), fraction=0.5, model="colour")
    page = show(greenview.report("job", "job.html"))
    for part in ("#drawn", "#citable"):
        assert "drew 2 of 4 districts" in page.inner_text(part)


def test_an_unfinished_job_says_what_is_waiting_and_depth_is_called_an_estimate(show):
    boxes = {f"d{n}": (135.75 + n / 100, 35.03, 135.76 + n / 100, 35.04) for n in range(3)}
    for number, east in enumerate((135.761, 135.751, 135.751)):
        panorama = street_photo(number, (1024, 512))
        save_photo(Path(f"photos/{number}.jpg"), panorama, 35.031 + number / 1000, east)
    run(source="photos", districts=write_boxes("a.json", boxes), depth=True)
    with open_database().write() as connection:
        jobs.restart_job(connection, jobs.get_job(connection, "job").id)
        captures = schema.captures
        connection.execute(
            captures.update().where(captures.c.key == "0.jpg").values(state="pending")
        )
        connection.execute(
            captures.update().where(captures.c.key == "1.jpg").values(depth_state=None)
        )
    page = show(greenview.report("job", "job.html"))
    assert lacks(page) == ["too few photos", "none scored yet", "no scored photos"]
    page.select_option("#having", label="None scored yet (1)")
    assert names(page) == ["d1"]
    assert "only 1 of the 2 scored captures so far" in page.inner_text("#partly-depth")
    page.select_option("#measure", "View distance")
    for part in (".legend:not([hidden])", "#depth-error", "#citable"):
        assert re.search(r"a model.s estimates.* \d+% off on average", page.inner_text(part))
    with open_database().write() as connection:
        unread = captures.update().where(captures.c.state == "pending")
        connection.execute(unread.values(latitude=None, longitude=None))
    page = show(greenview.report("job", "job.html"))
    assert lacks(page) == ["too few so far", "none scored yet", "none scored yet"]


def test_a_providers_unfinished_job_waits_only_where_points_do(show, monkeypatch):
    boxes = {f"d{n}": (EAST + n / 500, NORTH, EAST + (n + 1) / 500, NORTH + 0.002) for n in (0, 1)}
    with PanoramaxStandIn(World(KYOTO, panoramas=0)) as standin:
        for name, value in standin.environment.items():
            monkeypatch.setenv(name, value)
        run(source="panoramax", districts=write_boxes("a.json", boxes), model="colour")
    with open_database().write() as connection:
        jobs.restart_job(connection, jobs.get_job(connection, "job").id)
        connection.execute(schema.points.update().values(state="no imagery", capture_key=None))
        connection.execute(schema.captures.delete())
        eastern = schema.points.update().where(schema.points.c.longitude > EAST + 0.002)
        connection.execute(eastern.values(state="pending"))
    assert lacks(show(greenview.report("job", "job.html"))) == [
        "no scored photos",
        "none scored yet",
    ]


def test_fits_a_phone_and_paper(town, show):
    page = show(town.report, **PHONE)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    sheets = [sheet.get_textpage() for sheet in printed(show(town.report))]
    text = "".join(sheet.get_text_range() for sheet in sheets)
    rights = [sheet.get_rect(n)[2] for sheet in sheets for n in range(sheet.count_rects())]
    # The table's last column is inside the margin. A4 is 595 points wide.
    assert "Taken" in text
    assert 500 < max(rights) < 560
    assert "Find a district" not in text


def test_the_printed_map_keeps_its_colours_under_the_dots(town, show):
    page, districts = show(town.report), town.districts
    page.check("#show-dots")
    green = legend_colour(page, round(districts.gvi["00"], 1))
    sheets = printed(page)
    pixels = [np.asarray(sheets[number].render().to_pil().convert("RGB")) for number in (0, 1)]
    # The legend's swatch alone has a few hundred.
    assert (np.abs(np.array(pixels, int) - green).max(axis=-1) < 4).sum() > 2000


def test_long_table_is_paged_but_searched_and_printed_whole_under_its_headings(show):
    scored_job("job", [Shot("a", 10.005, 20.005, 20.0)], districts=many_boxes())
    page = show(greenview.report("job", "job.html"))
    assert len(names(page)) == 25
    sheets = printed(page)
    texts = [sheet.get_textpage().get_text_range() for sheet in sheets]
    with_rows = [text for text in texts if re.search(r"^d\d\d ", text, re.MULTILINE)]
    assert len(with_rows) > 1
    assert all("Captures" in text and "Coverage" in text for text in with_rows)
    assert "d79" in with_rows[-1]
    page.fill("#search", "d39")
    assert names(page) == ["d39"]


@pytest.mark.parametrize("width", [500, 1300])
def test_headings_stay_in_view_down_a_long_table(show, width):
    scored_job("job", [Shot("a", 10.005, 20.005, 20.0)], districts=many_boxes())
    page = show(greenview.report("job", "job.html"), viewport={"width": width, "height": 600})
    page.click("#more-rows")
    assert len(names(page)) == 80
    page.locator(NAMES).nth(60).focus()
    expect(page.locator(NAMES).nth(60)).to_be_in_viewport()
    expect(page.locator("#district-table thead th").first).to_be_in_viewport(ratio=0.9)


@pytest.mark.parametrize("photos", [0, 2])
def test_a_town_on_the_antimeridian_is_one_town(show, photos):
    shots = [Shot(str(east), -16.8, east, 20.0) for east in (179.995, -179.995)[:photos]]
    scored_job(
        "job", shots, districts=write_boxes("a.json", {"a": (179.99, -16.81, 180.01, -16.79)})
    )
    page = show(greenview.report("job", "job.html"))
    assert re.fullmatch(r"\d+ m", page.inner_text(".leaflet-control-scale"))
    assert ("No photo has been scored" in page.inner_text("#headline")) == (photos == 0)
