"""Holds the committed demo data to the code that writes it."""

import csv
import io
import json
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pytest
import shapely
from PIL import ExifTags, Image

import greenview
from greenview.imagery.tags import read_tags
from greenview.town.camera import exact_gvi
from greenview.town.demo import (
    CAPTION,
    DISTRICTS,
    demo_viewpoints,
    plan_demo,
    tagged_jpeg,
    write_maps,
)
from greenview.town.scene import build_town
from greenview.town.tracer import Tracer

DATA = Path(greenview.__file__).parent / "town/demo_data"
TRUTH = list(csv.DictReader((DATA / "truth.csv").read_text().splitlines()))


@pytest.mark.parametrize("seed", range(5))
def test_tags_read_back_and_the_caption_stays_out_of_view(seed: int) -> None:
    latitude, longitude, heading = np.random.default_rng(seed).uniform(
        (-90, -180, 0), (90, 180, 360)
    )
    white = np.full((180, 360, 3), 255, np.uint8)
    data = tagged_jpeg(white, latitude, longitude, heading, datetime(2024, 7, 1, tzinfo=UTC))
    tags = read_tags(data)
    assert (tags.latitude, tags.longitude) == pytest.approx((latitude, longitude), abs=1e-6)
    assert tags.camera.heading_deg == pytest.approx(heading, abs=0.01)
    assert (tags.camera.projection, tags.taken) == ("panorama", "2024-07-01")
    pixels = np.array(Image.open(io.BytesIO(data)))
    assert pixels[: 90 + 50].min() > 250
    assert pixels[90 + 60 :].mean() < 80


def test_every_photo_is_marked_and_stands_in_its_district() -> None:
    features = json.loads((DATA / "districts.geojson").read_text())["features"]
    areas = {f["properties"]["id"]: shapely.geometry.shape(f["geometry"]) for f in features}
    assert Counter(row["district"] for row in TRUTH) == {d.id: d.photos for d in DISTRICTS}
    for row in TRUTH:
        tags = read_tags((DATA / "photos" / row["path"]).read_bytes())
        assert shapely.contains_xy(areas[row["district"]], tags.longitude, tags.latitude)
    for path in (DATA / "photos").iterdir():
        with Image.open(path) as photo:
            assert photo.getexif()[ExifTags.Base.ImageDescription] == CAPTION


def test_the_data_is_small_and_has_one_duplicate() -> None:
    photos = [path.read_bytes() for path in (DATA / "photos").iterdir()]
    assert (len(photos), len(set(photos))) == (len(TRUTH) + 2, len(TRUTH) + 1)
    assert sum(path.stat().st_size for path in DATA.rglob("*") if path.is_file()) < 4_000_000


def test_the_maps_and_the_truth_come_from_this_code(tmp_path: Path) -> None:
    plan, areas = plan_demo()
    write_maps(tmp_path, plan, areas)
    for name in ("districts.geojson", "streets.geojson"):
        assert (tmp_path / name).read_text() == (DATA / name).read_text()
    view = demo_viewpoints(plan, areas, DISTRICTS[3])[0]
    row = next(row for row in TRUTH if row["district"] == DISTRICTS[3].id)
    gvi = exact_gvi(Tracer(build_town(plan, [view], 1280)), view)
    assert gvi == pytest.approx(float(row["gvi"]), abs=0.05)
