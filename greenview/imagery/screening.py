"""Which views and captures are too poor to score."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from greenview.imagery.detail import THUMBNAIL_REDUCTION, Detail, sum_blocks
from greenview.imagery.signatures import are_near_duplicates, sign_views
from greenview.states import Rejection, State

__all__ = ["Quality", "are_near_duplicates", "screen_capture", "screen_views"]

Floats = NDArray[np.float32]

_REASONS = {
    State.BLANK: "blank or a placeholder",
    State.DARK: "too dark",
    State.BLURRED: "blurred",
}


class Quality(NamedTuple):
    brightness: float
    sharpness: float
    flaw: State | None
    signature: bytes


def screen_views(detail: Detail) -> list[Quality]:
    grey = detail.thumbnail.astype(np.float32) / THUMBNAIL_REDUCTION**2
    fine = sum_blocks(np.array(detail.fine, np.float32), 2) / 256
    coarse = sum_blocks(np.array(detail.coarse, np.float32), 2) / 256
    levels = np.sort(grey.reshape(len(grey), -1))
    n = levels.shape[1]
    blank = (levels[:, n * 19 // 20] - levels[:, n // 20] < 1.5) & (
        (fine.max(0) < 0.1).mean((1, 2)) > 0.8
    )
    dark = levels[:, n * 19 // 20] < 40
    sharpness = (fine.sum((2, 3)) / (coarse.sum((2, 3)) + 1e-3)).min(0)
    blurred = (sharpness < 0.2) & (coarse.mean((0, 2, 3)) > 2)
    flaws = [
        State.BLANK if a else State.DARK if b else State.BLURRED if c else None
        for a, b, c in zip(blank, dark, blurred, strict=True)
    ]
    return list(map(Quality, levels.mean(1).tolist(), sharpness.tolist(), flaws, sign_views(grey)))


def screen_capture(flaws: Sequence[State | None]) -> Rejection | None:
    """Keep or drop a whole capture, given the flaw of each of its views.

    One dark view is usually the one under a tree, so it stays, and its capture with it.
    """
    counts = Counter(flaws)
    if counts[State.BLANK]:
        flaw = State.BLANK
    elif 2 * (counts[State.DARK] + counts[State.BLURRED]) > len(flaws):
        flaw = State.DARK if counts[State.DARK] >= counts[State.BLURRED] else State.BLURRED
    else:
        return None
    if len(flaws) == 1:
        return Rejection(flaw, f"the picture is {_REASONS[flaw]}")
    verb = "is" if counts[flaw] == 1 else "are"
    return Rejection(flaw, f"{counts[flaw]} of {len(flaws)} views {verb} {_REASONS[flaw]}")
