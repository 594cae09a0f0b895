"""How wide an audit's interval is, and how often it holds the model's true bias.

    python -m benchmarks.audit LABELLED... [--prefix kitti] [--model colour] [--repeats 500]

Each folder has images/ and labels/, as `evaluate greenery` reads them. The photos become a job at
made-up positions, and the labels answer: an unlabelled pixel is "other". The network runs once, and
only the draws are repeated. The true bias is the job's own figure less that of the labels.
"""

import argparse
import csv
import os
import tempfile
from contextlib import chdir
from functools import cache, partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

import greenview
from greenview.api.audit import classify_capture
from greenview.api.results import open_results
from greenview.models.greenery.shares import is_class
from greenview.reporting.audit.captures import read_population
from greenview.reporting.audit.drawing import Spot, draw_spots
from greenview.reporting.audit.estimates import Key, estimate
from greenview.settings import JobSettings
from greenview.tasks.context import Context


@cache
def labelled_green(image: str) -> NDArray[np.bool_]:
    with Image.open(Path(image).parents[1] / "labels" / f"{Path(image).stem}.png") as labels:
        return is_class(np.asarray(labels), "greenery")


def answer(spot: Spot) -> float:
    green = labelled_green(spot.image.locator)
    return float(green[int(spot.y * green.shape[0]), int(spot.x * green.shape[1])])


def measure(photos: list[Path], model: str, count: int, repeats: int) -> None:
    with Path("photos.csv").open("w", newline="", encoding="utf-8") as file:
        rows = [
            (photo, 49 + at // 20 / 1000, 8 + at % 20 / 1000) for at, photo in enumerate(photos)
        ]
        csv.writer(file).writerows([("path", "latitude", "longitude"), *rows])
    greenview.run(
        name="labelled", source="photos.csv", model=model, projection="flat", progress=False
    )
    views = greenview.results("labelled", level="view").query("status == 'scored'")
    truth = views["gvi"].mean() - 100 * np.mean([labelled_green(i).mean() for i in views["image"]])

    database, job = open_results("labelled")
    with database.read() as connection:
        population = read_population(connection, job, JobSettings.model_validate(job.settings))
    read = cache(partial(classify_capture, Context(database), job, population, {}))
    found = []
    for seed in range(repeats):
        rng = np.random.default_rng(seed)
        draw = draw_spots(population.parts, population.gvi, read, count, rng)
        found.append(estimate(Key.of(draw), np.array([[*map(answer, draw.spots)]])).whole)
    bias, margin = np.array(found).T
    print(f"{len(views)} photos, {count} spots, {repeats} draws")
    print(f"true bias {truth:+.2f}, mean estimate {bias.mean():+.2f}, spread {bias.std():.2f}")
    print(f"margin: median {np.median(margin):.2f}, mean {margin.mean():.2f}")
    print(f"within 1.2 points: {np.mean(margin <= 1.2):.1%}")
    print(f"holds the true bias: {np.mean(abs(bias - truth) <= margin):.1%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--prefix", default="", help="Take only the photos whose names begin so.")
    parser.add_argument("--model", default="default")
    parser.add_argument("--count", type=int, default=400)
    parser.add_argument("--repeats", type=int, default=500)
    given = parser.parse_args()
    folders = [folder.resolve() / "images" for folder in given.folders]
    photos = [photo for folder in folders for photo in sorted(folder.glob(f"{given.prefix}*.jpg"))]
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        for name in [name for name in os.environ if name.startswith("GREENVIEW_")]:
            del os.environ[name]
        measure(photos, given.model, given.count, given.repeats)


if __name__ == "__main__":
    main()
