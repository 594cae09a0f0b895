"""Telling views of a street from those of a room, or of nothing but the ground.

A blank wall is a real zero, and a wood has no sky either, so each rule needs evidence of its own.
"""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from greenview.imagery.decoding import Pixels
from greenview.models.classes import Classes, channels_of
from greenview.models.devices import Network
from greenview.models.greenery.shares import Winners

INDOORS_SIDE = 224

_INDOORS_NETWORK = Path(__file__).parents[1] / "weights" / "indoors" / "network.onnx"
_LAYOUT_CLASSES = ("sky", "building", "ground")

# Shares of a view, from 0 to 1.
_LITTLE_SKY = 0.05
_FEW_PLANTS = 0.1
_MOSTLY = 0.5
_LITTLE_GROUND = 0.05
# Furniture is none of a street's classes.
_SOME_OBJECTS = 0.2
_INDOORS_CHANCE = 0.4
# In grey levels. The network for rooms takes a plain wall for an envelope.
_MIN_CONTRAST = 15


class Segmenter(NamedTuple):
    classes: Classes
    winners: Callable[[Pixels], Winners]


class SceneCheck:
    """Judges by a model's own classes, or by those of `stand_in` if it has no street's layout."""

    def __init__(self, classes: Classes, stand_in: Callable[[], Segmenter]) -> None:
        self._classes = classes
        self._stand_in = None if {*_LAYOUT_CLASSES} <= {*classes} else cache(stand_in)

    def is_no_street(self, winners: Winners, pixels: Callable[[], Pixels]) -> bool:
        """Judge one view. Its pixels are fetched only for the few that leave doubt."""
        share = _shares(winners, self._classes)
        if self._stand_in:
            if share["greenery"] > _MOSTLY:
                return False
            classes, segment = self._stand_in()
            return SceneCheck(classes, self._stand_in).is_no_street(segment(pixels()), pixels)
        plants, closed_in = share["greenery"] + share["dormant"], share["sky"] < _LITTLE_SKY
        if closed_in and share["ground"] > _MOSTLY:
            top = _shares(winners[: max(len(winners) // 3, 1)], self._classes)
            if top["ground"] > _MOSTLY:
                return True
        if share["other"] < _SOME_OBJECTS or plants > _MOSTLY:
            return False
        # A room's wall can pass for sky, its floor for ground, or a dish for plants.
        lacking = closed_in + (plants < _FEW_PLANTS) + (share["ground"] < _LITTLE_GROUND)
        return lacking >= 2 and _is_indoors(pixels())


def _shares(winners: Winners, classes: Classes) -> dict[str, float]:
    # Every third cell is enough, and all views pay for this.
    sample = winners[::3, ::3].ravel()
    counts = np.bincount(sample, minlength=len(classes)).tolist()
    return {name: sum(counts[c] for c in its) / len(sample) for name, its in _channels(classes)}


@cache
def _channels(classes: Classes) -> list[tuple[str, list[int]]]:
    names = ("other", "greenery", "dormant", "sky", "ground")
    return [(name, channels_of(name, classes)) for name in names]


def _is_indoors(pixels: Pixels) -> bool:
    small = cv2.resize(pixels, (INDOORS_SIDE, INDOORS_SIDE), interpolation=cv2.INTER_AREA)
    if np.std(np.asarray(small[::4, ::4, 1])) < _MIN_CONTRAST:
        return False
    return bool(_indoors_network()(small[None])[0] > _INDOORS_CHANCE)


@cache
def _indoors_network() -> Network:
    # On the CPU whatever the device, since so few views come here.
    from greenview.models.onnx_runtime import open_graph

    return open_graph(_INDOORS_NETWORK)
