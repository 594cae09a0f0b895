import json
import random
from pathlib import Path

import pytest
from PIL import Image

from greenview.errors import InputError
from greenview.training.greenery.patch import check_sizes, chop
from greenview.training.greenery.rectangles import (
    Box,
    MarkedPhoto,
    Rectangle,
    hold_out_photos,
    read_rectangles,
)
from tests.marked import banded_photo
from tests.photos import encoded

TREE, SKY = Box(10, 64, 106, 128), Box(0, 0, 64, 32)


@pytest.fixture(autouse=True)
def _photo(_own_folder_and_environment):
    Path("set/images").mkdir(parents=True)
    banded_photo(0).save("set/images/a.png")


def as_csv(*rows, header="image,label,left,top,right,bottom"):
    Path("set/marks.csv").write_text("\n".join((header, *rows)))
    return Path("set/marks.csv")


def as_labelme(*shapes, **changes):
    record = {"imagePath": "images\\a.png", "imageWidth": 640, "imageHeight": 256}
    shapes = [{"label": s[0], "points": s[1], "shape_type": (*s, "rectangle")[2]} for s in shapes]
    Path("set/a.json").write_text(json.dumps(record | {"shapes": shapes} | changes))
    return Path("set")


def as_crops(**boxes):
    for name, box in boxes.items():
        Path("crops", name).mkdir(parents=True)
        if box:
            banded_photo(0).crop(box).save(f"crops/{name}/1.png")
    return Path("crops")


@pytest.mark.parametrize(
    "written",
    [
        lambda: as_csv("images/a.png,greenery,10,64,106,128", "a.png,other,0,0,64,32"),
        lambda: as_csv("a.png,1,10,64,96,64", "a.png,0,0,0,64,32", header="file,class,x,y,w,h"),
        lambda: as_csv(
            "a.png,640,256,Tree,10,64,106,128",
            "a.png,640,256,Sky,0,0,64,32",
            header="filename,width,height,class,xmin,ymin,xmax,ymax",
        ),
        lambda: as_labelme(("greenery", [[106, 128], [10, 64]]), ("other", [[0, 0], [64, 32]])),
        lambda: as_crops(greenery=TREE, not_greenery=SKY),
    ],
)
def test_every_form_gives_the_same_patches_with_half_overlap(written):
    pixels, greenery = chop(read_rectangles(written()))
    assert greenery.tolist() == [True] * (5 * 3) + [False] * 3
    assert pixels[6].tobytes() == banded_photo(0).crop((26, 80, 58, 112)).tobytes()


def test_rectangles_are_on_the_upright_photo_and_chopped_at_640_wide():
    large = banded_photo(0).resize((1280, 512)).transpose(Image.Transpose.ROTATE_90)
    Path("set/a.jpg").write_bytes(encoded(large, orientation=6))
    marks = as_csv("a.jpg,tree,1000,140,1128,240", "a.jpg,sky,0,0,64,64")
    pixels, greenery = chop(read_rectangles(marks))
    assert greenery.tolist() == [True] * 6 + [False]
    assert pixels[greenery].mean((0, 1, 2)) == pytest.approx((45, 100, 40), abs=8)


def test_named_labels_alone_count():
    marks = as_csv("a.png,Baum,0,0,40,40", "a.png,grass,0,0,40,40")
    (photo,) = read_rectangles(marks, ["baum"])
    assert [rectangle.greenery for rectangle in photo.rectangles] == [True, False]
    with pytest.raises(InputError, match='"Bäume"; there are Baum, grass'):
        read_rectangles(marks, ["Bäume"])


SOUND = "a.png,other,0,0,64,32"


@pytest.mark.parametrize(
    ("written", "message"),
    [
        (lambda: as_csv(SOUND, "a.png,tree,600,0,700,64"), r"line 3: .*outside a.png.* 640x256"),
        (lambda: as_csv(SOUND, "a.png,tree,-9,0,70,64"), r"line 3: .*\(-9, 0\)"),
        (lambda: as_csv(SOUND, "a.png,tree,0,0,31,64"), "line 3: .*too small.* 32x32"),
        (lambda: as_csv(SOUND, *["a.png,tree,0,0,1,1"] * 12), "line 12: .*\nand 2 more"),
        (lambda: as_csv(SOUND, "a.png,tree,0,0,,64"), "line 3: a rectangle needs"),
        (lambda: as_csv(SOUND, "b.png,tree,0,0,64,64"), r"line 3: cannot read .*b\.png"),
        (lambda: as_csv(SOUND, "a.png,greenry,0,0,64,64"), 'line 3: is "greenry" greenery'),
        (lambda: as_csv(SOUND, "a.png,-1,0,0,64,64"), 'is "-1" greenery'),
        (lambda: as_csv(SOUND), 'class "greenery" has no example'),
        (lambda: as_crops(greenery=TREE, other=None), 'class "other" has no example'),
        (lambda: as_crops(greenery=TREE, other=(0, 0, 20, 40)), r"other.1\.png: .*too small"),
        (lambda: as_labelme(("tree", [[0, 0], [9, 9]], "circle")), "shape 1 is a circle"),
        (lambda: as_labelme(("tree", [[0, 0], [99, 99]]), imageWidth=320), "another size"),
        (lambda: as_labelme(imagePath=None), r"a\.json is not a LabelMe file"),
        (lambda: Path("set"), "holds no rectangles"),
    ],
)
def test_a_fault_is_named(written, message):
    with pytest.raises(InputError, match=message):
        check_sizes(read_rectangles(written()))


@pytest.mark.parametrize("seed", range(30))
def test_a_split_parts_whole_photos_and_keeps_both_classes_for_training(seed):
    draw = random.Random(seed)
    marks = [[True], [False], *draw.choices([[True], [False], [True, False]], k=draw.randrange(40))]
    photos = [
        MarkedPhoto(
            Path(str(at)),
            (9, 9),
            None,
            [Rectangle(SKY, "tree" if kind else "other", "") for kind in kinds],
        )
        for at, kinds in enumerate(marks)
    ]
    kept, held = hold_out_photos(photos, 0.2, seed)
    assert sorted(p.image for p in kept + held) == sorted(p.image for p in photos)
    assert {r.greenery for photo in kept for r in photo.rectangles} == {True, False}
    assert abs(len(held) - len(photos) / 5) <= 1
    assert hold_out_photos(photos, 0, seed) == (photos, [])
