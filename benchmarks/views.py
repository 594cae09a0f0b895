"""Any number of distinct pictures with positions, made from a folder of real photos."""

import csv
import io
import math
from collections.abc import Iterator, Sequence
from pathlib import Path

from PIL import Image

_STEP_DEG = 0.0004


def full_size(photos: Path) -> list[bytes]:
    return [file.read_bytes() for file in sorted(photos.rglob("*.jpg"))]


def encoded_views(photos: Path, size: tuple[int, int] = (640, 640)) -> list[bytes]:
    return [_jpeg(photo.resize(size, Image.Resampling.LANCZOS)) for photo in _opened(photos)]


def phone_photos(panoramas: Path) -> list[bytes]:
    """Crops of 12 megapixels, which have a camera's detail as an enlarged photo would not."""
    return [_jpeg(panorama.crop((0, 0, 4000, 3000))) for panorama in _opened(panoramas)]


def _opened(photos: Path) -> Iterator[Image.Image]:
    return (Image.open(io.BytesIO(data)) for data in full_size(photos))


def _jpeg(photo: Image.Image) -> bytes:
    encoded = io.BytesIO()
    photo.save(encoded, "JPEG", quality=85)
    return encoded.getvalue()


def write_views(folder: Path, views: Sequence[bytes], count: int, per_capture: int) -> Path:
    """Write `count` files and their list. A comment makes each one's bytes its own."""
    folder.mkdir(parents=True)
    columns = math.isqrt(count // per_capture) + 1
    with (folder / "photos.csv").open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(("path", "capture", "latitude", "longitude", "heading"))
        for number in range(count):
            capture, turn = divmod(number, per_capture)
            path = f"{number // 1000:04}/{number:07}.jpg"
            (folder / path).parent.mkdir(exist_ok=True)
            view, comment = views[number % len(views)], f"{folder.name} {number}".encode()
            marker = b"\xff\xfe" + (len(comment) + 2).to_bytes(2) + comment
            (folder / path).write_bytes(view[:2] + marker + view[2:])
            north, east = divmod(capture, columns)
            position = 44 + north * _STEP_DEG, 1 + east * _STEP_DEG
            table.writerow((path, f"{capture:07}", *position, turn * 90))
    return folder / "photos.csv"
