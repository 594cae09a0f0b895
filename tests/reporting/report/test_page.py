"""The report as a reader meets it, in Chromium."""

import io
import re
from pathlib import Path

import numpy as np
import pypdfium2
import pytest
from PIL import Image

import greenview
from tests.jobs import run, write_boxes
from tests.photos import save_photo, street_photo
from tests.reporting.report.conftest import MARKUP

NAMES = "#district-table tbody th button"


def names(page):
    return page.locator(NAMES).all_inner_texts()


def colours_at_centre(page, name):
    """Zoom to a district, and give the colours on the screen just beside its label."""
    page.locator(NAMES, has_text=name).click()
    picture = Image.open(io.BytesIO(page.locator("#map").screenshot())).convert("RGB")
    x, y = picture.width // 2, picture.height // 2 + 40
    return {*map(tuple, np.asarray(picture)[y : y + 16, x : x + 16].reshape(-1, 3).tolist())}


def legend_colour(page, value):
    for entry in page.locator(".legend:visible li").all():
        if value >= float((re.match(r"[\d.]+", entry.inner_text()) or "0")[0]):
            colour = entry.locator("i").evaluate("(swatch) => swatch.style.backgroundColor")
            return tuple(map(int, re.findall(r"\d+", colour)))
    raise AssertionError(f"no class holds {value}")


def test_figures_are_those_of_the_job(town, show):
    path, districts = town
    page = show(path)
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
    path, districts = town
    page = show(path)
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
    page = show(town[0])
    assert names(page) == ["Émile Park", MARKUP, "もみじ町", "Moor"]
    page.get_by_role("button", name="Greenery (%)").press("Enter")
    assert names(page) == [MARKUP, "Émile Park", "もみじ町", "Moor"]
    page.get_by_role("button", name="Captures").click(click_count=2)
    assert names(page)[:2] == ["Moor", "もみじ町"]


def test_search_ignores_case_accents_and_width(town, show):
    page = show(town[0])
    for typed, found in (
        ("EMILE", ["Émile Park"]),
        ("もみじ", ["もみじ町"]),
        ("\uff10\uff13", ["Moor"]),
    ):
        page.fill("#search", typed)
        assert names(page) == found


def test_map_and_table_are_linked_and_markup_stays_text(town, show):
    page = show(town[0])
    page.locator(NAMES, has_text="script").press("Enter")
    assert page.inner_text("#chosen:focus h3") == page.inner_text("h1") == MARKUP
    page.locator("#map").hover()
    assert page.inner_text(".leaflet-tooltip-top") == MARKUP
    page.get_by_label("Show the whole area").click()
    box = page.locator("#map").bounding_box()
    page.mouse.click(box["x"] + box["width"] / 2, box["y"] + 30)
    assert page.inner_text("tr.chosen button") == "Moor"
    assert MARKUP in page.inner_text("#credits")
    assert MARKUP in page.inner_text(".gallery")
    assert page.locator("script").count() == 2
    assert page.locator("img[onerror]").count() == 0


def test_dots_and_masks_can_be_turned_off(town, show):
    page = show(town[0])
    for switch, shown in (("#show-dots", "#map"), ("#show-masks", ".picture")):
        before = page.locator(shown).first.screenshot()
        page.uncheck(switch)
        assert page.locator(shown).first.screenshot() != before


def test_fits_a_phone_and_paper(town, show):
    page = show(town[0], width=360)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 688, "height": 900})
    assert page.evaluate("document.documentElement.scrollWidth") == 688
    assert page.locator("#search").is_hidden()


def test_the_printed_map_keeps_its_colours_under_the_dots(town, show):
    path, districts = town
    page = show(path)
    green = legend_colour(page, round(districts.gvi["00"], 1))
    sheets = pypdfium2.PdfDocument(page.pdf(format="A4"))
    pixels = [np.asarray(sheets[number].render().to_pil().convert("RGB")) for number in (0, 1)]
    # The legend's swatch alone has a few hundred.
    assert (np.abs(np.array(pixels, int) - green).max(axis=-1) < 4).sum() > 2000


def test_long_table_is_paged_but_searched_and_printed_whole(show):
    save_photo(Path("photos/a.jpg"), street_photo(0), 10.005, 20.005)
    boxes = {f"d{n:02}": (20 + n / 100, 10, 20.01 + n / 100, 10.01) for n in range(40)}
    run(source="photos", districts=write_boxes("boxes.json", boxes))
    page = show(greenview.report("job", "job.html"))
    assert len(names(page)) == 25
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert len(names(page)) == 40
    page.evaluate("dispatchEvent(new Event('afterprint'))")
    page.fill("#search", "d39")
    assert names(page) == ["d39"]
    page.fill("#search", "")
    page.click("#more-rows")
    assert len(names(page)) == 40


@pytest.mark.parametrize("photos", [0, 2])
def test_a_town_on_the_antimeridian_is_one_town(show, photos):
    Path("photos").mkdir()
    Path("photos/broken.jpg").write_bytes(b"no picture")
    for number, longitude in enumerate((179.995, -179.995)[:photos]):
        save_photo(Path(f"photos/{number}.jpg"), street_photo(number), -16.8, longitude)
    run(source="photos", districts=write_boxes("a.json", {"a": (179.99, -16.81, 180.01, -16.79)}))
    page = show(greenview.report("job", "job.html"))
    assert re.fullmatch(r"\d+ m", page.inner_text(".leaflet-control-scale"))
    assert ("No photo has been scored" in page.inner_text("#headline")) == (photos == 0)
