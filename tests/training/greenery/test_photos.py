from pathlib import Path

import pytest
import torch
from PIL import Image

from greenview.errors import InputError
from greenview.training.greenery.labelled import find_unlabelled
from greenview.training.greenery.photos import load_photos
from tests.classes import FIVE


def test_a_panorama_gives_four_views_and_its_sphere(tmp_path: Path) -> None:
    Image.new("RGB", (1024, 512), "green").save(tmp_path / "round.JPG")
    photos = load_photos(find_unlabelled(tmp_path), FIVE, 64, torch.device("cpu"))
    assert [p.pixels.shape[0] == p.pixels.shape[1] for p in photos] == [True] * 4 + [False]
    assert not any(photo.targets.any() for photo in photos)


def test_a_damaged_photo_is_named(tmp_path: Path) -> None:
    (tmp_path / "broken.jpg").write_text("not a photo")
    with pytest.raises(InputError, match=r"broken\.jpg"):
        load_photos(find_unlabelled(tmp_path), FIVE, 64, torch.device("cpu"))
