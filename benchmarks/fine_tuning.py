"""Do 100 rectangles stop grass from counting, and leave the rest alone?

    python -m benchmarks.fine_tuning DATA/labelled OUT [--seed N]

Rectangles are drawn at random within the labels of KITTI's training photos, which tell grass from
trees. The two models are then compared on the test split.
"""

import argparse
import csv
import resource
import subprocess
import sys
import time
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from greenview.imagery.pictures import Camera, Picture
from greenview.models.folder import open_model
from greenview.models.greenery.scorer import open_scorer
from greenview.training.card import markdown_table
from greenview.training.greenery.labelled import UNLABELLED, by_source, find_labelled

OTHER, TREE, GRASS, SKY, BUILDING, GROUND = range(6)
KINDS = {"tree": (TREE,), "grass": (GRASS,), "other": (OTHER, SKY, BUILDING, GROUND)}
WANTED = {"tree": 40, "grass": 40, "other": 20}
PURITY = 0.95


def draw_rectangle(flags, random):
    """Find a random rectangle that is nearly all flagged, as large as comes easily."""
    for largest in (160, 110, 70, 45):
        width, height = random.integers(largest // 2, largest), random.integers(16, largest // 2)
        shares = cv2.blur(flags.astype(np.float32), (width, height), None, (0, 0))
        corners = np.argwhere(shares[:-height, :-width] >= PURITY)
        if len(corners):
            top, left = random.choice(corners)
            return left, top, left + width, top + height
    return None


def write_rectangles(examples, file, seed):
    random, remaining, rows = np.random.default_rng(seed), dict(WANTED), []
    for example in random.permutation(examples):
        labels = np.array(Image.open(example.labels))
        if (labels == GRASS).mean() < 0.02:
            continue
        for kind, codes in KINDS.items():
            if remaining[kind] and (box := draw_rectangle(np.isin(labels, codes), random)):
                rows.append((example.image.resolve(), kind, *box))
                remaining[kind] -= 1
    with file.open("w", newline="", encoding="utf-8") as stream:
        csv.writer(stream).writerows([("image", "label", "left", "top", "right", "bottom"), *rows])
    print(f"{len(rows)} rectangles on {len({row[0] for row in rows})} photos")


def measure(model, examples):
    """Pixel counts, indexed [label, found]. Whatever counts as greenery is found as TREE."""
    scorer, counts = open_scorer(open_model(model)), np.zeros(36)
    for example in examples:
        labels = np.array(Image.open(example.labels))
        mask = scorer.mask(Picture(example.image.read_bytes(), Camera("flat")))
        mask = np.array([OTHER, TREE, TREE, SKY, BUILDING, GROUND, OTHER]).take(mask, mode="clip")
        counts += np.bincount((6 * labels + mask)[labels != UNLABELLED], minlength=36)
    return counts.reshape(6, 6)


def iou(counts, code):
    return counts[code, code] / (counts[code].sum() + counts[:, code].sum() - counts[code, code])


def compare(models, data):
    tests = by_source(find_labelled(data / "test"))
    columns = []
    for model in models:
        kitti, camvid = (measure(model, tests[source]) for source in ("kitti", "camvid"))
        rest = kitti[list(KINDS["other"])]
        columns.append(
            {
                "Grass counted as greenery": kitti[GRASS, TREE] / kitti[GRASS].sum(),
                "Trees counted as greenery": kitti[TREE, TREE] / kitti[TREE].sum(),
                "The rest counted as greenery": rest[:, TREE].sum() / rest.sum(),
                "IoU with trees alone": iou(kitti, TREE),
                "Sky IoU": iou(kitti, SKY),
                "Building IoU": iou(kitti, BUILDING),
                "CamVid sky IoU": iou(camvid, SKY),
                "CamVid building IoU": iou(camvid, BUILDING),
            }
        )
    rows = [[name, *(f"{column[name]:.3f}" for column in columns)] for name in columns[0]]
    print(markdown_table([["KITTI, unless stated", "Before", "After"], *rows]))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--seed", type=int, default=0, help="Seeds the rectangles.")
    options = parser.parse_args()
    options.out.mkdir(parents=True)
    rectangles, model = options.out / "rectangles.csv", options.out / "model"
    examples = by_source(find_labelled(options.data / "train"))["kitti"]
    write_rectangles(examples, rectangles, options.seed)
    command = ["train", "greenery", rectangles, "--from", "default", "--greenery", "tree"]
    began = time.monotonic()
    subprocess.run([sys.executable, "-m", "greenview", *command, "--out", model], check=True)
    cpu_s = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    print(f"Training took {time.monotonic() - began:.0f} s, and {cpu_s:.0f} s of CPU time")
    compare(("default", str(model)), options.data)


if __name__ == "__main__":
    main()
