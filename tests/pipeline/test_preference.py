"""`--preference` in a job, from the photos to every result."""

import csv
import shutil
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from unittest.mock import Mock

import pytest

import greenview
from greenview.errors import JobError, ModelError
from greenview.imagery import framing
from greenview.imagery.pictures import Picture
from greenview.models.folder import seal_model
from greenview.models.preference import Preference, open_preference, open_preference_model
from greenview.models.preference.design import read_design
from greenview.training.preference.ratings import read_pictures
from tests.classes import FIVE
from tests.jobs import EAST, METRE, NORTH, all_rows, by, rows, run, write_boxes, write_csv
from tests.photos import save_photo, street_photo
from tests.ratings import tiny_model

# Each capture's share of green and the sizes of its pictures. The first three stand in "grey".
CAPTURES = {
    "wall": (0.03, [(320, 240)]),
    "square": (0.06, [(1024, 512)]),
    "corner": (0.1, [(320, 320)] * 2),
    "avenue": (0.55, [(320, 240)]),
    "park": (0.65, [(320, 240)]),
}


@pytest.fixture
def model(tmp_path_factory):
    return tiny_model(tmp_path_factory)


@pytest.fixture
def city():
    listed = []
    for place, (capture, (green, sizes)) in enumerate(CAPTURES.items()):
        position = {"latitude": NORTH + 40 * place * METRE, "longitude": EAST}
        for view, size in enumerate(sizes):
            picture = street_photo(50 + len(listed), size, green)
            path = save_photo(Path(capture, f"{view}.jpg"), picture)
            listed.append({"path": path, "capture": capture, **position})
    edges = [NORTH + metres * METRE for metres in (-20, 100, 200, 300)]
    boxes = {
        name: (EAST - 0.001, edges[at], EAST + 0.001, edges[at + 1])
        for at, name in enumerate(("grey", "leafy", "unseen"))
    }
    districts = write_boxes("districts.geojson", boxes)
    return {"source": write_csv("photos.csv", listed), "districts": districts}


def ratings_of(name, view="capture_gvi", key="capture"):
    return {label: row["preference"] for label, row in by(key, rows(name, view)).items()}


@pytest.mark.usefixtures("either_database")
def test_ratings_reach_sql_exports_and_the_report(model, city):
    assert run(**city, preference=model).measures == {"preference": {"scored": 5}}
    alone = open_preference(open_preference_model(str(model)))
    rated = [alone.measure(read_pictures(Path(capture), None)) for capture in CAPTURES]
    assert ratings_of("job") == pytest.approx(dict(zip(CAPTURES, rated, strict=True)), abs=1e-3)

    # Areas count only the commonest kind of camera, which the square and the corner are not.
    means = {"grey": rated[0], "leafy": fmean(rated[3:]), "unseen": None}
    assert 1 < means["grey"] < 2.5 < means["leafy"] < 4
    assert ratings_of("job", "district_gvi", "district") == pytest.approx(means, abs=1e-3)
    (whole,) = rows("job", "group_gvi")
    assert whole["preference"] == pytest.approx(fmean([rated[0], *rated[3:]]), abs=1e-3)
    with greenview.export("job", "out.csv").open(encoding="utf-8-sig") as file:
        cells = {row["district"]: row["preference"] for row in csv.DictReader(file)}
    exported = {district: float(cell) if cell else None for district, cell in cells.items()}
    assert exported == pytest.approx(means, abs=0.006)

    page = greenview.report("job", "out.html").read_text(encoding="utf-8")
    assert "<option>Preference</option>" in page
    for district in ("grey", "leafy"):
        assert f"<td>{ratings_of('job', 'district_gvi', 'district')[district]:.2f}</td>" in page


def test_it_is_added_to_a_finished_job_and_reused_only_for_the_same_model(model, city, monkeypatch):
    run(**city)
    assert set(ratings_of("job").values()) == {None}
    run(**city, preference=model)
    with monkeypatch.context() as spent:
        spent.delattr(Preference, "measure")
        run("again", **city, preference=model)
    assert all_rows("again") == all_rows("job")

    kinder = Path(shutil.copytree(model, "kinder"))
    design = read_design(open_preference_model("kinder"))
    replace(design, head=replace(design.head, intercept=design.head.intercept + 0.25)).write(kinder)
    seal_model(kinder, "preference", 32, FIVE)
    run("kinder", **city, preference=kinder)
    raised = {capture: rating + 0.25 for capture, rating in ratings_of("job").items()}
    assert ratings_of("kinder") == pytest.approx(raised, abs=1e-3)
    with pytest.raises(JobError, match="--preference"):
        run(**city, preference=kinder)


def test_a_capture_that_cannot_be_rated_is_null_and_keeps_its_gvi(model, city, monkeypatch):
    measure = Preference.measure

    def with_a_torn_second_view(self, pictures):
        return measure(self, [pictures[0], *(Picture(b"?", each.camera) for each in pictures[1:])])

    monkeypatch.setattr(Preference, "measure", with_a_torn_second_view)
    run(**city, preference=model)
    captures = by("capture", rows("job", "capture_gvi"))
    assert captures["corner"]["preference"] is None
    assert captures["corner"]["preference_reason"]
    assert captures["corner"]["gvi"] > 0
    wall = captures["wall"]["preference"]
    assert ratings_of("job", "district_gvi", "district")["grey"] == pytest.approx(wall, abs=1e-3)


def test_greenery_depth_and_preference_share_one_decoding(model, monkeypatch):
    for seed in range(2):
        photo = street_photo(seed, (2048, 1024))
        save_photo(Path(f"photos/{seed}.jpg"), photo, NORTH + seed * 50 * METRE, EAST)
    options = {"source": "photos", "depth": True, "preference": model}
    with monkeypatch.context() as elsewhere:
        elsewhere.setenv("GREENVIEW_DATABASE_URL", "sqlite:///later.db")
        run(source="photos")
        run(**options)
        measured_later = all_rows("job")
    decode = Mock(wraps=framing.decode_layout)
    monkeypatch.setattr(framing, "decode_layout", decode)
    assert run(**options).measures == {"depth": {"scored": 2}, "preference": {"scored": 2}}
    assert decode.call_count == 2
    assert all_rows("job") == measured_later


def test_no_job_is_made_without_a_preference_model(city):
    with pytest.raises(ModelError, match="greenview train preference"):
        run(**city, preference="default")
    assert not Path("greenview-data").exists()
