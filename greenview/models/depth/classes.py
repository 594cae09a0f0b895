"""The greenery network's classes on a canvas."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from greenview.models.contract import CLASS_CODES
from greenview.models.depth.canvas import Canvas
from greenview.models.depth.contract import Network
from greenview.models.depth.geometry import Plane, Window
from greenview.models.folder import INPUT_MULTIPLE, OUTPUT_STRIDE

# A depth panorama is much coarser than the views that the greenery network learned from.
SPHERE_DETAIL = 1.5


class Classes(NamedTuple):
    """The probabilities [5, h, w] of `CLASS_CODES` over a whole window."""

    chances: Plane

    def at_stride4(self, window: Window) -> Plane:
        size = window.scaled(1 / OUTPUT_STRIDE).size
        return np.array([cv2.resize(plane, size) for plane in self.chances], np.float32)

    def lead(self, name: str) -> Plane:
        """Give by how much a class beats the best other one, which is positive where it wins."""
        index = list(CLASS_CODES).index(name)
        lead: Plane = self.chances[index] - np.delete(self.chances, index, axis=0).max(axis=0)
        return lead

    def mask(self, name: str, window: Window) -> NDArray[np.bool_]:
        return np.greater(cv2.resize(self.lead(name), window.size), 0)


def find_classes(greenery: Network, canvas: Canvas) -> Classes:
    if not canvas.window.is_sphere:
        return Classes(_softmax(greenery(canvas.paint(canvas.window)[None])[0]))
    steps = round(canvas.window.height * SPHERE_DETAIL / INPUT_MULTIPLE)
    pixels = canvas.paint(Window.sphere(steps * INPUT_MULTIPLE))
    # That network does not wrap around, so it is shown what lies beyond each side.
    wrapped = cv2.copyMakeBorder(pixels, 0, 0, INPUT_MULTIPLE, INPUT_MULTIPLE, cv2.BORDER_WRAP)
    margin = INPUT_MULTIPLE // OUTPUT_STRIDE
    return Classes(_softmax(greenery(wrapped[None])[0, ..., margin:-margin]))


def _softmax(logits: Plane) -> Plane:
    odds = np.exp(logits - logits.max(axis=0))
    chances: Plane = odds / odds.sum(axis=0)
    return chances
