"""Time a rendered set, from planning its towns to writing its files.

python benchmarks/rendering.py [--count 100] [--workers 2]
"""

import argparse
import resource
import tempfile
import time
from pathlib import Path

from greenview.town.sets import SetRecipe, write_set


def cpu_seconds() -> float:
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--workers", type=int, default=2)
    options = parser.parse_args()
    recipe = SetRecipe(count=options.count)
    with tempfile.TemporaryDirectory() as folder:
        started, cpu_before = time.perf_counter(), cpu_seconds()
        write_set(Path(folder), recipe, workers=options.workers)
        wall_s, cpu_s = time.perf_counter() - started, cpu_seconds() - cpu_before
        size = sum(file.stat().st_size for file in Path(folder).rglob("*.*"))
    peak_kb = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    print(f"{recipe.count} panoramas of {recipe.towns} towns in {wall_s:.1f} s")
    print(f"each: {cpu_s / recipe.count:.3f} CPU-seconds, {size / recipe.count / 1e3:.0f} kB")
    print(f"1,000 at this rate: {wall_s / recipe.count * 1000 / 60:.1f} minutes")
    if options.workers > 1:
        print(f"largest worker: {peak_kb / 1e6:.1f} GB")


if __name__ == "__main__":
    main()
