"""What a depth network takes and gives, on any device."""

from collections.abc import Callable
from typing import Any, Generic, NamedTuple, TypeVar

from numpy.typing import NDArray

from greenview.models.depth.canvas import Canvas
from greenview.models.depth.geometry import Plane

Array = TypeVar("Array")


class Inputs(NamedTuple, Generic[Array]):
    """A batch of canvases.

    `pixels` is uint8 RGBA [N, H, W, 4], with alpha 0 where nothing was seen. `classes` holds the
    greenery network's probabilities [N, 5, H/4, W/4]. `camera` [N, 2] holds the angle of one
    cell in radians, and the height above the ground in metres.
    """

    pixels: Array
    classes: Array
    camera: Array


Network = Callable[..., Plane]
"""Runs on NumPy batches. A depth network gives the logarithm of metres as [N, 2, h, w]: first
to what is seen, then to what lies behind vehicles and people."""

Predictor = Callable[[Canvas, Inputs[NDArray[Any]]], Plane]
"""Gives a depth network's [2, h, w] for one canvas and its inputs, which have no batch axis."""


def run_on_canvas(network: Network, _: Canvas, inputs: Inputs[NDArray[Any]]) -> Plane:
    log_depth: Plane = network(*(part[None] for part in inputs))[0]
    return log_depth
