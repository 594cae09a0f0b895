"""Derive the rectangles that the shipped `patch` model learned from, as a CSV.

    python -m benchmarks.rectangles DATA/labelled/train rectangles.csv

Kameoka et al. keep a patch if its class covers more than half of it. So a rectangle here is a
random block of the patch lattice in which every patch is more than half greenery, or none is.
"""

import csv
import sys
from pathlib import Path

import cv2
import numpy as np

from greenview.imagery.pictures import Camera, Picture
from greenview.models.folder import PATCH_SIDE, open_model
from greenview.models.greenery.scorer import open_scorer
from greenview.models.greenery.shares import is_class
from greenview.training.greenery.labelled import UNLABELLED, find_labelled, hold_out, read_codes
from greenview.training.greenery.patch import SCALE, STRIDE

# Patches to take from each photo. KITTI is small, sharp and has the cleanest labels.
PATCHES = {"kitti": 430, "camvid": 180, "facade": 180, "stanford": 150, "coco": 300}
# These sets miss some trees and call some lamp posts trees, so `default` must agree with them.
NOISY = ("facade", "stanford", "coco")
# The last frames of each source stay out, to choose between designs on.
LEFT_OUT = 0.08
LARGEST_BLOCK = 3


def patch_shares(flags, size):
    """The share of each patch of the lattice that is flagged."""
    scaled = cv2.resize(flags.astype(np.float32), size, interpolation=cv2.INTER_LINEAR)
    halves = cv2.resize(scaled, None, None, 1 / STRIDE, 1 / STRIDE, cv2.INTER_AREA)
    return (halves[:-1, :-1] + halves[1:, :-1] + halves[:-1, 1:] + halves[1:, 1:]) / 4


def blocks(classes, chances, patches, random):
    """Yield (class, top, left, rows, columns) of blocks of one class, where -1 is no class."""
    classes = classes.copy()
    order = np.argsort(random.exponential(size=classes.size) / chances.ravel())
    for top, left in zip(*np.unravel_index(order, classes.shape), strict=True):
        if patches <= 0:
            return
        if (kind := classes[top, left]) < 0:
            continue
        rows, columns = random.integers(1, LARGEST_BLOCK + 1, 2)
        while ((block := classes[top : top + rows, left : left + columns]) != kind).any():
            rows, columns = (rows - 1, columns) if rows > columns else (rows, columns - 1)
        yield kind, top, left, *block.shape
        patches -= block.size
        block[:] = -1


def rectangles(example, scorer, random):
    codes, picture = read_codes(example), Picture(example.image.read_bytes(), Camera("flat"))
    height, width = codes.shape
    size = SCALE.working_size((width, height), picture.camera)
    known = patch_shares(codes != UNLABELLED, size)
    greenery = patch_shares(is_class(codes, "greenery"), size) > known / 2
    usable = known > 0.7
    if example.source in NOISY:
        found = patch_shares(is_class(scorer.mask(picture), "greenery"), size)
        usable &= greenery == (found > 0.5)
    # Sky and smooth road are easy and plentiful. Rough ground is scarce, and looks like leaves.
    sky, ground = (patch_shares(is_class(codes, n), size) > 0.95 for n in ("sky", "ground"))
    grey = cv2.imread(str(example.image), cv2.IMREAD_GRAYSCALE).astype(np.float32)
    rough = patch_shares(abs(grey - cv2.blur(grey, (5, 5))) > 0.03 * grey + 1, size) > 0.3
    chances = np.select([ground & rough, ground, sky, greenery], [4, 0.5, 0.3, 1.5], 1.0)
    across, down = width / size[0], height / size[1]
    classes = np.where(usable, greenery, -1)
    for kind, top, left, rows, columns in blocks(classes, chances, PATCHES[example.source], random):
        right, bottom = (
            (start + count - 1) * STRIDE + PATCH_SIDE
            for start, count in ((left, columns), (top, rows))
        )
        edges = (left * STRIDE * across, top * STRIDE * down, right * across, bottom * down)
        yield example.image.resolve(), ("other", "greenery")[kind], *(f"{e:.2f}" for e in edges)


def main(data: str, out: str) -> None:
    scorer, random = open_scorer(open_model("default")), np.random.default_rng(0)
    with Path(out).open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(("image", "label", "left", "top", "right", "bottom"))
        for example in hold_out(find_labelled(Path(data)), LEFT_OUT)[0]:
            writer.writerows(rectangles(example, scorer, random))


if __name__ == "__main__":
    main(*sys.argv[1:])
