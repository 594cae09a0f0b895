"""Derive the rectangles that the shipped `patch` model learned from, as a CSV.

    python -m benchmarks.rectangles LABELLED rectangles.csv

LABELLED is the set that the teacher wrote while `default` was trained.

Kameoka et al. keep a patch if its class covers more than half of it. So a rectangle here is a
random block of the patch lattice in which every patch is more than half greenery, or none is.
"""

import csv
import sys
from pathlib import Path

import cv2
import numpy as np

from greenview.imagery.pictures import Camera
from greenview.models.classes import MASK_CODES
from greenview.models.folder import PATCH_SIDE
from greenview.models.greenery.shares import is_class
from greenview.training.greenery.labelled import find_labelled, read_codes
from greenview.training.greenery.patch import SCALE, STRIDE

# Patches to take from each photo. The small sources have the most cameras, or the nearest asphalt.
PATCHES = {
    "osv5m": 900,
    "japan": 1200,
    "kitti": 260,
    "arcachon": 260,
    "stirling": 200,
    "cairo": 180,
}
USUAL_PATCHES = 110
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


def rectangles(example, random):
    codes = read_codes(example)
    height, width = codes.shape
    size = SCALE.working_size((width, height), Camera("flat"))
    shares = {name: patch_shares(is_class(codes, name), size) for name in MASK_CODES}
    greenery, plants = shares["greenery"] > 0.5, shares["greenery"] + shares["dormant"] > 0.5
    blue, green, red = cv2.split(cv2.imread(str(example.image)).astype(np.float32))
    # A bright patch of leaves that shows no green cannot be told from gravel, and teaches that.
    usable = ~greenery | (patch_shares((2 * green - red - blue > 5) | (green < 50), size) > 0.25)
    # Sky and smooth road are easy and plentiful. Rough ground is scarce, and looks like leaves.
    sky, ground = shares["sky"] > 0.95, shares["ground"] > 0.95
    rough = patch_shares(abs(green - cv2.blur(green, (5, 5))) > 0.03 * green + 1, size) > 0.3
    chances = np.select([ground & rough, ground, sky, plants], [6, 0.5, 0.3, 2], 1.0)
    count = PATCHES.get(example.source, USUAL_PATCHES)
    across, down = width / size[0], height / size[1]
    classes = np.where(usable, greenery, -1)
    for kind, top, left, rows, columns in blocks(classes, chances, count, random):
        right, bottom = (
            (start + count - 1) * STRIDE + PATCH_SIDE
            for start, count in ((left, columns), (top, rows))
        )
        edges = (left * STRIDE * across, top * STRIDE * down, right * across, bottom * down)
        yield example.image.resolve(), ("other", "greenery")[kind], *(f"{e:.2f}" for e in edges)


def main(data: str, out: str) -> None:
    random = np.random.default_rng(0)
    with Path(out).open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(("image", "label", "left", "top", "right", "bottom"))
        for example in find_labelled(Path(data)):
            writer.writerows(rectangles(example, random))


if __name__ == "__main__":
    main(*sys.argv[1:])
