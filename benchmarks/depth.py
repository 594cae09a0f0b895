"""Time the depth stage, and compare its measures and its seam with a rendered set's exact depth.

python -m benchmarks.depth RENDERED_SET [MODEL]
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
from greenview.models.depth.geometry import Pinhole, Window
from greenview.models.depth.maps import measure_isovist, measure_near_gvi
from greenview.models.folder import open_model
from greenview.models.greenery.shares import is_class
from greenview.training.depth.examples import Example, Selection, read_rendered

COMPASS = [Pinhole(1, 1, turn * np.pi / 2) for turn in range(4)]
TURN_COLUMNS = 77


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


def print_measures(estimator: DepthEstimator, examples: Sequence[Example]) -> None:
    pairs = defaultdict(list)
    for example in examples:
        picture = example.picture()
        found = estimator.measures([picture], estimator.estimate([picture], example.height_m))
        for name, exact in exact_measures(example).items():
            if None not in (exact, found[name]):
                pairs[name].append((exact, found[name]))
    print("measure         panoramas  exact mean       bias  mean error      r")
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
    examples = read_rendered(Path(folder), Selection())
    pictures = [example.picture() for example in examples]
    print_time(estimator, pictures[:10])
    print_measures(estimator, examples)
    print_seam(estimator, pictures)


if __name__ == "__main__":
    main(*sys.argv[1:])
