import os

import pytest

from greenview.errors import InputError
from greenview.imagery.files import is_photo_name, walk_files


def make(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def walked(folder):
    return [path.relative_to(folder).as_posix() for path in walk_files(folder)]


def test_every_file_but_litter_is_listed_in_order(tmp_path):
    kept = [".hidden.jpg", "a/b/1.JPG", "a/ride.mp4", "notes.txt", "京都/2.webp"]
    make(tmp_path, *reversed(kept), ".DS_Store", "a/Thumbs.db", "a/._1.JPG", "__MACOSX/a/x.jpg")
    assert walked(tmp_path) == kept


def test_links_are_followed_once_and_broken_ones_are_listed(tmp_path):
    make(tmp_path, "photos/1.jpg", "elsewhere/2.jpg")
    photos = tmp_path / "photos"
    links = {"back": photos, "more": tmp_path / "elsewhere", "same": tmp_path / "elsewhere"}
    try:
        for name, target in (links | {"x.jpg": photos / "x.jpg"}).items():
            (photos / name).symlink_to(target)
    except OSError:
        pytest.skip("this account may not make links")
    assert walked(photos) == ["1.jpg", "more/2.jpg", "x.jpg"]


def test_an_unreadable_subfolder_is_named(tmp_path, monkeypatch):
    make(tmp_path, "locked/1.jpg")
    scan = os.scandir

    # File modes do not bind an administrator, whom tests may run as.
    def guarded(path):
        if path == tmp_path / "locked":
            raise PermissionError(13, "Permission denied")
        return scan(path)

    monkeypatch.setattr(os, "scandir", guarded)
    with pytest.raises(InputError, match="locked: Permission denied"):
        walked(tmp_path)


def test_photo_names():
    assert all(map(is_photo_name, ["a.jpg", "a.JPEG", "b/a.Png", "a.webp"]))
    assert not any(map(is_photo_name, ["a.mp4", "a.jpg.xmp", "jpg", "a.dng"]))
