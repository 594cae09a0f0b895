"""Time the depth stage, and compare its measures and its seam with a rendered set's exact depth.

python -m benchmarks.depth SET [MODEL]

Given a set with measured depth, it compares as much of the measures as a flat photo shows.
"""

import sys
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from benchmarks.panoramas import least_cpu_ms
from greenview.imagery.decoding import decode
from greenview.imagery.pictures import Camera, Picture
from greenview.models.depth import DepthEstimator, open_depth, open_depth_model
from greenview.models.depth.geometry import Pinhole, Plane, Window, directions
from greenview.models.depth.maps import ENCLOSING_M, measure_isovist, measure_near_gvi
from greenview.models.folder import open_model
from greenview.models.greenery.shares import is_class
from greenview.training.depth.examples import Example, read_test_examples

COMPASS = [Pinhole(1, 1, turn * np.pi / 2) for turn in range(4)]
TURN_COLUMNS = 77
# Where a photo along the street sees its sides: this far off the axis, and just above the horizon.
SIDE_DEG, WALL_DEG = (25, 40), (0, 5)


def print_time(estimator: DepthEstimator, pictures: Sequence[Picture]) -> None:
    def beyond_decoding(picture: Picture) -> float:
        whole = least_cpu_ms(lambda: estimator.measure([picture]))
        return whole - least_cpu_ms(lambda: estimator.open_canvas([picture]))

    print(f"CPU beyond decoding: {np.median([*map(beyond_decoding, pictures)]):.1f} ms a panorama")


def exact_measures(example: Example) -> dict[str, float | None]:
    depth_m = example.depth_m(traffic=False)
    classes = Image.open(example.image.parents[1] / "classes" / f"{example.image.stem}.png")
    greenery = is_class(np.asarray(classes), "greenery")
    near_gvi = measure_near_gvi(greenery, depth_m, Window.sphere(len(depth_m)), COMPASS)
    return measure_isovist(depth_m) | {"near_gvi": near_gvi}


def rendered_pair(estimator: DepthEstimator, example: Example) -> list[dict[str, float | None]]:
    picture = example.picture()
    found = estimator.measures([picture], estimator.estimate([picture], example.height_m))
    return [exact_measures(example), found]


def measured_pair(estimator: DepthEstimator, example: Example) -> list[dict[str, float | None]]:
    """Both are read at the scanner's points alone, and with the vehicles, which it also sees."""
    picture, true_m = example.picture(), example.depth_m()
    lens = Pinhole.of(true_m.shape[::-1], picture.camera.fov_deg)
    across, up = np.broadcast_arrays(*map(np.degrees, directions(lens, true_m.shape[::-1])))
    known = ~np.isnan(true_m)
    walls = known & (WALL_DEG[0] < up) & (up < WALL_DEG[1])
    sides = [walls & (SIDE_DEG[0] < s * across) & (s * across < SIDE_DEG[1]) for s in (-1, 1)]
    # An open side sends no light back.
    closed = all(side.any(axis=0).sum() > len(across[0]) / 10 for side in sides)

    def measures(depth_m: Plane) -> dict[str, float | None]:
        sideways_m = depth_m * abs(np.sin(np.radians(across)))
        return {
            "view_distance": depth_m[known].mean(),
            "street_width": sum(np.median(sideways_m[side]) for side in sides) if closed else None,
            "enclosure": 100 * np.mean(depth_m[known & (up > 0)] <= ENCLOSING_M),
        }

    return [measures(true_m), measures(estimator.depth_m(picture, example.height_m))]


def print_measures(estimator: DepthEstimator, examples: Sequence[Example]) -> None:
    pairs = defaultdict(list)
    for example in examples:
        true, found = (rendered_pair if example.rendered else measured_pair)(estimator, example)
        for name, exact in true.items():
            if None not in (exact, found[name]):
                pairs[name].append((exact, found[name]))
    print("measure          pictures  exact mean       bias  mean error      r")
    for name, both in pairs.items():
        exact, found = np.array(both).T
        error, r = found - exact, np.corrcoef(exact, found)[0, 1]
        figures = f"{exact.mean():11.1f} {error.mean():+10.1f} {abs(error).mean():11.1f} {r:6.2f}"
        print(f"{name:15} {len(both):9} {figures}")


def print_seam(estimator: DepthEstimator, pictures: Sequence[Picture]) -> None:
    """The same two columns are compared across the seam, and inside a turned picture."""
    rows = []
    for picture in pictures:
        rolled = np.roll(decode(picture.data).pixels[..., 2::-1], TURN_COLUMNS, 1)
        turned = Picture(cv2.imencode(".png", rolled)[1].tobytes(), Camera("panorama"))
        plain, back = (np.log(estimator.depth_m(each)) for each in (picture, turned))
        back = np.roll(back, -TURN_COLUMNS, 1)
        steps = (abs(each[:, 0] - each[:, -1]).mean() for each in (plain, back))
        rows.append([*steps, abs(plain - back).mean()])
    across, inside, change = 100 * np.mean(rows, axis=0)
    print(f"Mean step: {across:.1f}% across the seam, {inside:.1f}% with the seam elsewhere")
    print(f"Mean change on turning by {TURN_COLUMNS} columns: {change:.1f}%")


def main(folder: str, model: str = "default") -> None:
    estimator = open_depth(open_depth_model(model), open_model("default"))
    examples = read_test_examples(Path(folder), "all", "both", "both")
    print_measures(estimator, examples)
    if examples[0].rendered:
        pictures = [example.picture() for example in examples]
        print_time(estimator, pictures[:10])
        print_seam(estimator, pictures)


if __name__ == "__main__":
    main(*sys.argv[1:])
