"""Write the tables of ratings on which docs/preference.md measures `greenview evaluate preference`.

python -m benchmarks.preference blocks SCORES.csv OUT.csv [--every N] [--shuffle]
python -m benchmarks.preference openness RENDERED_SET OUT.csv
"""

import argparse
import csv
import random
from pathlib import Path

import numpy as np
from PIL import Image

from greenview.models.depth.maps import decode_depth
from greenview.models.depth.measures import measure_isovist
from greenview.training.preference.ratings import read_ratings
from greenview.training.town.sets import INDEX_NAME

BLOCKS = 10
CELL_M = 60

Row = tuple[Path, float | None, object]


def by_blocks(table: Path, every: int, shuffle: bool) -> list[Row]:
    """Neighbouring names come from one outing, so each tenth of the names is a group."""
    items = read_ratings([table]).items[::every]
    scores = [item.scores[0] for item in items]
    if shuffle:
        random.Random(0).shuffle(scores)
    return [
        (item.path, score, index * BLOCKS // len(items))
        for index, (item, score) in enumerate(zip(items, scores, strict=True))
    ]


def by_openness(folder: Path) -> list[Row]:
    """The score is a panorama's exact mean view distance. Cameras in one map cell are a group."""
    with (folder / INDEX_NAME).open(encoding="utf-8", newline="") as index:
        shots = list(csv.DictReader(index))
    rows: list[Row] = []
    for shot in shots:
        steps = np.asarray(Image.open(folder / "bare_depth" / f"{shot['name']}.png"))
        cell = [float(shot[axis]) // CELL_M for axis in ("x_m", "y_m")]
        openness = measure_isovist(decode_depth(steps))["view_distance"]
        rows.append((folder / "images" / f"{shot['name']}.jpg", openness, f"{shot['town']} {cell}"))
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=("blocks", "openness"))
    parser.add_argument("source", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--every", type=int, default=1, help="blocks: keep one image in N")
    parser.add_argument("--shuffle", action="store_true", help="blocks: permute the scores")
    given = parser.parse_args()
    source = given.source.resolve()
    if given.kind == "blocks":
        rows = by_blocks(source, given.every, given.shuffle)
    else:
        rows = by_openness(source)
    with given.out.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("image", "preference", "group"), *rows])


if __name__ == "__main__":
    main()
