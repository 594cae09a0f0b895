"""Fail if a shipped model falls below its accuracy floors on the labelled test split."""

import argparse
import sys
from pathlib import Path

from greenview.errors import GreenviewError
from greenview.training.greenery.evaluation import evaluate_greenery

TEST_SPLIT = Path(__file__).resolve().parents[2] / "shared/data/labelled/test"
AT_LEAST = {
    ("default", "kitti", "iou"): 0.90,
    ("default", "camvid", "iou"): 0.72,
    ("default", "all", "sky_iou"): 0.90,
    ("patch", "kitti", "iou"): 0.74,
    ("patch", "camvid", "cell_accuracy"): 0.95,
}
AT_MOST = {("default", "kitti", "gvi_error"): 1.5, ("default", "camvid", "gvi_error"): 1.4}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, default=TEST_SPLIT)
    try:
        evaluations = evaluate_greenery(parser.parse_args().data, [model for model, *_ in AT_LEAST])
    except GreenviewError as error:
        sys.exit(str(error))
    figures = {(each.model, each.source): each.figures for each in evaluations}
    passed = True
    for limits, sign, wording in ((AT_LEAST, 1, "at least"), (AT_MOST, -1, "at most")):
        for (model, source, name), limit in limits.items():
            value = getattr(figures.get((model, source)), name, None)
            met = value is not None and sign * value >= sign * limit
            shown = "missing" if value is None else f"{value:.3f}"
            print(
                f"{'ok  ' if met else 'FAIL'} {model} {source} {name} {shown} ({wording} {limit})"
            )
            passed &= met
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
