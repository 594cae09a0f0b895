"""Measure what a mix of cameras or seasons does to a job's figures, on real photos.

    python -m benchmarks.cameras arcachon/photos.csv WINTER_FOLDER PANORAMA_FOLDER...

The list has four 90° views of each place, one of them named front. Flat photos of other lenses are
cut from that view and from the panoramas, and moved to a second district. Every figure is a job's.
"""

import csv
import json
import logging
import math
import os
import sys
from contextlib import chdir
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import cv2
import numpy as np
from PIL import Image

import greenview

Rows = list[dict[str, Any]]
_NUMBERS = count()
_TURNS_DEG = (0, 60, 120, 180, 240, 300)


def row(image: Image.Image | Path, place: int, district: int, **cells: Any) -> dict[str, Any]:
    path = image if isinstance(image, Path) else Path(f"{next(_NUMBERS)}.jpg").absolute()
    if not isinstance(image, Path):
        image.save(path, quality=92)
    position = {"latitude": 45 + place / 2000, "longitude": district + 0.5}
    usual = {"capture": None, "taken": "2024-06-15", "fov": None, "heading": place * 37 % 360}
    return {"path": path, **position, **usual, **cells}


def job(rows: Rows, **options: Any) -> tuple[str, list[float]]:
    """Give its name, and its two districts' GVI."""
    name = f"job-{next(_NUMBERS)}"
    with Path(f"{name}.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    given = {"source": f"{name}.csv", "districts": "districts.geojson", "progress": False}
    return name, greenview.run(name=name, **given, **options)["gvi"].tolist()


def write_districts() -> None:
    rings = [[[x, 44], [x + 1, 44], [x + 1, 46], [x, 46], [x, 44]] for x in (0, 1)]
    shapes = [{"type": "Polygon", "coordinates": [ring]} for ring in rings]
    features = [
        {"type": "Feature", "properties": {"id": str(at)}, "geometry": shape}
        for at, shape in enumerate(shapes)
    ]
    collection = {"type": "FeatureCollection", "features": features}
    Path("districts.geojson").write_text(json.dumps(collection), encoding="utf-8")


def zoomed(view: Path, fov_deg: float, aspect: float = 4 / 3) -> Image.Image:
    with Image.open(view) as image:
        middle = image.width / 2
        across = min(middle * math.tan(math.radians(fov_deg / 2)), middle)
        up = across / aspect
        box = middle - across, middle - up, middle + across, middle + up
        return image.resize((640, round(640 / aspect)), Image.Resampling.BICUBIC, box)


def ahead_of(panorama: Image.Image, fov_deg: float) -> Image.Image:
    """A 640×480 pinhole photo, facing the middle column."""
    step = math.tan(math.radians(fov_deg / 2)) / 320
    x, y = np.meshgrid(*((np.arange(n) + 0.5 - n / 2) * step for n in (640, 480)))
    columns = (np.arctan(x) / (2 * np.pi) + 0.5) * panorama.width - 0.5
    lines = (np.arctan2(y, np.hypot(x, 1)) / np.pi + 0.5) * panorama.height - 0.5
    where = columns.astype(np.float32), lines.astype(np.float32)
    return Image.fromarray(cv2.remap(np.asarray(panorama), *where, cv2.INTER_CUBIC))


def show(title: str, rows: Rows, **options: Any) -> None:
    name, (first, second) = job(rows, **options)
    own = greenview.results(name, level="capture").groupby("longitude")["gvi"].mean()
    print(f"{title:36}{own.iloc[0]:7.1f}{own.iloc[1]:7.1f}{first:9.1f}{second:7.1f}")


def show_change(title: str, before: Rows, after: Rows) -> None:
    city = greenview.compare(job(before)[0], job(after)[0]).attrs["city"]
    change = [city[name] for name in ("change", "change_low", "change_high")]
    print(f"{title:36}{city['pairs']:4} pairs, change and interval {change}")


def four_views(listing: Path, winter: list[Path]) -> None:
    with listing.open(encoding="utf-8") as file:
        listed = list(csv.DictReader(file))
    place = {key: at for at, key in enumerate(dict.fromkeys(each["capture"] for each in listed))}
    all_round = [
        row(listing.parent / each["path"], place[each["capture"]], 0)
        | {name: each[name] for name in ("capture", "heading", "fov")}
        for each in listed
    ]
    fronts = [each["path"] for each in all_round if each["path"].stem == "front"]

    def photos(fov: int, aspect: float = 4 / 3) -> Rows:
        return [row(zoomed(f, fov, aspect), at, 1, fov=fov) for at, f in enumerate(fronts)]

    def untold(rows: Rows) -> Rows:
        return [each | {"fov": None} for each in rows]

    lenses = {fov: photos(fov) for fov in (60, 65, 70, 90)}
    for fov, rows in lenses.items():
        show(f"Four views, and {fov}°", all_round + rows)
        show(f"Four views, and {fov}° unknown", all_round + untold(rows))
    square, wide = photos(90, 1), photos(65, 16 / 9)
    show_change("90° square to 65°", square, lenses[65])
    show_change("70° to 60°", lenses[70], lenses[60])
    show_change("90° square to 65°, unknown", untold(square), untold(lenses[65]))
    show_change("4:3 to 16:9, unknown", untold(lenses[65]), untold(wide))
    show_change("90° to 65°, unknown, both 4:3", untold(lenses[90]), untold(lenses[65]))

    bare = [row(f, at, 1, fov=65, taken="2024-03-10") for at, f in enumerate(winter[: len(place)])]
    mixes = (lenses[65], {}), (lenses[65] + bare, {}), (lenses[65] + bare, {"months": "1-12"})
    figures = ", ".join(f"{job(rows, **options)[1][1]:.1f}" for rows, options in mixes)
    print(f"Summer; with winter; with winter and --months 1-12: {figures}")


def panoramas(files: list[Path]) -> None:
    whole = [np.asarray(Image.open(file).resize((2048, 1024))) for file in files]
    turned = [
        Image.fromarray(np.roll(pixels, 2048 * turn // 360, axis=1))
        for pixels in whole
        for turn in _TURNS_DEG
    ]
    all_round = [row(image, at, 0) for at, image in enumerate(turned)]
    for fov in (70, 110):
        rows = [row(ahead_of(image, fov), at, 1, fov=fov) for at, image in enumerate(turned)]
        show(f"Panoramas, and {fov}°", all_round + rows)
        show(f"Panoramas, and {fov}° unknown", all_round + [r | {"fov": None} for r in rows])


def main() -> None:
    listing, winter, *folders = (Path(name).absolute() for name in sys.argv[1:])
    logging.disable(logging.WARNING)
    with TemporaryDirectory() as scratch, chdir(scratch):
        os.environ["GREENVIEW_DATABASE_URL"] = f"sqlite:///{scratch}/jobs.db"
        write_districts()
        print(f"{'':36}{'Their own views':>14}{'The districts':>16}")
        four_views(listing, sorted(winter.glob("*.jp*g")))
        panoramas([file for folder in folders for file in sorted(folder.glob("*.jp*g"))])


if __name__ == "__main__":
    main()
