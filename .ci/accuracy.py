"""Fail if a shipped model falls below its accuracy floors on the labelled test sets."""

import argparse
import sys
from pathlib import Path

from greenview.errors import GreenviewError
from greenview.training.greenery.evaluation import evaluate_greenery

LABELLED = Path(__file__).resolve().parents[2] / "shared/data/labelled"
# These labels call a bare crown a tree, so the floors are on all vegetation. `patch` counts only
# green leaves, and is held to KITTI, which is in leaf.
AT_LEAST = {
    ("default", "vistas", "vegetation_iou"): 0.81,
    ("default", "vistas", "grass_iou"): 0.43,
    ("default", "kitti", "vegetation_iou"): 0.92,
    ("default", "kitti", "iou"): 0.91,
    ("default", "kitti", "grass_iou"): 0.74,
    ("default", "kitti", "sky_iou"): 0.90,
    ("default", "camvid", "vegetation_iou"): 0.73,
    ("patch", "kitti", "iou"): 0.74,
}
AT_MOST = {
    ("default", "vistas", "vegetation_error"): 1.35,
    ("default", "kitti", "vegetation_error"): 1.35,
    ("default", "camvid", "vegetation_error"): 1.35,
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, default=LABELLED)
    data, models = parser.parse_args().data, ["default", "patch"]
    try:
        evaluations = [
            e for part in ("test", "world") for e in evaluate_greenery(data / part, models)
        ]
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
