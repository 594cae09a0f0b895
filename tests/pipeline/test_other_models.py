"""Whole jobs with models other than the default."""

import csv
import shutil
from pathlib import Path

import pytest

import greenview
from greenview.db.database import open_database
from greenview.imagery.pictures import Camera, Picture
from greenview.models.depth import open_depth
from greenview.models.folder import FIRST_GREENERY, add_helper, open_model, seal_model
from greenview.tasks.context import Context
from greenview.tasks.job_options import check_settings, read_job_file
from greenview.tasks.prepare import prepare_job
from tests.classes import FIVE
from tests.hub_models import save_segformer
from tests.jobs import by, photo_street, rows, run, write_boxes
from tests.photos import encoded, save_photo, street_photo
from tests.standins.google import GoogleStandIn
from tests.standins.world import World

BLOCK = (135.751, 35.031, 135.753, 35.0325)


def report_text(name="job"):
    return " ".join(greenview.report(name, "report.html").read_text(encoding="utf-8").split())


@pytest.mark.parametrize(
    ("model", "words"), [("patch", "chopped picture method"), ("colour", "Li et al. (2015)")]
)
def test_missing_sky_and_buildings_stay_missing_to_the_end(model, words):
    run(source=photo_street("photos", 5), model=model)
    loose = greenview.score("photos", model=model)
    assert loose.sky.isna().all()
    scored = sorted(row["gvi"] for row in rows("job", "capture_gvi"))
    assert scored == pytest.approx(sorted(loose.gvi))
    assert set(loose.definition) == {greenview.status("job").definition}
    assert greenview.districts("job")[["tree", "dormant", "vegetation"]].isna().all(axis=None)
    for level in ("district", "group", "capture", "view"):
        greenview.export("job", "out.csv", level=level)
        with Path("out.csv").open(encoding="utf-8-sig") as file:
            found = [
                (bool(row["gvi"]), row["sky"], row["building"]) for row in csv.DictReader(file)
            ]
        assert set(found) == {(True, "", "")}
    assert greenview.districts("job").building.isna().all()
    page = report_text()
    assert words in page
    assert "labels the pixels" not in page
    assert "The share of the view that is sky" not in page
    assert 'class="mask"' in page


def test_a_worker_gets_a_depth_model_through_the_store_with_the_network_inside_it():
    own = Path(shutil.copytree(FIRST_GREENERY.parent, "own"))
    add_helper(own, open_model("default"))
    model = seal_model(own, "depth", 256, FIVE)
    settings = check_settings(
        {"source": photo_street("photos", 1), "depth": True, "depth_model": own}
    )
    context = Context(open_database(create=True))
    models = {"greenery": open_model("default"), "depth": model}
    job = prepare_job(context.database, "job", settings, models, "cluster")
    picture = Picture(encoded(street_photo(0, (512, 256))), Camera("panorama"))
    wanted = open_depth(model, models["greenery"]).measure([picture])
    shutil.rmtree(own)
    assert context.depth_estimator(job).measure([picture]) == wanted


def test_a_hub_model_scores_a_job_and_the_report_names_its_labels(tmp_path):
    Path("jobs").mkdir()
    save_segformer("jobs/net", always="terrain")
    Path("jobs/job.toml").write_text('model = "hf:net"')
    run(source=photo_street("photos", 2), **read_job_file(Path("jobs/job.toml")))
    assert {(row["gvi"], row["sky"]) for row in rows("job", "capture_gvi")} == {(100, 0)}
    city = greenview.results("job", level="group").iloc[-1]
    assert (city.tree, city.grass, city.vegetation) == (0, 100, 100)
    assert city.definition == "all vegetation"
    page = report_text()
    assert "labels count: vegetation; terrain." in page
    assert "<bdi>hf:net</bdi>" in page
    assert tmp_path.name not in page


def test_a_users_model_is_not_described_as_the_shipped_one():
    shutil.copytree(open_model("patch").path, "patch")
    run(source=photo_street("photos", 1), model="./patch")
    page = report_text()
    assert "accuracy is at hand" in page
    assert "<bdi>./patch</bdi>" in page


def test_every_model_keeps_the_same_captures():
    folder = photo_street("photos", 2)
    for name, side in (("large", 960), ("small", 480)):
        save_photo(
            folder / f"{name}.jpg", street_photo(9, (960, 960)).resize((side, side)), 35, 135
        )
    states = []
    for model in ("default", "patch", "colour"):
        run(model, source=folder, model=model)
        captures = by("capture", rows(model, "capture_gvi"))
        states.append({name: row["status"] for name, row in captures.items()})
    assert sorted(states[0].values()) == ["duplicate", "scored", "scored", "scored"]
    assert states[1] == states[2] == states[0]


def test_another_model_on_a_finished_job_downloads_nothing(monkeypatch):
    survey = {"source": "google", "have_google_licence": True, "max_images": 999, "spacing": 100}
    survey["districts"] = write_boxes("block.geojson", {"block": BLOCK})
    with GoogleStandIn(World(BLOCK, spacing_m=50)) as google:
        for name, value in google.environment.items():
            monkeypatch.setenv(name, value)
        first = run(**survey)
        bought = google.requests["image"]
        models = {"patch": "patch", "colour": "colour", "hub": save_segformer("net")}
        for name, model in models.items():
            assert run(name, **survey, model=model).images == first.images
        assert google.requests["image"] == bought > 0
    assert len({rows(name, "district_gvi")[0]["gvi"] for name in ("job", *models)}) == 4
