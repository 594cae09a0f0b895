"""Measure what screening rejects and what it calls a duplicate, on real photos.

    python -m benchmarks.screening PHOTOS.csv [--ride FOLDER]

The CSV lists good photos, in the columns `path` and `capture`. `--ride` holds consecutive frames
from a moving camera, in the order of their names.
"""

import argparse
import csv
import io
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.stats import spearmanr

from benchmarks.damage import Damage, add_noise, darken, defocus, jpeg, privacy_blur, shake
from greenview.imagery.files import is_photo_name, walk_files
from greenview.imagery.pictures import Camera, Picture
from greenview.imagery.screening import screen_capture
from greenview.imagery.signatures import are_near_duplicates
from greenview.models.folder import open_model
from greenview.models.greenery.contract import Scorer, ViewScore
from greenview.models.greenery.scorer import open_scorer
from greenview.states import Rejection

# The matrix of the sepia filter in CSS.
SEPIA = (0.393, 0.769, 0.189, 0, 0.349, 0.686, 0.168, 0, 0.272, 0.534, 0.131, 0)
DAMAGES: dict[str, Damage] = {
    "Still usable: blur of 0.3%": defocus(0.003),
    "Still usable: a tenth smeared": privacy_blur(0.1, 0.025),
    "Still usable: brightness x 0.5": darken(0.5),
    "Blur of 1%": defocus(0.01),
    "Blur of 2%": defocus(0.02),
    "Blur of 5%": defocus(0.05),
    "Blur of 1.5%, then noise": lambda image, rng: add_noise(defocus(0.015)(image, rng), rng, 3),
    "Shake of 6%": shake(0.06),
    "Shake of 12%": shake(0.12),
    "35% smeared": privacy_blur(0.35, 0.025),
    "Half smeared": privacy_blur(0.5, 0.025),
    "Brightness x 0.15, with noise": darken(0.15, 2),
    "Brightness x 0.08": darken(0.08),
    "Black and white": lambda image, _: image.convert("L"),
    "Sepia": lambda image, _: image.convert("RGB", SEPIA),
    "On its side": lambda image, rng: image.rotate(rng.choice([90, 270]), expand=True),
    "Upside down": lambda image, _: image.rotate(180),
}
# A scale and a JPEG quality.
COPIES = ((1, 70), (1, 30), (0.5, 70), (0.75, 50), (1.5, 85))


def score(scorer: Scorer, files: Iterable[bytes]) -> list[ViewScore]:
    views: list[ViewScore] = []
    for outcome in scorer.score([Picture(data, Camera("flat")) for data in files], "compass"):
        if isinstance(outcome, Rejection):
            raise SystemExit(f"A photo could not be scored: {outcome.reason}")
        views += outcome
    return views


def count_matches(first: Sequence[ViewScore], second: Sequence[ViewScore]) -> int:
    signatures = [view.signature for both in zip(first, second, strict=True) for view in both]
    return int(are_near_duplicates(signatures, np.arange(len(signatures)).reshape(-1, 2)).sum())


def report_rejections(
    scorer: Scorer, photos: Sequence[Image.Image], views: Sequence[ViewScore]
) -> None:
    rng = np.random.default_rng(0)
    thirds = np.array_split(np.argsort([view.gvi for view in views]), 3)
    print("Percent rejected: all, then from the least green third to the greenest")
    for name, damage in DAMAGES.items():
        damaged = score(scorer, (jpeg(damage(photo, rng)) for photo in photos))
        rejected = 100 * np.array([view.flaw is not None for view in damaged])
        by_greenness = "".join(f"{rejected[third].mean():7.1f}" for third in thirds)
        print(f"  {name:32}{rejected.mean():6.1f} {by_greenness}", flush=True)
    for measure in ("sharpness", "brightness"):
        rho = spearmanr([view.gvi for view in views], [getattr(view, measure) for view in views])
        print(f"Rank correlation of GVI and {measure}: {rho.statistic:.2f}")


def report_duplicates(
    scorer: Scorer, photos: Sequence[Image.Image], views: Sequence[ViewScore]
) -> None:
    for scale, quality in COPIES:
        resized = (p.resize((round(p.width * scale), round(p.height * scale))) for p in photos)
        found = count_matches(views, score(scorer, (jpeg(photo, quality) for photo in resized)))
        print(f"Copies at scale {scale}, quality {quality}: {found} of {len(views)} found")
    signatures = [view.signature for view in views]
    pairs = np.column_stack(np.triu_indices(len(views), 1))
    print(
        f"Different photos: {are_near_duplicates(signatures, pairs).sum()} of {len(pairs):,} match"
    )

    rng = np.random.default_rng(0)
    captures = [
        b"".join(signatures[i] for i in four) for four in rng.choice(len(views), (10**5, 4))
    ]
    pairs = rng.choice(len(captures), (10**6, 2))
    start = time.process_time()
    are_near_duplicates(captures, pairs)
    print(f"A million pairs of four-view captures: {time.process_time() - start:.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("photos", type=Path)
    parser.add_argument("--ride", type=Path)
    options = parser.parse_args()
    scorer = open_scorer(open_model("default"))

    with options.photos.open(encoding="utf-8", newline="") as table:
        rows = list(csv.DictReader(table))
    files = [(options.photos.parent / row["path"]).read_bytes() for row in rows]
    views = score(scorer, files)
    flaws = defaultdict(list)
    for row, view in zip(rows, views, strict=True):
        flaws[row["capture"]].append(view.flaw)
    flawed = sum(view.flaw is not None for view in views)
    dropped = sum(screen_capture(capture) is not None for capture in flaws.values())
    print(f"As taken: {flawed} of {len(views)} views, {dropped} of {len(flaws)} captures rejected")

    photos = [Image.open(io.BytesIO(data)).convert("RGB") for data in files]
    report_rejections(scorer, photos, views)
    report_duplicates(scorer, photos, views)
    if options.ride:
        names = (file for file in walk_files(options.ride) if is_photo_name(file.name))
        frames = score(scorer, (file.read_bytes() for file in names))
        matches = count_matches(frames[:-1], frames[1:])
        print(f"Consecutive frames of the ride: {matches} of {len(frames) - 1} match")


if __name__ == "__main__":
    main()
