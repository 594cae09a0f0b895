import shutil
from pathlib import Path

import pytest
from PIL import Image

from greenview.errors import InputError
from greenview.models.greenery.shares import is_class
from greenview.training.greenery.labelled import (
    Example,
    find_labelled,
    hold_out,
    read_codes,
    read_judgements,
)


def test_the_last_block_of_each_source_is_held_out(stripes: Path) -> None:
    kept, held = hold_out(find_labelled(stripes), 0.4)
    assert [e.image.stem for e in held] == ["east-3", "east-4", "west-3", "west-4"]
    assert len(kept) == 6
    assert not set(kept) & set(held)


def test_a_source_of_one_photo_is_never_held_out() -> None:
    only = [Example(Path("a.jpg"), "a")]
    assert hold_out(only, 0.9) == (only, [])


def test_grass_counts_as_greenery(stripes: Path, tmp_path: Path) -> None:
    Image.new("L", (96, 64), 2).save(tmp_path / "grass.png")
    assert (
        is_class(
            read_codes(Example(stripes / "images/east-0.jpg", "", tmp_path / "grass.png")),
            "greenery",
        )
    ).all()


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (Image.new("L", (96, 64), 7), "the value 7"),
        (Image.new("L", (64, 96)), "96x64"),
        (Image.new("RGB", (96, 64)), "one channel"),
    ],
)
def test_wrong_labels_are_refused(
    stripes: Path, tmp_path: Path, labels: Image.Image, message: str
) -> None:
    labels.save(tmp_path / "labels.png")
    with pytest.raises(InputError, match=message):
        read_codes(Example(stripes / "images/east-0.jpg", "east", tmp_path / "labels.png"))


def test_missing_photos_and_labels_are_named(stripes: Path, tmp_path: Path) -> None:
    with pytest.raises(InputError, match="No JPEG"):
        find_labelled(tmp_path)
    shutil.copytree(stripes / "images", tmp_path / "images")
    with pytest.raises(InputError, match=r"east-0\.png is missing"):
        find_labelled(tmp_path)


def test_judgements_name_a_photo_by_its_folder_wherever_that_lies(tmp_path):
    file = tmp_path / "points.csv"
    file.write_text("Photo;X;Y;Verdict\ndata/paris/1.jpg;1;0,25;Dormant\n")
    (point,) = read_judgements(file)
    assert point == ("paris/1.jpg", 1, 0.25, "dormant", False)
    assert point.cell((8, 10)) == (2, 9)
    file.write_text("image,x,y,verdict\n1.jpg,0.5,0.5,\n")
    with pytest.raises(InputError, match="a verdict"):
        read_judgements(file)
