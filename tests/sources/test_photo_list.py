import pytest

from greenview.errors import InputError
from greenview.sources.contract import ListedPhoto
from greenview.sources.folder import Folder
from greenview.sources.photo_list import PhotoList


def listed(tmp_path, text):
    (tmp_path / "photos.csv").write_text(text, encoding="utf-8")
    return list(PhotoList(tmp_path / "photos.csv").list_photos())


def test_a_folder_lists_relative_paths(tmp_path):
    (tmp_path / "day").mkdir()
    (tmp_path / "day" / "a.jpg").touch()
    assert list(Folder(tmp_path).list_photos()) == [ListedPhoto("day/a.jpg", "day/a.jpg")]


def test_every_column_is_read(tmp_path):
    assert listed(
        tmp_path,
        "path,capture,latitude,longitude,heading,fov,projection,taken,author,license\n"
        "D:\\ride\\a.jpg,007,44.5,-1.5,-90,90,Flat,2025-10-23T14:11:13+00:00,Zoé,CC0\n",
    ) == [
        ListedPhoto(
            "D:/ride/a.jpg", "007", 2, 44.5, -1.5, 270, 90, "flat", "2025-10-23", "Zoé", "CC0"
        )
    ]


def test_half_a_position_or_null_island_is_no_position(tmp_path):
    photos = listed(tmp_path, "path,lat,lon\na,0,0\nb,,5\nc,0,5\n")
    assert photos == [
        ListedPhoto("a", "a", 2),
        ListedPhoto("b", "b", 3),
        ListedPhoto("c", "c", 4, 0, 5),
    ]


def test_a_field_of_view_of_360_means_a_panorama(tmp_path):
    assert listed(tmp_path, "path,lat,lon,fov\na,1,2,360\n")[0].projection == "panorama"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("path,latitude\na,1\n", 'No column "longitude"'),
        ("path,lat,lon\na,91,2\n", 'line 2: lat "91"'),
        ("path,lat,lon\n,1,2\n", "line 2: the path is empty"),
        ("path,lat,lon,projection\na,1,2,cube\n", '"cube" is not one of flat, panorama'),
    ],
)
def test_refusals(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        listed(tmp_path, text)
