"""Time and peak memory of the commands that read results, on a made-up job of any size.

    python -m benchmarks.exports FOLDER [--views 1000000] [--only districts view.csv ...]

The jobs stay in FOLDER for the next run. Set GREENVIEW_DATABASE_URL to measure PostgreSQL.
"""

import argparse
import contextlib
import math
import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.commands import GREENVIEW, measure
from greenview.api.results import open_results
from greenview.errors import JobError
from tests.jobs import EAST, METRE, NORTH, write_boxes
from tests.scored_jobs import Shot, scored_job

SPACING_M = 30
CAPTURES_ALONG_A_DISTRICT = 7
CASES = (
    *("districts", "districts-csv", "compare"),
    *("district.gpkg", "district.png", "capture.png", "capture.xlsx"),
    *("view.csv", "view.geojson", "view.gpkg", "view.xlsx"),
)


def shots(side: int, seed: int) -> Iterator[Shot]:
    """Panoramas on a square grid, whose keys are in no order, as a provider's are."""
    random = np.random.default_rng(seed)
    row, column = np.divmod(np.arange(side * side), side)
    gvi = 25 + 15 * np.sin(row / 20) * np.cos(column / 30)
    gvi = np.clip(gvi + random.normal(0, 8, len(gvi)), 0, 100)
    for north, east, share in zip(row.tolist(), column.tolist(), gvi.tolist(), strict=True):
        position = NORTH + north * SPACING_M * METRE, EAST + east * SPACING_M * METRE
        yield Shot(random.bytes(16).hex(), *position, share, author="ada")


def make_job(name: str, views: int, seed: int) -> None:
    with contextlib.suppress(JobError):
        open_results(name)
        return
    side = math.isqrt(views // 4)
    size, half = CAPTURES_ALONG_A_DISTRICT * SPACING_M * METRE, SPACING_M * METRE / 2
    across = range(math.ceil(side / CAPTURES_ALONG_A_DISTRICT))
    corners = [(EAST - half + x * size, NORTH - half + y * size) for y in across for x in across]
    boxes = {f"{at:05}": (w, s, w + size, s + size) for at, (w, s) in enumerate(corners)}
    scored_job(name, shots(side, seed), districts=write_boxes("districts.geojson", boxes))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--views", type=int, default=1_000_000)
    parser.add_argument("--only", nargs="*", choices=CASES, default=CASES)
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    os.chdir(args.folder)
    job, later = f"before-{args.views}", f"after-{args.views}"
    make_job(job, args.views, 0)
    make_job(later, args.views, 1)

    commands = {
        "districts": ("districts", job),
        "districts-csv": ("districts", job, "--format", "csv"),
        "compare": ("compare", job, later),
    }
    print("| Command | Seconds | Peak MB |\n|---|---|---|")
    for case in args.only:
        export = ("export", job, case, "--level", Path(case).stem)
        cost = measure(*GREENVIEW, *commands.get(case, export), cwd=Path.cwd())
        print(f"| {case} | {cost.wall_s:.2f} | {cost.peak_mb:.0f} |", flush=True)


if __name__ == "__main__":
    main()
