from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import greenview
from greenview.errors import InputError
from greenview.models.classes import MASK_CODES, channels_of
from greenview.models.folder import open_model
from greenview.models.greenery.networks import GreeneryNetwork, load_network
from greenview.training.greenery.fine_tuning import (
    fine_tune_greenery,
    read_marked_set,
    spread_marks,
)
from greenview.training.greenery.photos import load_photos
from greenview.training.recipe import FINE_TUNING
from tests.classes import SEVEN
from tests.marked import BANDS, banded_photo, marked_photos


def spread_bands(data, greenery=()):
    """For each band of the first photo, its mean target of each class."""
    model = open_model("default")
    kept, _ = read_marked_set(data, greenery, FINE_TUNING, Path.cwd())
    photos = load_photos(list(kept), model.classes, 320, kept)
    spread_marks(load_network(model), photos, 320)
    bands = np.array(np.split(photos[0].targets, len(BANDS)))[:, 6:26].mean((1, 2)) / 255
    return {
        name: {each: band[channels_of(each, model.classes)].sum() for each in MASK_CODES}
        for name, band in zip(BANDS, bands, strict=True)
    }


def test_a_rectangle_speaks_for_what_looks_like_it_and_leaves_the_rest():
    data = marked_photos("set", 3)
    usual, without_grass = spread_bands(data), spread_bands(data, ["tree"])
    assert usual["grass"]["greenery"] > 0.7
    assert without_grass["grass"]["greenery"] < 0.15
    assert without_grass["grass"]["dormant"] < 0.15
    assert without_grass["tree"]["greenery"] > 0.8
    assert without_grass["sky"]["sky"] == pytest.approx(usual["sky"]["sky"], abs=0.02)


@pytest.mark.parametrize(("sky_code", "sky_class"), [(0, "sky"), (4, "building")])
def test_masks_of_greenery_alone_keep_the_other_classes_and_fuller_ones_rule(sky_code, sky_class):
    for folder in ("images", "labels"):
        Path("set", folder).mkdir(parents=True)
    banded_photo(0).save("set/images/a.png")
    codes = np.repeat(np.array([sky_code, 1, 0, 0], np.uint8), 64 * 640).reshape(256, 640)
    Image.fromarray(codes).save("set/labels/a.png")
    bands = spread_bands(Path("set"))
    assert (bands["tree"]["greenery"], bands["grass"]["greenery"]) == pytest.approx((1, 0), abs=0.1)
    assert bands["sky"][sky_class] > 0.8


@pytest.mark.parametrize(
    ("label", "greenery", "wanted"),
    [
        ("lawn", (), "grass"),
        ("dry grass", (), "dormant"),
        ("dry grass", ("dry grass",), "greenery"),
    ],
)
def test_a_rectangle_that_names_a_kind_of_plant_teaches_that_class(label, greenery, wanted):
    data = marked_photos("set", 3)
    text = data.read_text(encoding="utf-8").replace("grass", "hedge").replace("tree", label)
    data.write_text(text, encoding="utf-8")
    kept, _ = read_marked_set(data, greenery, FINE_TUNING, Path.cwd())
    photos = load_photos(list(kept), SEVEN, 320, kept)
    spread_marks(GreeneryNetwork(SEVEN, pretrained=False).eval(), photos, 320)
    left = 100 * int(next(iter(kept)).image.stem)
    marked = photos[0].targets[40:56, left // 2 + 4 : left // 2 + 44].mean((0, 1)) / 255
    assert marked[channels_of(wanted, SEVEN)].sum() > 0.95


def test_crops_are_seen_at_their_own_scale():
    for name, top in (("greenery", 64), ("other", 0)):
        Path("crops", name).mkdir(parents=True)
        banded_photo(0).crop((0, top, 50, top + 40)).save(f"crops/{name}/1.png")
    kept, _ = read_marked_set(Path("crops"), (), FINE_TUNING, Path.cwd())
    (greenery, its_codes), (_, other_codes) = kept.items()
    assert (its_codes().shape, its_codes().min(), other_codes().max()) == ((640, 640), 1, 0)
    with Image.open(greenery.image) as tiled, Image.open("crops/greenery/1.png") as crop:
        assert tiled.crop((100, 80, 150, 120)).tobytes() == crop.tobytes()


def test_fine_tuning_changes_the_definition_and_reports_before_and_after():
    recipe = replace(FINE_TUNING, steps=30, batch_size=2, learning_rate=1e-3)
    tuned = fine_tune_greenery(
        marked_photos("set"), Path("model"), recipe=recipe, greenery=["tree"]
    )
    assert tuned.held_out["before"].iou < 0.7 < 0.9 < tuned.held_out["after"].iou
    banded_photo(99).save("new.png")
    row = greenview.score("new.png", model="model").iloc[0]
    assert (row.gvi, row.sky) == pytest.approx((25, 25), abs=6)
    assert row.definition == "as trained"
    card = Path("model/README.md").read_text()
    assert "| before | after |" in card
    assert "non-commercial" in card


def test_what_cannot_be_fine_tuned_is_refused_before_any_folder_is_made():
    with pytest.raises(InputError, match="--from takes default"):
        fine_tune_greenery(Path("set"), Path("model"), "patch")
    assert not Path("model").exists()
