"""What a report holds and withholds. tests/reporting/report tries it in a browser."""

import base64
import io
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import greenview
from greenview import environment
from greenview.db import jobs
from greenview.db.database import open_database
from greenview.errors import InputError, JobError
from greenview.models.folder import open_model
from tests.jobs import EAST, NORTH, cli, photo_street, rows, run, write_boxes, write_csv
from tests.photos import save_photo, street_photo
from tests.standins.google import GoogleStandIn
from tests.standins.panoramax import PanoramaxStandIn
from tests.standins.world import KYOTO, World

BOX = {"a": (EAST - 0.001, NORTH - 0.001, EAST + 0.001, NORTH + 0.001)}


def written():
    return greenview.report("job", "report.html").read_text(encoding="utf-8")


def pictures(page, kind):
    found = re.findall(rf'src="data:image/{kind};base64,([^"]+)"', page)
    return [Image.open(io.BytesIO(base64.b64decode(text))) for text in found]


def map_data(page):
    return json.loads(re.search(r'id="map-data">(.*?)</script>', page)[1])


@pytest.fixture
def serve(monkeypatch):
    def pointed_at(standin):
        for name, value in standin.environment.items():
            monkeypatch.setenv(name, value)
        monkeypatch.setenv(f"GREENVIEW_{standin.name.upper()}_REQUESTS_PER_S", "1000")

    return pointed_at


@pytest.mark.usefixtures("either_database")
def test_samples_run_from_greenest_and_their_masks_match_their_figures(tmp_path):
    photo_street("photos", 4)
    save_photo(Path("photos/all-round.jpg"), street_photo(9, (1280, 640)), NORTH, EAST + 0.01)
    run(source="photos")
    page = written()
    figures = [int(figure) for figure in re.findall(r"<b>(\d+)% greenery", page)]
    assert len(figures) == 5
    assert figures == sorted(figures, reverse=True)
    marked = [100 * (np.asarray(mask)[..., 3] > 0).mean() for mask in pictures(page, "png")]
    assert marked == pytest.approx(figures, abs=4)
    assert not any(photo.getexif() for photo in pictures(page, "jpeg"))
    assert len(map_data(page)["dots"]) == 2 * 5
    assert open_model("default").hash in page
    assert "non-commercial" in page
    assert tmp_path.name not in page
    assert "Provisional" not in page


def test_lost_and_changed_photos_are_left_out_and_counted():
    run(source=photo_street("photos", 3))
    Path("photos/0000.jpg").unlink()
    street_photo(99).save("photos/0001.jpg")
    page = written()
    assert len(pictures(page, "jpeg")) == 1
    assert "2 sample photos could no longer be read" in page
    shutil.rmtree("photos")
    assert f"<strong>{rows('job', 'group_gvi')[0]['gvi']:.1f}%" in written()


def test_a_models_terms_are_quoted_and_its_loss_costs_only_the_masks(tmp_path):
    model = shutil.copytree(open_model("default").path, tmp_path / "mine")
    (model / "README.md").write_text("# Mine\n\nSmall.\n\n## Terms\n\n**Ask** Ada.\n\nMore.\n")
    run(source=photo_street("photos", 2), model=model)
    assert "<dd>Ask Ada.</dd>" in written()
    shutil.rmtree(model)
    page = written()
    assert (len(pictures(page, "jpeg")), len(pictures(page, "png"))) == (2, 0)
    assert "the greenery is not marked" in page
    assert tmp_path.name not in page


def test_a_providers_photos_come_from_the_store_with_their_authors(serve):
    with PanoramaxStandIn(World(KYOTO, panoramas=0)) as standin:
        serve(standin)
        run(source="panoramax", districts=write_boxes("a.json", BOX), spacing=100)
    page = written()
    captures = [row for row in rows("job", "capture_gvi") if row["status"] == "scored"]
    assert len(pictures(page, "jpeg")) == len(captures) > 0
    assert all(row["author"] in page for row in captures if row["author"])
    assert "What happened to every point" in page
    shutil.rmtree(environment.store_url())
    assert "could no longer be read" in written()


def test_googles_pictures_and_key_are_never_in_it(serve):
    with GoogleStandIn() as standin:
        serve(standin)
        key = standin.environment["GREENVIEW_GOOGLE_KEY"]
        districts = write_boxes("a.json", BOX)
        run(
            source="google",
            districts=districts,
            spacing=200,
            have_google_licence=True,
            max_images=99,
        )
    page = written()
    assert "Greenery fills" in page
    assert not pictures(page, "jpeg")
    assert key not in page


