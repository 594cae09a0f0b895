"""Time a whole `greenview run` on large pictures, beside another checkout's.

    python -m benchmarks.large PANORAMAS SMALL_PANORAMAS --against OTHER_CHECKOUT

PANORAMAS is a folder of full-size ones, and SMALL_PANORAMAS of a provider's. A time is the least
CPU time of the rounds, for one file, less that of a run on a single file. Linux only.
"""

import argparse
import shutil
import tempfile
from pathlib import Path

from benchmarks.commands import CHECKOUT, GREENVIEW, measure
from benchmarks.views import phone_photos, write_views
from greenview.imagery.files import walk_files
from greenview.imagery.jpeg import read_jpeg_header


def cpu_ms(checkout: Path, source: Path) -> float:
    shutil.rmtree(source.parent / "greenview-data", ignore_errors=True)
    command = (*GREENVIEW, "run", "--name", "timed", "--source", source)
    environment = {"PYTHONPATH": str(checkout.resolve())}
    return 1000 * measure(*command, cwd=source.parent, environment=environment).cpu_s


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs=2)
    parser.add_argument("--against", type=Path, required=True)
    parser.add_argument("--rounds", type=int, default=2)
    given = parser.parse_args()
    full, small = ([file.read_bytes() for file in walk_files(each)] for each in given.folders)
    progressive = [data for data in full if read_jpeg_header(data).progressive]
    kinds = {
        "start-up": (small, 1),
        "a provider's panorama": (small, 121),
        "full-size progressive panorama": (progressive, 21),
        "full-size baseline panorama": ([data for data in full if data not in progressive], 49),
        "12-megapixel photo": (phone_photos(given.folders[0]), 151),
    }
    checkouts, start_up = (CHECKOUT, given.against), [0.0, 0.0]
    for name, (files, count) in kinds.items():
        with tempfile.TemporaryDirectory() as folder:
            source = write_views(Path(folder) / "photos", files, count, 1)
            rounds = [[cpu_ms(each, source) for each in checkouts] for _ in range(given.rounds)]
        least = [*map(min, zip(*rounds, strict=True))]
        if count == 1:
            start_up = least
            continue
        ours, theirs = (
            (ms - first) / (count - 1) for ms, first in zip(least, start_up, strict=True)
        )
        print(f"{name}: {ours:.1f} ms against {theirs:.1f}, {theirs / ours:.2f} times as fast")


if __name__ == "__main__":
    main()
