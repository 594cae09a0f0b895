"""PIL images and arrays give what the same pixels give in a file."""

from pathlib import Path

import numpy as np
import pytest
from PIL import ExifTags, Image

import greenview
from greenview.errors import InputError
from tests.photos import street_photo


def test_images_arrays_and_files_mix_and_agree():
    photo = street_photo(1, green=0.3)
    photo.save("photo.png")
    table = greenview.score([photo, "photo.png", np.asarray(photo)], masks="masks")
    assert table.path.tolist() == ["image-0", "photo.png", "image-2"]
    assert table.gvi.tolist() == [table.gvi[1]] * 3
    assert table["mask"][2] == str(Path("masks/image-2.png"))
    for one in (photo, np.asarray(photo), np.asarray(photo)[None]):
        assert greenview.score(one).gvi.tolist() == [table.gvi[1]]


def test_an_image_keeps_its_orientation():
    photo, exif = street_photo(1, green=0.3), Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    photo.transpose(Image.Transpose.ROTATE_90).save("turned.png", exif=exif)
    with Image.open("turned.png") as turned:
        table = greenview.score([photo, turned, turned.convert("RGB")])
    assert table.gvi.tolist() == [table.gvi[0]] * 3


def test_frames_that_share_one_buffer_stay_apart():
    photos = [np.array(street_photo(1, green=green)) for green in (0.1, 0.5)]

    def video():
        buffer = np.empty_like(photos[0])
        for photo in photos:
            buffer[:] = photo
            yield buffer

    little, much = greenview.score(video(), model="colour").gvi
    assert little < much


def test_depth_takes_an_array():
    photo = street_photo(1, green=0.3)
    photo.save("photo.png")
    table = greenview.depth(["photo.png", np.asarray(photo)], out="maps", fov=70)
    assert table.path.tolist() == ["photo.png", "image-1"]
    assert Path("maps/image-1.png").read_bytes() == Path("maps/photo.png").read_bytes()


@pytest.mark.parametrize("wrong", [np.ones((64, 64, 3)), np.ones((3, 64, 64), np.uint8), [None]])
def test_what_is_not_plainly_a_picture_is_refused(wrong):
    with pytest.raises(InputError, match=r"image-0 is a.* Give"):
        greenview.score(wrong)
