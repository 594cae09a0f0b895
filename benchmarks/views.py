"""Any number of distinct 640x640 views with positions, made from a folder of real photos."""

import csv
import io
import math
from collections.abc import Sequence
from pathlib import Path

from PIL import Image

_STEP_DEG = 0.0004


def encoded_views(photos: Path, side: int = 640) -> list[bytes]:
    views = []
    for file in sorted(photos.rglob("*.jpg")):
        encoded = io.BytesIO()
        with Image.open(file) as photo:
            photo.resize((side, side), Image.Resampling.LANCZOS).save(encoded, "JPEG", quality=85)
        views.append(encoded.getvalue())
    return views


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