def test_own_files_that_are_credited_to_google_are_not_shown():
    photo_street("photos", 1)
    row = {"path": "photos/0000.jpg", "lat": NORTH, "lon": EAST, "author": "© 2024 Google"}
    run(source=write_csv("list.csv", [row]))
    page = written()
    assert not pictures(page, "jpeg")
    assert "may not be passed on" in page


@pytest.mark.parametrize("options", [{}, {"buffer": 60, "districts": "Kamigamo.json"}])
def test_nothing_gives_a_home_away_unless_it_is_public(serve, options):
    write_boxes("Kamigamo.json", BOX, name=["Murasakino"])
    homes = write_csv("patients.csv", [{"id": "Ms Tanaka", "lat": NORTH, "lon": EAST}])
    model = shutil.copytree(open_model("colour").path, "Kamigamo-model")
    with PanoramaxStandIn(World(KYOTO, panoramas=0)) as standin:
        serve(standin)
        run(source="panoramax", points=homes, model=model, **options)
    page = written()
    assert "greenery fills" in page
    assert "--source <bdi>panoramax" in page
    assert not re.search(r"Tanaka|patients|Kamigamo|Murasakino|35\.03|135\.75|map-data|<img", page)
    authors = {row["author"] for row in rows("job", "capture_gvi")} - {None}
    assert authors
    assert not any(author in page for author in authors)
    public = greenview.report("job", "public.html", show_points=True).read_text(encoding="utf-8")
    assert map_data(public)["points"] == [round(NORTH * 1e5), round(EAST * 1e5)]
    assert pictures(public, "jpeg")


def test_every_author_is_named_or_counted():
    photo_street("photos", 33)
    listed = [
        {"path": f"photos/{n:04}.jpg", "lat": NORTH + n / 3000, "lon": EAST, "author": f"a{n}"}
        for n in range(33)
    ]
    run(source=write_csv("list.csv", listed))
    page = written()
    assert page.count(": 1 capture<") == 30
    assert "3 more authors, <bdi>licence not stated</bdi>: 3 captures" in page
    assert len(pictures(page, "jpeg")) == 12


def test_methods_and_credits_follow_the_settings():
    photo_street("photos", 2)
    save_photo(Path("photos/round.jpg"), street_photo(9, (1280, 640)), NORTH, EAST + 0.0005)
    line = {"type": "LineString", "coordinates": [[EAST, NORTH], [EAST, NORTH + 0.0005]]}
    way = {"type": "Feature", "properties": {"highway": "residential"}, "geometry": line}
    Path("ways.json").write_text(json.dumps({"type": "FeatureCollection", "features": [way]}))
    districts = write_boxes("a.json", BOX, people=[5])
    run(
        source="photos",
        districts=districts,
        streets="ways.json",
        views="sphere",
        weight_field="people",
    )
    page = written()
    for said in ("scored whole", "weighted by <bdi>people", "In flat photos", "Open Database"):
        assert said in page
    assert len(map_data(page)["streets"]) == 1
    assert (960, 480) in [mask.size for mask in pictures(page, "png")]


def test_an_unfinished_job_says_so():
    run(source=photo_street("photos", 1))
    with open_database().write() as connection:
        jobs.restart_job(connection, jobs.get_job(connection, "job").id)
    assert "Provisional" in written()


def test_a_job_with_no_districts_and_nothing_scored_has_no_figure():
    save_photo(Path("photos/nowhere.jpg"), street_photo(0))
    with pytest.raises(JobError, match="Nothing was scored"):
        run(source="photos")
    page = written()
    assert "No photo has been scored" in page
    assert "No position" in page


def test_a_grey_town_is_not_painted_green():
    for number in range(10):
        photo = street_photo(number, green=0.02)
        save_photo(Path(f"photos/{number}.jpg"), photo, NORTH + number / 20_000, EAST)
    run(source="photos", districts=write_boxes("a.json", BOX))
    assert map_data(written())["layers"][0]["districts"] == [0]


def test_the_command_replaces_its_file_and_refuses_others():
    run(source=photo_street("photos", 1))
    Path("report.html").write_text("earlier")
    assert cli("report", "job", "report.html", "--title", "Kita").stdout == ""
    assert "<h1>Kita</h1>" in Path("report.html").read_text(encoding="utf-8")
    with pytest.raises(InputError, match=r"end in \.html"):
        greenview.report("job", "photos/0000.jpg")
    with pytest.raises(InputError, match="no folder"):
        greenview.report("job", "absent/report.html")
