"""The screening that needs a network: views that are colourless or turned, or show no street.

A blank wall is a real zero, and a wood has no sky either, so each rule needs evidence of its own.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from greenview.imagery.decoding import Pixels
from greenview.models.classes import Classes, channels_of
from greenview.models.folder import INPUT_MULTIPLE
from greenview.models.greenery.shares import Logits, Winners, pick_winners
from greenview.states import State

_LAYOUT_CLASSES = ("sky", "building", "ground")

# Shares of a view, from 0 to 1.
_LITTLE_SKY = 0.05
_FEW_PLANTS = 0.1
_MOSTLY = 0.5
_LITTLE_GROUND = 0.05
# Furniture is none of a street's classes.
_MANY_OBJECTS = 0.4
_SOME_PLANTS = 0.02

_COOL_LEVELS = 5
# A date or a logo may be in colour.
_LETTERING = 0.04
# Colour may stray by these shares of the contrast and of the tint. In fog it strays a little more.
_STRAY_FOR_CONTRAST, _STRAY_FOR_TINT = 0.015, 0.09

# A view is tried the other ways up only if it is less upright than about 97% of street photos.
_DOUBTFUL, _SKY_WEIGHT = 0.45, 0.3
# It shows as well at this short side, where four looks cost less than one at the full size.
_TURNED_SIDE = 128
# The network is unsure of a picture that is turned, having never seen one.
_SURENESS_WEIGHT = 6
_CLEARLY_BETTER = 0.8


class Segmenter(NamedTuple):
    classes: Classes
    logits: Callable[[Pixels], Logits]


class SceneCheck:
    """Judges by a model's own classes where it can, and asks `default` about a view in doubt.

    A model that goes by `colour_alone` is not misled by what a view shows, nor by which way is up.
    """

    def __init__(
        self, classes: Classes, default: Callable[[], Segmenter], *, colour_alone: bool = False
    ) -> None:
        self._classes, self._default, self._colour_alone = classes, cache(default), colour_alone
        self._knows_layout = {*_LAYOUT_CLASSES} <= {*classes}

    def flaw(self, winners: Winners, colours: Pixels, pixels: Callable[[], Pixels]) -> State | None:
        """Judge one view, of which `colours` is a sample. Its pixels are fetched only if needed."""
        if _has_one_tint(colours) and _should_have_colour(*self._by_default(pixels())):
            return State.NO_COLOUR
        classes = self._classes
        if not self._knows_layout:
            if self._colour_alone or _shares(winners, classes)["greenery"] > _MOSTLY:
                return None
            winners, classes = self._by_default(pixels())
        if _may_be_turned(winners, classes, colours) and _is_turned(pixels(), self._default()):
            return State.NOT_UPRIGHT
        return State.NO_STREET if _is_no_street(winners, classes) else None

    def _by_default(self, pixels: Pixels) -> tuple[Winners, Classes]:
        classes, segment = self._default()
        return pick_winners(segment(pixels)), classes


def _has_one_tint(colours: Pixels) -> bool:
    """Nothing is green or blue, and what is equally light has the same colour, as in sepia."""
    red, green, blue = colours.reshape(-1, colours.shape[2]).T[:3].astype(np.int16)
    if np.count_nonzero(np.maximum(green, blue) > red + _COOL_LEVELS) > _LETTERING * len(red):
        return False
    tints = np.array([red - green, blue - green])[:, np.argsort(green, kind="stable")]
    steps = np.sort(abs(np.diff(tints)).max(axis=0))
    stray = steps[: round((1 - 2 * _LETTERING) * len(steps))].mean()
    return bool(stray < _STRAY_FOR_CONTRAST * green.std() + _STRAY_FOR_TINT * (red - blue).mean())


def _should_have_colour(winners: Winners, classes: Classes) -> bool:
    """A wall may really be grey, but not plants or a whole street."""
    share = _shares(winners, classes)
    is_street = share["sky"] > _LITTLE_SKY and share["ground"] > _LITTLE_GROUND
    return is_street or share["greenery"] + share["dormant"] > _SOME_PLANTS


def _is_no_street(winners: Winners, classes: Classes) -> bool:
    share = _shares(winners, classes)
    plants, closed_in = share["greenery"] + share["dormant"], share["sky"] < _LITTLE_SKY
    if closed_in and share["ground"] > _MOSTLY:
        top, _ = _thirds(winners)
        if _shares(top, classes)["ground"] > _MOSTLY:
            return True
    # A car before a wall is objects too, but stands on the ground.
    bare = plants < _FEW_PLANTS and share["ground"] < _LITTLE_GROUND
    return closed_in and bare and share["other"] > _MANY_OBJECTS


def _may_be_turned(winners: Winners, classes: Classes, colours: Pixels) -> bool:
    """An upright view has ground at its bottom, or sky and more blue light at its top."""
    above, below = _thirds(colours[..., 2])
    bluer = (int(above.sum()) - int(below.sum())) / (255 * above.size)
    top, bottom = (_shares(part, classes) for part in _thirds(winners))
    sky = _SKY_WEIGHT * top["sky"] - bottom["sky"]
    return bottom["ground"] + bottom["grass"] + sky + bluer < _DOUBTFUL


def _is_turned(pixels: Pixels, segmenter: Segmenter) -> bool:
    """Another way up has clearly more of its sky above and its ground below, and is surer."""
    step = min(pixels.shape[:2]) / _TURNED_SIDE * INPUT_MULTIPLE
    size = [round(length / step) * INPUT_MULTIPLE for length in pixels.shape[1::-1]]
    small = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)

    def uprightness(quarters: int) -> float:
        logits = segmenter.logits(np.ascontiguousarray(np.rot90(small, quarters), np.uint8))
        sureness = float(np.mean(1 / np.exp(logits - logits.max(axis=0)).sum(axis=0)))
        top, bottom = (_shares(part, segmenter.classes) for part in _thirds(pick_winners(logits)))
        if quarters and top["sky"] < _LITTLE_SKY:
            # A green slope above a house would make a lawn below it.
            return 0
        ground = sum(bottom[name] - top[name] for name in ("ground", "grass"))
        return top["sky"] - bottom["sky"] + ground + _SURENESS_WEIGHT * sureness

    return max(map(uprightness, (1, 2, 3))) > uprightness(0) + _CLEARLY_BETTER


def _thirds(plane: Pixels) -> tuple[Pixels, Pixels]:
    """Give the top one and the bottom one."""
    rows = max(len(plane) // 3, 1)
    return plane[:rows], plane[-rows:]


def _shares(winners: Winners, classes: Classes) -> dict[str, float]:
    # Every third cell is enough, and all views pay for this.
    sample = winners[::3, ::3].ravel()
    counts = np.bincount(sample, minlength=len(classes)).tolist()
    return {name: sum(counts[c] for c in its) / len(sample) for name, its in _channels(classes)}


@cache
def _channels(classes: Classes) -> list[tuple[str, list[int]]]:
    names = ("other", "greenery", "grass", "dormant", "sky", "ground")
    return [(name, channels_of(name, classes)) for name in names]
