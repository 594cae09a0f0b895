from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from greenview.errors import InputError
from greenview.training.greenery.labelled import Example, find_unlabelled
from greenview.training.greenery.photos import load_photos
from tests.classes import FIVE, SEVEN


def test_a_panorama_gives_four_views_and_its_sphere(tmp_path: Path) -> None:
    Image.new("RGB", (1024, 512), "green").save(tmp_path / "round.JPG")
    photos = load_photos(find_unlabelled(tmp_path), FIVE, 64)
    assert [p.pixels.shape[0] == p.pixels.shape[1] for p in photos] == [True] * 4 + [False]
    assert not any(photo.targets.any() for photo in photos)


def test_a_damaged_photo_is_named(tmp_path: Path) -> None:
    (tmp_path / "broken.jpg").write_text("not a photo")
    with pytest.raises(InputError, match=r"broken\.jpg"):
        load_photos(find_unlabelled(tmp_path), FIVE, 64)


@pytest.mark.parametrize(
    ("codes", "allowed"),
    [
        ([1, 3, 3], {"tree", "grass", "dormant"}),
        ([1, 2, 3], {"tree", "dormant"}),
        ([1, 2, 6], {"tree"}),
    ],
)
def test_a_tree_may_be_any_plant_that_its_source_never_names(tmp_path, codes, allowed):
    Image.new("RGB", (90, 30)).save(tmp_path / "a.jpg")
    labels = {
        Example(tmp_path / "a.jpg", "a"): np.kron([codes], np.ones((30, 30))).astype("u1").copy
    }
    (photo,) = load_photos(list(labels), SEVEN, 64, labels)
    assert set(np.array(SEVEN)[photo.targets[5, 5] == 255]) == allowed
