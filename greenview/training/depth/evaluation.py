"""Measure a depth model through the product's own estimator. Needs no PyTorch."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from greenview.cores import usable_cores
from greenview.errors import InputError, UnreadableImageError
from greenview.models.depth import DepthEstimator
from greenview.training.depth.examples import Example
from greenview.training.depth.figures import DepthFigures, Errors, compare, summarise


def evaluate_examples(
    examples: Sequence[Example], estimator: DepthEstimator, traffic: bool = False
) -> DepthFigures:
    """A render's true depth leaves out vehicles and people, unless `traffic`. LiDAR's cannot."""

    def errors(example: Example) -> Errors:
        busy = traffic or not example.rendered
        try:
            depth_m = estimator.depth_m(example.picture(), example.height_m, traffic=busy)
        except UnreadableImageError as error:
            raise InputError(f"Cannot evaluate on {example.image}: {error}.") from error
        sky = example.sky(busy) if example.rendered else None
        return compare(depth_m, example.depth_m(busy), sky)

    with ThreadPoolExecutor(usable_cores()) as pool:
        return summarise(list(pool.map(errors, examples)))
