"""Fail if the shipped depth model falls below its floors on LiDAR's test split."""

import argparse
import sys
from pathlib import Path

from greenview.api.depth import evaluate_depth
from greenview.errors import GreenviewError

TEST_SPLIT = Path(__file__).resolve().parents[2] / "shared/data/depth/test"
# These guard what ships. The targets, 0.13 and 0.84, are not yet met.
MOST_ABS_REL, LEAST_DELTA1 = 0.138, 0.82


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, default=TEST_SPLIT)
    try:
        found = evaluate_depth(parser.parse_args().data)["default"]
    except GreenviewError as error:
        sys.exit(str(error))
    checks = {
        f"abs_rel {found.abs_rel:.3f} (at most {MOST_ABS_REL})": found.abs_rel <= MOST_ABS_REL,
        f"delta1 {found.delta1:.3f} (at least {LEAST_DELTA1})": found.delta1 >= LEAST_DELTA1,
        f"coverage {found.coverage:.3f} (every point)": found.coverage == 1,
    }
    for wording, met in checks.items():
        print(f"{'ok  ' if met else 'FAIL'} depth {wording}")
    return 0 if all(checks.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
