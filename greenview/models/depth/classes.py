"""The greenery network's classes on a canvas."""

import math
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from greenview.imagery.decoding import Pixels
from greenview.models.contract import CLASS_CODES
from greenview.models.depth.contract import Network
from greenview.models.depth.geometry import Plane, Window
from greenview.models.folder import INPUT_MULTIPLE, OUTPUT_STRIDE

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
