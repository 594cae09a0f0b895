"""What a depth network takes and gives, on any device."""

from collections.abc import Callable
from typing import Generic, NamedTuple, TypeVar

import numpy as np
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

Predictor = Callable[[Canvas, Plane, float], Plane]
"""Gives a depth network's [2, h, w] for a canvas, its classes [5, H/4, W/4] and camera height."""


def run_on_canvas(network: Network, canvas: Canvas, classes: Plane, height_m: float) -> Plane:
    camera = np.array([canvas.window.step_rad, height_m], np.float32)
    inputs: Inputs[NDArray[np.generic]] = Inputs(canvas.paint(canvas.window), classes, camera)
    log_depth: Plane = network(*(part[None] for part in inputs))[0]
    return log_depth
