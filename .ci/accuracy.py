"""Fail if the shipped model falls below its accuracy floors on the labelled test split."""

import argparse
import sys
from pathlib import Path

from greenview.errors import GreenviewError
from greenview.training.evaluation import evaluate_greenery

TEST_SPLIT = Path(__file__).resolve().parents[2] / "shared/data/labelled/test"
AT_LEAST = {("kitti", "iou"): 0.90, ("camvid", "iou"): 0.72, ("all", "sky_iou"): 0.90}
AT_MOST = {("kitti", "gvi_error"): 1.5, ("camvid", "gvi_error"): 1.4}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, default=TEST_SPLIT)
    try:
        figures = evaluate_greenery(parser.parse_args().data)
    except GreenviewError as error:
        sys.exit(str(error))
    passed = True
    for limits, sign, wording in ((AT_LEAST, 1, "at least"), (AT_MOST, -1, "at most")):
        for (source, name), limit in limits.items():
            value = getattr(figures[source], name) if source in figures else None
            met = value is not None and sign * value >= sign * limit
            shown = "missing" if value is None else f"{value:.3f}"
            print(f"{'ok  ' if met else 'FAIL'} {source} {name} {shown} ({wording} {limit})")
            passed &= met
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
