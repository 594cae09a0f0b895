"""Measure a depth model through the product's own estimator. Needs no PyTorch."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from greenview.cores import usable_cores
from greenview.errors import InputError, UnreadableImageError
from greenview.models.depth import open_depth, open_depth_model
from greenview.models.folder import ModelFolder, open_model
from greenview.training.depth.examples import (
    Example,
    Selection,
    is_rendered_set,
    read_measured,
    read_rendered,
)
from greenview.training.depth.figures import DepthFigures, Errors, compare, summarise


def evaluate_depth(
    data: Path,
    model: str = "default",
    selection: Selection | None = None,
    *,
    traffic: bool = False,
    device: str = "cpu",
) -> DepthFigures:
    """Give the figures on a measured set, or on a rendered set's test split or `selection`.

    A render's true depth leaves out vehicles and people, unless `traffic`; a measured one cannot.
    """
    if is_rendered_set(data):
        examples = read_rendered(data, selection or Selection(["test"]))
    elif selection is None:
        examples = read_measured(data)
    else:
        raise InputError(f"{data} is not a rendered set, so it has no splits, towns or skies.")
    return evaluate_examples(examples, open_depth_model(model), traffic=traffic, device=device)


def evaluate_examples(
    examples: Sequence[Example], model: ModelFolder, *, traffic: bool = False, device: str = "cpu"
) -> DepthFigures:
    estimator = open_depth(model, open_model("default"), device)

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
