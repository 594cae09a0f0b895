"""Telling views of a street from those of a room, or of nothing but the ground.

A blank wall is a real zero, and a wood has no sky either, so each rule needs evidence of its own.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from greenview.imagery.decoding import Pixels
from greenview.models.classes import Classes, channels_of
from greenview.models.greenery.shares import Winners

_LAYOUT_CLASSES = ("sky", "building", "ground")

# Shares of a view, from 0 to 1.
_LITTLE_SKY = 0.05
_FEW_PLANTS = 0.1
_MOSTLY = 0.5
_LITTLE_GROUND = 0.05
# Furniture is none of a street's classes.
_MANY_OBJECTS = 0.4


class Segmenter(NamedTuple):
    classes: Classes
    winners: Callable[[Pixels], Winners]


class SceneCheck:
    """Judges by a model's own classes, or by those of `stand_in` if it has no street's layout."""

    def __init__(self, classes: Classes, stand_in: Callable[[], Segmenter]) -> None:
        self._classes = classes
        self._stand_in = None if {*_LAYOUT_CLASSES} <= {*classes} else cache(stand_in)

    def is_no_street(self, winners: Winners, pixels: Callable[[], Pixels]) -> bool:
        """Judge one view. Its pixels are fetched only if another model must look at them."""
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
        # A car before a wall is objects too, but stands on the ground.
        bare = plants < _FEW_PLANTS and share["ground"] < _LITTLE_GROUND
        return closed_in and bare and share["other"] > _MANY_OBJECTS


def _shares(winners: Winners, classes: Classes) -> dict[str, float]:
    # Every third cell is enough, and all views pay for this.
    sample = winners[::3, ::3].ravel()
    counts = np.bincount(sample, minlength=len(classes)).tolist()
    return {name: sum(counts[c] for c in its) / len(sample) for name, its in _channels(classes)}


@cache
def _channels(classes: Classes) -> list[tuple[str, list[int]]]:
    names = ("other", "greenery", "dormant", "sky", "ground")
    return [(name, channels_of(name, classes)) for name in names]
