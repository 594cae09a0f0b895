"""Time whole commands, start-up included, beside their floor and the colour threshold.

    python -m benchmarks.run PHOTOS [--views 10000] [--rounds 2] [--against CHECKOUT]

PHOTOS is a folder of street photos, from which 640x640 views are made. Each method's best round
counts, and the peers have a round before every command. Linux only.
"""

import argparse
import shutil
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from benchmarks.commands import CHECKOUT, GREENVIEW, measure
from benchmarks.views import encoded_views, write_views

# glibc hands large freed arrays back to the kernel, and the threshold then pays to fault them in.
_KEEP_FREED_MEMORY = dict.fromkeys(("MALLOC_MMAP_THRESHOLD_", "MALLOC_TRIM_THRESHOLD_"), "99999999")
_BEST_PEER = "The same, with glibc told to keep freed memory"
_PEERS = {
    "Decoding alone, at half size": ("decoding", _KEEP_FREED_MEMORY),
    "Decoding and greenview's network alone": ("network", _KEEP_FREED_MEMORY),
    "Excess green over Otsu's threshold, with OpenCV and scikit-image": ("threshold", {}),
    _BEST_PEER: ("threshold", _KEEP_FREED_MEMORY),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--views", type=int, default=10_000)
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--against", type=Path, help="another checkout of greenview")
    given = parser.parse_args()
    views = encoded_views(given.photos)
    times_ms, peaks_mb = defaultdict(list), {}
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        fours, ones = (write_views(work / str(n), views, given.views, n) for n in (4, 1))
        run, score = ("run", "--name", "timed", "--source"), ("score", fours.parent)
        commands = {
            "`run`, four views to a capture": (CHECKOUT, (*run, fours)),
            "`run`, one view to a capture": (CHECKOUT, (*run, ones)),
            "`score`": (CHECKOUT, score),
        }
        if given.against:
            commands["The other checkout's `run`, four"] = (given.against.resolve(), (*run, fours))
            commands["The other checkout's `score`"] = (given.against.resolve(), score)
        for name, (checkout, words) in [*commands.items()] * given.rounds:
            for peer, (method, environment) in _PEERS.items():
                command = sys.executable, "-m", "benchmarks.peers", method, fours.parent
                cost = measure(*command, cwd=work, environment=environment)
                times_ms[peer].append(float(cost.output))
            shutil.rmtree(work / "greenview-data", ignore_errors=True)
            cost = measure(*GREENVIEW, *words, cwd=work, environment={"PYTHONPATH": str(checkout)})
            times_ms[name].append(1000 * cost.cpu_s / given.views)
            peaks_mb[name] = f"{cost.peak_mb:.0f}"
    print("| Method | CPU ms a view | Times as fast as the threshold at its best | Peak MB |")
    print("|---|---|---|---|")
    for name, rounds in times_ms.items():
        ratio = min(times_ms[_BEST_PEER]) / min(rounds)
        print(f"| {name} | {min(rounds):.2f} | {ratio:.2f} | {peaks_mb.get(name, '')} |")


if __name__ == "__main__":
    main()
