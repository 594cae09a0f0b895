"""Finding a depth model, and what its network takes and gives on any device."""

import math
from collections.abc import Callable
from typing import Any, Generic, NamedTuple, TypeVar

import cv2
import numpy as np
from numpy.typing import NDArray

from greenview.imagery.decoding import Pixels
from greenview.models.depth.geometry import Canvas, Plane, Window
from greenview.models.folder import INPUT_MULTIPLE, OUTPUT_STRIDE, ModelFolder, open_model
from greenview.models.greenery.contract import CLASS_CODES

COMPACT, PIX2PIX = "depth", "pix2pix"


def open_depth_model(model: str = "default") -> ModelFolder:
    """Find and check a depth model: `default`, the path of a folder, or `hf:ORG/NAME`."""
    return open_model(model, "depth")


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


# Further below the horizon lies only the ground, or the vehicle, in which the sky is mirrored.
LOWEST_CLASSIFIED_RAD = math.pi / 4


class Classes(NamedTuple):
    """The probabilities [5, H/4, W/4] of `CLASS_CODES` over a whole window."""

    chances: Plane

    def lead(self, name: str) -> Plane:
        """Give by how much a class beats the best other one, which is positive where it wins."""
        index = list(CLASS_CODES).index(name)
        lead: Plane = self.chances[index] - np.delete(self.chances, index, axis=0).max(axis=0)
        return lead

    def mask(self, name: str, window: Window) -> NDArray[np.bool_]:
        return np.greater(cv2.resize(self.lead(name), window.size), 0)


def find_classes(greenery: Network, pixels: Pixels, window: Window) -> Classes:
    if not window.is_sphere:
        return Classes(_softmax(greenery(pixels[None])[0]))
    wanted = window.height / 2 + LOWEST_CLASSIFIED_RAD / window.step_rad
    upper = pixels[: math.ceil(round(wanted) / INPUT_MULTIPLE) * INPUT_MULTIPLE]
    # That network does not wrap around, so it is shown what lies beyond each side.
    wrapped = cv2.copyMakeBorder(upper, 0, 0, INPUT_MULTIPLE, INPUT_MULTIPLE, cv2.BORDER_WRAP)
    margin = INPUT_MULTIPLE // OUTPUT_STRIDE
    found = _softmax(greenery(wrapped[None])[0, ..., margin:-margin])
    chances = np.zeros((len(found), window.height // OUTPUT_STRIDE, found.shape[2]), np.float32)
    chances[list(CLASS_CODES).index("ground")] = 1
    chances[:, : found.shape[1]] = found
    return Classes(chances)


def _softmax(logits: Plane) -> Plane:
    odds = np.exp(logits - logits.max(axis=0))
    chances: Plane = odds / odds.sum(axis=0)
    return chances
