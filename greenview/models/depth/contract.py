"""Finding a depth model, and what its network takes and gives on any device."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from greenview.imagery.decoding import Pixels
from greenview.models.classes import Classes, channel_for, channels_of
from greenview.models.depth.geometry import Canvas, Plane, Window
from greenview.models.devices import Network
from greenview.models.folder import INPUT_MULTIPLE, OUTPUT_STRIDE, ModelFolder, open_model

COMPACT, PIX2PIX = "depth", "pix2pix"


# Further below the horizon lies only the ground, or the vehicle, in which the sky is mirrored.
LOWEST_CLASSIFIED_RAD = math.pi / 4


def open_depth_model(model: str = "default") -> ModelFolder:
    """Find and check a depth model: `default`, the path of a folder, or `hf:ORG/NAME`."""
    return open_model(model, "depth")


class Inputs[Array](NamedTuple):
    """A batch of canvases.

    `pixels` is uint8 RGBA [N, H, W, 4], with alpha 0 where nothing was seen. `classes` holds the
    probabilities [N, C, H/4, W/4] of the classes that the depth model reads.
    `camera` [N, 2] holds the angle of one cell in radians, and the height above the ground in
    metres.
    """

    pixels: Array
    classes: Array
    camera: Array


Predictor = Callable[[Canvas, Inputs[NDArray[Any]]], Plane]
"""Gives the logarithm of metres as [2, h, w] for one canvas and its inputs, which have no batch
axis: first to what is seen, then to what lies behind vehicles and people."""


def run_on_canvas(network: Network, _: Canvas, inputs: Inputs[NDArray[Any]]) -> Plane:
    log_depth: Plane = network(*(part[None] for part in inputs))[0]
    return log_depth


class Segmentation(NamedTuple):
    """The probabilities [C, H/4, W/4] of a greenery model's classes over a whole window."""

    chances: Plane
    classes: Classes

    def lead(self, name: str) -> Plane:
        """Give by how much a class beats the best other one, which is positive where it wins."""
        channels = channels_of(name, self.classes)
        others = np.delete(self.chances, channels, axis=0)
        lead: Plane = self.chances[channels].max(axis=0) - others.max(axis=0)
        return lead

    def mask(self, name: str, window: Window) -> NDArray[np.bool_]:
        return np.greater(cv2.resize(self.lead(name), window.size), 0)

    def regrouped(self, classes: Classes) -> Plane:
        """Give the probabilities of the classes that a depth model learned from, in its order."""
        if classes == self.classes:
            return self.chances
        chances = np.zeros((len(classes), *self.chances.shape[1:]), np.float32)
        for name, plane in zip(self.classes, self.chances, strict=True):
            # A bare crown stands where a green one would.
            shape = "tree" if name == "dormant" and name not in classes else name
            chances[channel_for(shape, classes)] += plane
        return chances


class Segmenter(NamedTuple):
    """A greenery model's network, and the classes that it finds."""

    network: Network
    classes: Classes

    def on_picture(self, pixels: Pixels) -> Segmentation:
        return Segmentation(_softmax(self.network(pixels[None])[0]), self.classes)

    def on_window(self, pixels: Pixels, window: Window) -> Segmentation:
        if not window.is_sphere:
            return self.on_picture(pixels)
        wanted = window.height / 2 + LOWEST_CLASSIFIED_RAD / window.step_rad
        upper = pixels[: math.ceil(round(wanted) / INPUT_MULTIPLE) * INPUT_MULTIPLE]
        # The network does not wrap around, so it is shown what lies beyond each side.
        wrapped = cv2.copyMakeBorder(upper, 0, 0, INPUT_MULTIPLE, INPUT_MULTIPLE, cv2.BORDER_WRAP)
        margin = INPUT_MULTIPLE // OUTPUT_STRIDE
        found = _softmax(self.network(wrapped[None])[0, ..., margin:-margin])
        chances = np.zeros((len(found), window.height // OUTPUT_STRIDE, found.shape[2]), np.float32)
        chances[channel_for("ground", self.classes)] = 1
        chances[:, : found.shape[1]] = found
        return Segmentation(chances, self.classes)


def _softmax(logits: Plane) -> Plane:
    odds = np.exp(logits - logits.max(axis=0))
    chances: Plane = odds / odds.sum(axis=0)
    return chances
