"""Time a whole `greenview run`, start-up included, beside decoding and the colour threshold.

    python -m benchmarks.run PHOTOS [--views 1000 10000]

PHOTOS is a folder of street photos, from which 640x640 views are made. Linux only.
"""

import argparse
import os
import shutil
import sys
import tempfile
from pathlib import Path

from benchmarks.commands import GREENVIEW, Cost, measure
from benchmarks.views import encoded_views, write_views

# glibc hands large freed arrays back to the kernel, and the threshold then pays to fault them in.
_KEEP_FREED_MEMORY = dict.fromkeys(("MALLOC_MMAP_THRESHOLD_", "MALLOC_TRIM_THRESHOLD_"), "99999999")


def run(work: Path, source: Path, *prefix: object) -> Cost:
    shutil.rmtree(work / "greenview-data", ignore_errors=True)
    return measure(*prefix, *GREENVIEW, "run", "--name", "timed", "--source", source, cwd=work)


def peer_ms(work: Path, peer: str, folder: Path, **environment: str) -> float:
    command = (sys.executable, "-m", "benchmarks.peers", peer, folder)
    return float(measure(*command, cwd=work, environment=environment).output)


def print_peers(work: Path, sample: Path) -> tuple[float, float]:
    """Give the threshold's CPU milliseconds a view, as it is usually run and at its best."""
    threshold_ms = peer_ms(work, "threshold", sample)
    tuned_ms = peer_ms(work, "threshold", sample, **_KEEP_FREED_MEMORY)
    print(f"decoding alone: {peer_ms(work, 'floor', sample):.2f} ms")
    print(f"threshold: {threshold_ms:.2f} ms; with its allocator tuned: {tuned_ms:.2f} ms")
    return threshold_ms, tuned_ms


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--views", type=int, nargs="+", default=[1000, 10_000])
    given = parser.parse_args()
    views = encoded_views(given.photos)
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        sources = {
            (count, per_capture): write_views(
                work / f"{count}x{per_capture}", views, count, per_capture
            )
            for count, per_capture in [*((count, 4) for count in given.views), (given.views[-1], 1)]
        }
        threshold_ms, tuned_ms = print_peers(work, sources[given.views[0], 4].parent)
        costs = {}
        for (count, per_capture), source in sources.items():
            costs[count, per_capture] = cost = run(work, source)
            view_ms = 1000 * cost.cpu_s / count
            print(
                f"run, {count:,} views, {per_capture} to a capture: {view_ms:.2f} ms a view, "
                f"{threshold_ms / view_ms:.2f} times as fast as the threshold "
                f"({tuned_ms / view_ms:.2f} tuned); {cost.wall_s:.1f} s, {cost.peak_mb:.0f} MB"
            )
        largest, cores = (given.views[-1], 4), os.sched_getaffinity(0)
        alone = run(work, sources[largest], "taskset", "--cpu-list", min(cores))
        print(f"{len(cores)} cores against one: {alone.wall_s / costs[largest].wall_s:.2f} times")


if __name__ == "__main__":
    main()
